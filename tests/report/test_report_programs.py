"""Reports in the programs that read them: a browser and LaTeX."""

import shutil
import subprocess

import pandas as pd
import pytest
from helpers import run_here
from pypdf import PdfReader
from reports import AWKWARD_NAMES, compared, drawn, results_table, with_explanations

import forseti_dist

pytestmark = pytest.mark.filterwarnings(
    "error:The report", "ignore:The PDF figures", "ignore:.*(too few to judge|give the label away)"
)

OFFLINE = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
FEW_TREES = {f"models.forest_0{theta}.n_estimators": 5 for theta in (3, 5, 7)}
SMALL_FOREST = {"models.fair_forest.n_estimators": 5}
# Each shipped job with the data that it needs, and cut down to run quickly.
JOBS = {
    "synthetic": ([], SMALL_FOREST),
    "synthetic-non-informative": ([], SMALL_FOREST),
    "separability-sweep": ([], SMALL_FOREST),
    "adult": (["adult"], FEW_TREES),
    "compas": (["compas"], FEW_TREES),
    "theta-sweep": (
        ["compas"],
        {"data": {"dataset": "compas"}, "models.forest.n_estimators": 5, "models.forest_2_bins.n_estimators": 5},
    ),
    "label-bias": ([], {"data.generator.bias": [0, 0.4]}),
    "synthetic-100k": ([], SMALL_FOREST),
    "explanations": (
        ["adult", "compas"],
        {
            "data": [{"dataset": name, "rows": 1500} for name in ("adult", "compas")],
            "models.forest.n_estimators": 5,
            **{f"explain.{part}.rows": 3 for part in ("ice", "counterfactuals", "recourse")},
        },
    ),
    "3dbn": (
        ["german", "student", "compas"],
        {
            "data": [
                *({"name": f"german-{name}", "dataset": "german", "sensitive": name} for name in ("sex", "age")),
                {"name": "compas-sex", "dataset": "compas", "sensitive": "sex"},
                {"dataset": "student"},
            ],
            "split.folds": 2,
        },
    ),
}
# The figures to draw of a job, where its others are like these or an earlier job's.
DRAWN = {
    "label-bias": "*sweep*",
    "synthetic-non-informative": "*-effects*",
    "synthetic-100k": "*-fairness*",
    "explanations": "adult-*",
    "separability-sweep": "*sweep*",
    "adult": "*-groups*",
    "compas": "*network*",
    "theta-sweep": "*front*",
}
# Each figure's shapes, and any of its texts that reach beyond its edge.
MEASURE = """() => [...document.querySelectorAll('figure svg[viewBox]')].map(svg => {
    const frame = svg.getBoundingClientRect();
    const outside = box => box.left < frame.left - 2 || box.right > frame.right + 2
        || box.top < frame.top - 2 || box.bottom > frame.bottom + 2;
    const texts = [...svg.querySelectorAll('text')].filter(text => text.textContent);
    return {height: frame.height, shapes: svg.querySelectorAll('path, use').length,
            cut: texts.filter(text => outside(text.getBoundingClientRect())).map(text => text.textContent)};
})"""
OUT_OF_VIEW = """() => [...document.querySelectorAll('.scroll')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.parentNode.id)"""
TABLES = """() => Object.fromEntries([...document.querySelectorAll('figure.table')].map(figure => [figure.id,
    [...figure.querySelectorAll('tr')].map(row => [...row.cells].map(cell => cell.textContent))]))"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


def opened(browser, folder):
    """The page, unfolded in a narrow window, once it is seen to be whole and to ask for nothing."""
    page, address = (
        browser.new_page(viewport={"width": 420, "height": 800}, offline=True),
        (folder / "report.html").as_uri(),
    )
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    figures = page.evaluate(MEASURE)
    assert (complaints, requests) == ([], [address])
    assert len(figures) == sum("viewBox" in svg.read_text("utf-8") for svg in folder.glob("figures/*.svg")) > 0
    assert all(figure["height"] > 30 and figure["shapes"] > 3 for figure in figures)
    assert [text for figure in figures for text in figure["cut"]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    return page


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.figures(only=DRAWN.get(name, "*"), pdf=False)) for name in JOBS]
)
def test_shipped_jobs_show_their_stored_numbers(name, browser, needs, tmp_path):
    datasets, overrides = JOBS[name]
    for dataset in datasets:
        needs(dataset)
    page = opened(browser, drawn(run_here(name, tmp_path, repetitions=2, **overrides), tmp_path))
    tables = page.evaluate(TABLES)
    summary, tests = (
        pd.read_csv(tmp_path / f"{file}.csv", dtype={"setting": str}).fillna({"setting": ""})
        for file in ("summary", "tests")
    )
    accuracy = summary[summary["metric"] == "accuracy"]
    shown = [row[1] for key, rows in tables.items() if key.endswith("-performance") for row in rows[1:]]
    assert shown == [f"{row.mean:.3f} ± {row.sd:.3f}" for row in accuracy.itertuples()]
    tested = [
        row[rows[0].index("adjusted p")]
        for key, rows in tables.items()
        if key.endswith("-tests") and "front" not in key
        for row in rows[1:]
    ]
    assert sorted(tested) == sorted(
        "too few" if pd.isna(p) else f"{p:.3g}" if p else "<1e-300" for p in tests["p_adjusted"]
    )


@pytest.mark.figures(pdf=False)
def test_many_long_and_awkward_names_fit(browser, tmp_path):
    names = [f"gradient_boosting_with_reweighing_and_calibrated_thresholds_{index}" for index in range(34)]
    forseti_dist.compare(results_table([*names, *AWKWARD_NAMES]), out=tmp_path)
    rows = opened(browser, tmp_path).evaluate(TABLES)["table-table-performance"]
    assert [row[0] for row in rows[1:]] == [*names, *AWKWARD_NAMES]


@pytest.mark.figures(pdf=False)
def test_explanations_and_audits_open(browser, job, loans, tmp_path):
    columns = [f"a column with a long name, {index}" for index in range(300)]
    page = opened(browser, drawn(with_explanations(run_here(job, tmp_path / "study"), columns), tmp_path / "study"))
    page.set_viewport_size({"width": 1200, "height": 800})
    assert page.evaluate(OUT_OF_VIEW) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200
    table = loans.assign(score=loans["age"] / 100)
    audit = forseti_dist.audit(
        table, label="approved", positive="yes", score="score", sensitive="sex", out=tmp_path / "audit"
    )
    rows = opened(browser, audit.path).evaluate(TABLES)["table-metrics"]
    assert [row[1] for row in rows[1:]] == [f"{value:z.3f}" for value in audit.metrics["value"]]


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex on the PATH, with booktabs")
@pytest.mark.figures(only="synthetic-fairness")
def test_tables_methods_and_figures_compile(job, tmp_path):
    compared(results_table(AWKWARD_NAMES), tmp_path / "names")
    drawn(with_explanations(run_here(job, tmp_path / "study"), AWKWARD_NAMES), tmp_path / "study")
    inputs = [
        rf"\input{{{path.relative_to(tmp_path).as_posix()}}}\clearpage" for path in sorted(tmp_path.rglob("*.tex"))
    ]
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    figure = r"\includegraphics[width=\linewidth]{study/figures/synthetic-fairness.pdf}"
    (tmp_path / "paper.tex").write_text("\n".join([start, *inputs, figure, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout
    unseen, pages = {"alert(1)", "50% #1", "[a]*--../b", "516C", "Holm"}, iter(PdfReader(tmp_path / "paper.pdf").pages)
    while unseen and (page := next(pages, None)):  # reading all of them would take far longer than LaTeX does
        text = page.extract_text()
        unseen = {part for part in unseen if part not in text}
    assert not unseen
