"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import run_here

import forseti_dist
from forseti_dist.job.document import parse_yaml

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def files(loans, forseti):
    loans.to_csv("loans.csv", index=False)
    loans.assign(p=np.random.default_rng(0).random(len(loans))).to_csv("scored.csv", index=False)


@pytest.mark.parametrize(
    "text",
    [text for page in ("own-data", "job-file", "explanations") for text in blocks(f"docs/{page}.md", "yaml")],
    ids=lambda text: str(len(text)),
)
def test_the_jobs_run(text):
    Path("job.yaml").write_text(text, "utf-8")
    study = run_here("job.yaml", "out")
    assert len(study.results)
    assert study.failures.empty


def test_the_job_for_foreign_results_runs(loans):
    (text,) = blocks("docs/metrics-and-tests.md", "yaml")
    table = loans.assign(repetition=loans.index // 2, model=["ours", "theirs"] * 120, loss=loans["age"])
    assert forseti_dist.compare(table, parse_yaml(text, "job")).tests["test"].tolist() == ["corrected_t"]


def test_the_commands_run(forseti):
    for line in "".join(blocks("docs/own-data.md", "sh")).splitlines():
        _, command, *arguments = shlex.split(line)
        assert (
            forseti(command, *arguments, *["--workers", "0", "--set", "repetitions=3"] * (command == "run")).exit_code
            == 0
        )


def test_the_python_page_runs():
    names = {}
    exec("\n".join(blocks("docs/python.md", "python")), names)
    assert len(names["study"].verdicts) == 4
    assert names["report"]["sp_gender"] < 0.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
