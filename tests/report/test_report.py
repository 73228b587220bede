import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from own_data import job_for
from pypdf import PdfReader
from reports import AWKWARD_NAMES, compared, drawn, page_of, results_table, texts_of, with_explanations

import forseti_dist
from forseti_dist.report import drawing, writing
from forseti_dist.report.document import Medium
from forseti_dist.report.outline import document_of
from forseti_dist.report.sections import tradeoffs
from forseti_dist.report.sections.groups import group_titles
from forseti_dist.report.sections.methods import study_methods

# A fault in drawing is only a warning.
pytestmark = pytest.mark.filterwarnings("error:The report", "ignore:The PDF figures")


def answer_of(study):
    return [item.text for item in document_of(study, Medium.PAGE).answer.items if hasattr(item, "text")]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for each in ("figures", "tables") for path in folder.glob(f"{each}/*")}


@pytest.mark.figures
def test_each_figure_and_table_is_saved_twice_and_linked(job, tmp_path):
    study = forseti_dist.run(job, tmp_path, workers=0, progress=False)
    files = files_in(tmp_path)
    assert files == set(re.findall(r'href="((?:figures|tables)/[^"]+)"', page_of(tmp_path)))
    for kind in ("fairness", "performance", "effects", "groups", "roc", "correlations", "cost", "network-bn"):
        assert {f"figures/synthetic-{kind}.svg", f"figures/synthetic-{kind}.pdf"} <= files
    saved = pd.read_csv(tmp_path / "tables/synthetic-tests.csv")
    np.testing.assert_allclose(saved["p_adjusted"], study.tests["p_adjusted"])
    methods = (tmp_path / "methods.txt").read_text("utf-8")
    assert all(fact in methods for fact in ("6 repetitions", "Wilcoxon", "Holm", "seed 0", f"numpy {np.__version__}"))


def test_the_answer_gives_the_gain_its_cost_and_the_trivial(job, tmp_path):
    job["models"]["same"] = {"kind": "constant"}
    study = run_here(job, tmp_path)
    is_bn = study.verdicts["model"] == "bn"
    verdicts = study.verdicts.assign(fairest=is_bn, verdict=study.verdicts["verdict"].mask(is_bn, "informed"))
    headline, others, *_ = answer_of(replace(study, verdicts=verdicts))
    bn = verdicts[is_bn].iloc[0]
    assert headline.startswith("bn is the fairest")
    assert f"is {bn.fairness:.3f}, against {bn.fairness - bn.fairness_gain:.3f} for {bn.reference}" in headline
    assert f"{-100 * bn.accuracy_change:.1f} points of accuracy" in headline
    assert re.search(r"Only trivial \(nearly always gives one answer.*: same\.", others)


def test_a_trivial_model_never_wins_a_comparison():
    table = results_table(["plain", "fair", "same", "coin"])
    for model, rate in (("same", 0.0), ("coin", 0.4)):
        columns = ["positive_rate", "intersectional_parity", "balanced_accuracy"]
        table.loc[table["model"] == model, columns] = [rate, 1.0, 0.5]
    headline, others, *_ = answer_of(compared(table, None))
    assert "is that of fair," in headline
    assert "same" not in headline
    assert others.endswith("same. Only trivial (not shown to beat a coin): coin.")
    assert "may pass for fair" in answer_of(compared(table.drop(columns="positive_rate"), None))[0]


def test_the_first_screen_states_failures_dropped_rows_and_small_groups(loans, tmp_path):
    loans.loc[:4, "approved"] = None
    loans.loc[5:12, "sex"] = "Other"
    loans.to_csv(tmp_path / "loans.csv", index=False)
    data = {"path": str(tmp_path / "loans.csv"), "label": "approved", "positive": "yes", "sensitive": ["sex"]}
    with pytest.warns(UserWarning, match="too few to judge"):
        study = run_here({"data": data, "repetitions": 3, "models": {"nb": {"kind": "naive_bayes"}}}, tmp_path / "out")
    failures = pd.DataFrame([("loans", 3, "nb", "", "ValueError: no\ntrace")], columns=study.failures.columns)
    answer = " ".join(answer_of(replace(study, failures=failures)))
    assert all(fact in answer for fact in ("1 of 4 trials failed", "Left out 5 rows", "sex: Other"))
    page = page_of(drawn(replace(study, failures=failures), tmp_path / "out"))
    assert "ValueError: no<" in page
    assert study.blueprint.datasets[0].sha256 in page
    assert not [income for income in loans["income"].dropna() if f"{income:.2f}" in page]


def test_a_study_without_results_says_so(job, tmp_path):
    run_here(job, tmp_path, repetitions=1)
    for part in tmp_path.glob("parts/*"):
        part.unlink()
    forseti_dist.open_study(tmp_path)
    assert "No trial has finished" in page_of(tmp_path)


@pytest.mark.figures(only="*sweep-*", pdf=False)
def test_sweeps_of_models_and_data_are_curves(job, tmp_path):
    job["data"]["synthetic"]["separability"] = [0, 1]
    job["models"] = {"nb": {"kind": "naive_bayes", "binning": ["uniform", "quantile"]}}
    drawn(run_here(job | {"hypotheses": [], "repetitions": 3}, tmp_path), tmp_path)
    (along_data,) = tmp_path.glob("figures/*sweep-separability.svg")
    assert {"separability", "nb[binning=uniform]", "higher is better"} <= set(texts_of(along_data))
    along_model = sorted(tmp_path.glob("figures/*sweep-binning.svg"))
    assert len(along_model) == 2
    assert {"uniform", "quantile"} <= set(texts_of(along_model[0]))


@pytest.mark.figures(only="synthetic-fairness", pdf=False)
def test_the_best_of_a_long_sweep_comes_with_a_warning(job, tmp_path):
    job["models"]["forest"]["theta"] = [step / 100 for step in range(30)]
    study = run_here(job, tmp_path, repetitions=2)
    study = replace(study, verdicts=study.verdicts.assign(fairest=study.verdicts["setting"] == "theta=0.29"))
    assert any(re.match(r"forest\[theta=0.29\] is the best of \d+ on the test rows", text) for text in answer_of(study))
    shown = [text for text in texts_of(drawn(study, tmp_path) / "figures/synthetic-fairness.svg") if "theta" in text]
    assert "forest[theta=0.29]" in shown
    assert len(shown) <= 25


def test_explanations_are_shown_with_changed_cells_marked(job, tmp_path):
    study = run_here(job, tmp_path)
    assert "Counterfactuals" not in page_of(drawn(study, tmp_path))
    page = page_of(drawn(with_explanations(study), tmp_path))
    kinds = ["importance-permutation-balanced-accuracy", "importance-kl", "importance-tree", "label-correlations"]
    for kind in [*kinds, "ice-x1", "ice-gender", "ice-distribution-gender", "recourse"]:
        assert f"figures/synthetic-{kind}.pdf" in files_in(tmp_path)
    assert set(re.findall("<mark>(...[0-9])</mark>", page)) == {"new0", "new1"}
    assert r"row 7 & x1 & old0 & \textbf{new0} & old0" in (
        tmp_path / "tables/synthetic-counterfactuals-nb.tex"
    ).read_text("utf-8")
    assert "x1 &lt;= 2" in page


@pytest.mark.figures(only="e-fairness")
def test_names_stay_text(tmp_path):
    compared(results_table(AWKWARD_NAMES, datasets=["../é", "..\\E", "公"]), tmp_path)
    assert "<script" not in page_of(tmp_path)
    assert all(re.fullmatch(r"\w+/[a-z0-9][-a-z0-9]*\.\w+", name) for name in files_in(tmp_path))
    assert {"figures/e-fairness.svg", "figures/e-fairness-2.svg", "figures/fairness.svg"} <= files_in(tmp_path)
    assert set(AWKWARD_NAMES) <= set(texts_of(tmp_path / "figures/e-fairness.svg"))
    in_pdf = PdfReader(tmp_path / "figures/e-fairness.pdf").pages[0].extract_text()
    assert all(name in in_pdf for name in AWKWARD_NAMES[:4])
    assert "'=1+1" in set(pd.read_csv(tmp_path / "tables/e-fairness.csv")["model"])


@pytest.mark.figures(only="table-fairness")
def test_letters_that_no_font_has_are_kept_in_svg_and_reported_once(tmp_path):
    with pytest.warns(UserWarning, match="no font here has") as caught:
        compared(results_table(["𐀀𐀁𐀂", "عدل"]), tmp_path)
    assert len(caught) == 1
    assert {"𐀀𐀁𐀂", "عدل"} <= set(texts_of(tmp_path / "figures/table-fairness.svg"))
    assert "no font here has" in page_of(tmp_path)
    fonts = PdfReader(tmp_path / "figures/table-fairness.pdf").pages[0]["/Resources"]["/Font"].values()
    assert all("/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"] for font in fonts)


@pytest.mark.filterwarnings("error:The PDF figures")
@pytest.mark.figures(only="table-fairness")
def test_a_named_font_gives_its_letters(tmp_path, monkeypatch):
    monkeypatch.setenv("FORSETI_PDF_FONT", f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf")
    compared(results_table(["𝔄", "b"]), tmp_path)
    assert b"STIXGeneral" in (tmp_path / "figures/table-fairness.pdf").read_bytes()


def test_no_earlier_figure_is_left(tmp_path):
    compared(results_table(["a", "b"], datasets=["first"]), tmp_path)
    compared(results_table(["a", "b"], datasets=["second"]), tmp_path)
    assert {name.split("/")[1].split("-")[0] for name in files_in(tmp_path)} == {"second"}
    compared(results_table(["a", "b"]), tmp_path, report=False)
    assert not files_in(tmp_path)
    assert "out of date" in page_of(tmp_path)


@pytest.mark.parametrize(
    ("module", "name", "left"),
    [(tradeoffs, "PlaneChart", "<svg"), (drawing, "to_files", "<table"), (writing, "drawing", "saved")],
)
@pytest.mark.figures
def test_a_fault_in_drawing_loses_no_results(module, name, left, tmp_path, monkeypatch):
    monkeypatch.setattr(module, name, lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="could not be drawn"):
        study = compared(results_table(["a", "b"]), tmp_path)
    assert len(pd.read_parquet(tmp_path / "results.parquet")) == len(study.results) == 24
    assert "ZeroDivisionError" in page_of(tmp_path)
    assert left in page_of(tmp_path)


@pytest.mark.parametrize("kind", ["study", "comparison", "audit"])
@pytest.mark.figures(only="*fairness*", pdf=False)
def test_the_command_draws_the_same_report_again(kind, forseti, loans, tmp_path):
    results_table(["a", "b"]).to_csv("results.csv", index=False)
    groups = loans["insurance"].replace({"None": "=x", "Privé": "01"})
    loans.assign(score=loans["age"] / 100, insurance=groups).to_csv("loans.csv", index=False)
    command = {
        "study": "run small.yaml --workers 0",
        "comparison": "compare results.csv --set design=independent",
        "audit": "audit loans.csv --label approved --positive yes --score score --sensitive insurance --draws 50",
    }[kind]
    assert "Report: out/report.html" in forseti(*command.split(), "--out", "out").stdout
    before = page_of(tmp_path / "out")
    (tmp_path / "out/report.html").unlink()
    assert "Report: out/report.html" in forseti("report", "out").stdout
    assert page_of(tmp_path / "out") == before
    assert "<svg" in before


def test_an_audit_names_the_widest_gap_between_large_groups(tmp_path):
    sizes, favoured = {"a": 100, "b": 100, "tiny": 4}, {"a": 70, "b": 20, "tiny": 0}
    rows = [(group, at % 2, float(at < favoured[group])) for group, size in sizes.items() for at in range(size)]
    table = pd.DataFrame(rows, columns=["group", "y", "score"])
    with pytest.warns(UserWarning, match="too few to judge"):
        audit = forseti_dist.audit(
            table, label="y", positive=1, score="score", sensitive="group", draws=0, out=tmp_path
        )
    assert "runs from 20.0% for b to 70.0% for a." in page_of(tmp_path)
    assert all(part in audit._repr_html_() for part in ("runs from 20.0% for b", "<svg", ">0.700<"))


def test_an_audit_of_one_answer_opens_with_that(tmp_path):
    table = pd.DataFrame({"y": [0, 0, 1, 1] * 25, "group": ["a", "b"] * 50, "score": 0.7})
    forseti_dist.audit(table, label="y", positive=1, score="score", sensitive="group", draws=20, out=tmp_path)
    assert re.search(r'id="answer">\s*<p[^>]*>Everyone gets the same decision', page_of(tmp_path))


def test_a_study_shows_its_answer_and_main_figure_in_a_notebook():
    study = compared(results_table(AWKWARD_NAMES), None)
    shown = study._repr_html_()
    assert "<script" not in shown
    assert 'href="figures' not in shown
    assert shown.index("The best mean") < shown.index("<svg") == shown.rindex("<svg") < shown.index("Pareto front")
    assert all(f">{mean:.3f} ±" in shown for mean in study.summary.query("metric == 'accuracy'")["mean"])


@pytest.mark.figures(pdf=False)
def test_size_does_not_grow_with_repetitions(tmp_path):
    for repetitions in (360, 3600):
        forseti_dist.compare(results_table(["a", "b"], repetitions), out=tmp_path / str(repetitions))
    assert len(page_of(tmp_path / "3600")) < 1.05 * len(page_of(tmp_path / "360"))


def test_a_group_with_a_comma_moves_as_one(job, tmp_path):
    study = run_here(job, tmp_path)
    groups = study.groups.query("attribute == 'gender'").replace({"group": {"female": "Bonn, Beuel +0.50"}})
    change = np.where(groups["group"] == "male", 0.11, 0.02)
    study = replace(
        study,
        groups=groups.assign(change=change, change_low=change, change_high=change),
        verdicts=study.verdicts.assign(fairest=study.verdicts["model"] == "bn"),
    )
    said = "bn lifts the positive rate of gender male +0.11 and gender Bonn, Beuel +0.50 +0.02."
    assert any(said in getattr(item, "text", "") for item in document_of(study, Medium.TERMINAL).items)


@pytest.mark.parametrize(
    ("attributes", "titles"),
    [
        (["a", "b", "a & b"], ["a: x", "b: x", "x"]),
        (["a", "b"], ["a: x", "b: x"]),
        (["a", "a & b"], ["a: x", "a & b: x"]),
    ],
)
def test_only_intersections_are_named_by_their_values_alone(attributes, titles):
    assert group_titles(pd.DataFrame({"attribute": attributes, "group": "x"})) == titles


def test_the_summary_is_printed_before_any_figure_is_drawn(forseti, monkeypatch):
    monkeypatch.setattr(writing, "write_report", lambda *_, **options: options and print("DRAWING"))
    printed = forseti("run", "small.yaml", "--workers", "0").stdout
    assert printed.index("Fair, or only trivial?") < printed.index("Saved in") < printed.index("DRAWING")


def test_many_datasets_have_a_few_figures_each_and_the_rest_on_request(forseti, tmp_path):
    compared(results_table(["a", "b"], datasets=list("wxyz")), tmp_path / "out")
    few = files_in(tmp_path / "out")
    assert {"figures/overview-accuracy.svg", "figures/z-front-accuracy-intersectional-parity.svg"} <= few
    assert "--all-figures" in page_of(tmp_path / "out")
    forseti("report", "out", "--all-figures")
    assert "figures/z-fairness.svg" in files_in(tmp_path / "out") - few


def test_an_unfinished_study_says_so_and_counts_only_what_it_has(job, tmp_path):
    finished = run_here(job, tmp_path)
    assert not any("unfinished" in text for text in answer_of(finished))
    study = replace(finished, blueprint=finished.blueprint.model_copy(update={"repetitions": 100}))
    assert "6 of 100 repetitions" in document_of(study, Medium.PAGE).subtitle
    assert "6 of 100 repetitions" in study_methods(study)
    assert any("unfinished, with 18 of 300 results" in text for text in answer_of(study))


def test_the_methods_name_each_choice_that_shaped_the_result(loans, tmp_path):
    job = job_for(loans.assign(person=np.arange(len(loans)) // 2), {"folds": 3, "group": "person"}, rows=200)
    job["models"] = {
        "nb": {"kind": "naive_bayes", "bins": [2, 5]},
        "best": {"select": "nb", "subject_to": {"sp": {"at_most": 0.2}}},
    }
    job |= {"repetitions": 3, "fairness": "eo", "margin": 0.02, "reference": "nb[bins=5]"}
    methods = study_methods(run_here(job, tmp_path))
    for fact in (
        "the next of 3 stratified folds for testing (rows with equal person stayed together)",
        "nb (naive_bayes; 2 settings; bins 2 and 5)",
        "Left out 40 rows at random. Favourable: approved is yes",
        "Using 200 rows",
        "best was the one of 2 settings with the highest accuracy",
        "among those with sp at most 0.2",
        "Equivalence within ±0.02",
        "judged by eo, with nb[bins=5] as the reference",
    ):
        assert fact in methods
