"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import sklearn.ensemble  # noqa: F401  Loaded first, so that its threads can be limited.
import typer
from helpers import run_here
from manual import OTHER_LIBRARIES, OWN_STUDY, PAGES, blocks, fenced, jobs, write_files
from threadpoolctl import threadpool_limits

import forseti_dist
from forseti_dist.cli import app
from forseti_dist.job.document import parse_yaml
from forseti_dist.models import kinds

pytestmark = pytest.mark.filterwarnings(
    "ignore:Setting an? (value on a Series|item of incompatible)"
)  # within Fairlearn

JOBS = jobs()
OWN_MODEL = "from sklearn.naive_bayes import GaussianNB\n\nclass MyClassifier(GaussianNB): ...\n"
# What a page's Python takes as given.
GIVEN = {
    "models.md": """
import numpy as np
from forseti_dist import datasets, models
X, y, S, _ = datasets.make_synthetic(300, random_state=0)
y = np.where(y, "yes", "no")
model = models.NaiveBayes().fit(X, y, sensitive_features=S)
""",
}
TESTED_ELSEWHERE = ("explanations.md", OWN_STUDY.name, OTHER_LIBRARIES.name)
NEEDS_A_CLUSTER_OR_BUCKET = re.compile(r"--address|s3://|^(submit|status|logs|stop|fetch)\b")


def commands(page):
    """What follows `forseti`, without remarks or redirection."""
    shell = "".join([*blocks(page, "sh"), *blocks(page, "")])
    return [line.strip() for line in re.findall(r"(?:^|^\$ |/bin/)forseti (.*?)(?: +[#>&].*)?$", shell, re.M)]


def with_any(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if find(page)], ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def files(loans, forseti):
    loans.to_csv("loans.csv", index=False)
    loans.assign(p=np.random.default_rng(0).random(len(loans))).to_csv("scored.csv", index=False)
    for page in (OWN_STUDY, OWN_STUDY.with_name("predicting.md")):
        write_files(page, Path())
    with threadpool_limits(1):  # on a busy machine, boosting's threads take a minute over 300 rows
        yield


@pytest.mark.parametrize("name", [name for name, text in JOBS.items() if not text.startswith("design:")])
def test_the_jobs_run(name):
    Path("job.yaml").write_text(JOBS[name], "utf-8")
    Path("my_model.py").write_text(OWN_MODEL, "utf-8")
    repetitions = min(parse_yaml(JOBS[name], name).get("repetitions", 1), 10)
    study = run_here("job.yaml", "out", repetitions=repetitions)
    assert len(study.results)
    assert study.failures.empty


def test_the_job_for_foreign_results_runs(loans):
    (text,) = (text for text in JOBS.values() if text.startswith("design:"))
    table = loans.assign(repetition=loans.index // 2, model=["ours", "theirs"] * 120, loss=loans["age"])
    assert forseti_dist.compare(table, parse_yaml(text, "job")).tests["test"].tolist() == ["corrected_t"]


@with_any(commands)
def test_the_commands_run_or_at_least_parse(page, forseti, monkeypatch):
    monkeypatch.setenv("FORSETI_ADDRESS", "http://127.0.0.1:8265")
    for line in commands(page):
        name, *arguments = shlex.split(line)
        if NEEDS_A_CLUSTER_OR_BUCKET.search(line):
            assert typer.main.get_command(app).commands[name].make_context(name, arguments).params
        else:
            quickly = ["--workers", "0", "--set", "repetitions=3"] * (name == "run")
            assert forseti(name, *arguments, *quickly).exit_code == 0, line


@with_any(lambda page: page.name not in TESTED_ELSEWHERE and blocks(page, "python"))
def test_the_python_runs(page, job, monkeypatch):
    names = {"__name__": __name__}
    exec("\n".join([GIVEN.get(page.name, ""), *blocks(page, "python")]), names)
    if page.name == "architecture.md":
        monkeypatch.setitem(kinds.KINDS, "base_rate", names["BaseRate"])
        job["models"]["new"] = {"kind": "base_rate", "prior": 2}
        assert run_here(job, "out").verdicts.set_index("model")["verdict"]["new"] == "constant"
    if page.name == "python.md":
        assert len(names["study"].verdicts) == 4
        assert names["report"]["sp_gender"] < 0.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_is_in_a_language_that_these_tests_pass_over(page):
    assert {language for language, _ in fenced(page)} <= {"yaml", "python", "sh", "", "text"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
