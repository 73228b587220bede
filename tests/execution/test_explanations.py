"""The `explain` section of a job."""

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from ruamel.yaml import YAML

import forseti_dist
from forseti_dist.analysis.explanations.tables import COLUMNS
from forseti_dist.api import running
from forseti_dist.base.console import console
from forseti_dist.base.errors import InputError
from forseti_dist.execution.explanations import explainers
from forseti_dist.explain.search.searcher import Searcher
from forseti_dist.job.document import JobDocument
from forseti_dist.models.learner import FitCache
from forseti_dist.models.networks.learner import NaiveBayes
from forseti_dist.report.document import Medium
from forseti_dist.report.outline import document_of
from forseti_dist.report.terminal import print_document
from forseti_dist.scheduler import dispatch
from forseti_dist.scheduler.pools import Lost
from forseti_dist.scheduler.retries import NOT_TRIED

BRIEF = {"population": 12, "generations": 2}


@pytest.fixture
def job(loans, tmp_path):
    loans.to_csv(tmp_path / "loans.csv", index=False)
    return {
        "data": {"path": str(tmp_path / "loans.csv"), "label": "approved", "positive": "yes", "sensitive": "sex"},
        "repetitions": 1,
        "models": {"nb": {"kind": "naive_bayes"}, "seeing": {"kind": "naive_bayes", "use_sensitive": True}},
        "explain": {
            "importance": {"metrics": ["accuracy", "sp_sex"], "repeats": 3},
            "ice": {"columns": ["sex", "age"], "rows": 500, "points": 4},
            "counterfactuals": {"rows": 4, "populations": 2, "most": 3, "fixed": "age", **BRIEF},
            "recourse": {"rows": 500, "models": "seeing", **BRIEF},
            "tree": {"max_depth": 2},
        },
    }


@pytest.fixture
def searched(monkeypatch):
    """The searches that are run."""
    starts, search = [], Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda self, some, seed: starts.extend(some) or search(self, some, seed))
    return starts


def only(job, **parts):
    return job | {"explain": parts}


def assert_same(one, other):
    assert list(one.explanations) == list(other.explanations) != []
    for name, table in one.explanations.items():
        pd.testing.assert_frame_equal(table, other.explanations[name], check_exact=True)


def test_every_table_is_saved_shown_and_reopened_without_the_data(job, tmp_path, capsys):
    study = run_here(job, tmp_path / "out")
    assert study.failures.empty
    for name, columns in COLUMNS.items():
        assert tuple(pd.read_csv(tmp_path / "out" / "explanations" / f"{name}.csv")) == columns
    print_document(console(), document_of(study, Medium.TERMINAL))
    assert "counterfactuals: for 4 of 4 rejected rows" in capsys.readouterr().out
    (tmp_path / "loans.csv").unlink()
    assert_same(study, forseti_dist.open_study(tmp_path / "out"))
    assert "The rules of decision_tree" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_the_tables_describe_the_trials_model_in_the_files_values(job, loans, tmp_path):
    study = run_here(job, tmp_path / "out")
    tables = {name: table.query("model == 'seeing'") for name, table in study.explanations.items() if "model" in table}
    scores = tables["ice"].query("column == 'sex'").pivot(index="row", columns="value", values="score")
    test, accepted = loans.loc[scores.index], scores >= 0.5
    is_accepted = accepted["Male"].where(test["sex"] == "Male", accepted["Female"])
    accuracy = study.results.set_index("model").loc["seeing", "accuracy"]
    assert (is_accepted == (test["approved"] == "yes")).mean() == pytest.approx(accuracy)

    audit = tables["recourse"].set_index("group")
    assert audit["rows"].to_dict() == test.loc[~is_accepted, "sex"].value_counts().to_dict()
    flipped = (accepted["Male"] != accepted["Female"]).groupby(test["sex"]).mean()
    assert flipped.any()
    assert audit["flip_rate"].to_dict() == pytest.approx(flipped.to_dict())

    cells = tables["counterfactuals"]
    assert not is_accepted[cells["row"]].any()
    for cell in cells.itertuples():
        assert cell.original == str(loans.loc[cell.row, cell.column]).replace("nan", "(missing)").removesuffix(".0")
    assert not cells.query("column == 'age'")["changed"].any()
    by_candidate = cells.groupby(["row", "candidate"])
    assert (by_candidate["changed"].sum() == by_candidate["o3"].first()).all()
    assert cells["candidate"].max() < 3

    weights = study.explanations["importance"].groupby(["model", "method", "metric", "column"])["importance"].mean()
    assert weights["nb", "permutation", "accuracy"].idxmax() == weights["nb", "kl", ""].idxmax() == "income"
    assert weights["nb", "permutation", "sp_sex", "sex"] == 0 > weights["seeing", "permutation", "sp_sex", "sex"]


def test_an_outside_models_counterfactuals_score_as_they_say(job, tmp_path):
    job = only(job, counterfactuals={"rows": 3, **BRIEF})
    job["models"] = {"tree": {"kind": "sklearn.tree.DecisionTreeClassifier", "max_depth": 3}}
    cells = run_here(job, tmp_path / "out").explanations["counterfactuals"]
    assert set(cells["model"]) == {"tree"}
    assert not cells.query("column == 'sex'")["changed"].any()

    *_, (data,), (task,) = running.prepare(JobDocument.read(job))
    train, _, _ = data.split(0)
    fitted = data.trials[task.trial].learner.fit(FitCache(train), data.model_seed(task.trial, 0))
    texts = cells.pivot(index=["row", "candidate"], columns="column", values="value")
    table = train.take(np.zeros(len(texts), int))
    for column in table.features:
        own = texts[column.name].replace("(missing)", "nan")
        column.values[:] = own.map(column.levels.index if column.levels else float)
    assert fitted.score(table).tolist() == cells.groupby(["row", "candidate"])["score"].first().tolist()
    assert cells["score"].min() >= 0.5


def test_particular_rows_can_be_named(job, loans, tmp_path):
    named = [int(loans["income"].idxmin()), int(loans["income"].idxmax()), 3]
    asked = {"models": "nb", "row_numbers": named}
    study = run_here(only(job, ice=asked, counterfactuals=asked | BRIEF), tmp_path / "out")
    cells = study.explanations["counterfactuals"].query("column == 'age'")
    assert study.explanations["ice"]["row"].unique().tolist() == cells["row"].unique().tolist() == named
    assert cells["original"].astype(int).tolist() == loans["age"][cells["row"]].tolist()
    changes = cells.groupby("row")["o3"].agg(list)
    assert min(changes[named[0]]) > 0
    assert changes[named[1]] == [0]
    assert_same(study, run_here(tmp_path / "out" / "resolved-job.yaml", tmp_path / "again"))


def test_a_selection_is_explained_as_the_setting_that_it_chose(job, tmp_path, monkeypatch):
    job["models"] = {
        "nb": {"kind": "naive_bayes", "bins": [2, 8]},
        "best": {"select": "nb"},
        "worst": {"select": "nb", "minimize": "accuracy"},
    }
    asked = {"models": ["nb", "best", "worst"]}
    job = only(job, importance=asked, recourse=asked | BRIEF | {"rows": 3}, ice={"rows": 2})
    study = run_here(job, tmp_path / "out")
    chosen = study.results.set_index("model")["chosen"].dropna()
    assert study.failures.empty
    assert chosen.nunique() == 2
    assert set(study.explanations["ice"]["model"]) == {"nb"}
    for table in (study.explanations["importance"], study.explanations["recourse"]):
        for name, label in chosen.items():
            own, setting = table[table["model"] == name], table["nb[" + table["setting"] + "]" == label]
            assert len(own)
            pd.testing.assert_frame_equal(*(each.iloc[:, 3:].reset_index(drop=True) for each in (own, setting)))

    fit = NaiveBayes.fit
    with monkeypatch.context() as patch:
        patch.setattr(NaiveBayes, "fit", lambda self, *given: fit(self, *given) if self.bins == 2 else 1 / 0)
        failures = run_here(job, tmp_path / "again").failures
    assert failures.query("model == 'best'")["error"].str.contains("the choice is still open").all()
    assert_same(study, run_here(job, tmp_path / "again"))


def test_only_new_rows_and_populations_are_searched(job, tmp_path, searched):
    def run(out="out", **asked):
        searched.clear()
        return run_here(only(job, counterfactuals={"models": "nb", **BRIEF, **asked}), tmp_path / out)

    for asked, searches in (
        ({"rows": 3}, 3),
        ({"rows": 5}, 2),
        ({"rows": 4, "most": 1}, 0),
        ({"rows": 5, "generations": 3}, 5),
        ({"rows": 5, "fixed": "age"}, 5),
        ({"rows": 5, "populations": 2}, 5),
    ):
        resumed = run(**asked)
        assert len(searched) == searches
        assert resumed.explanations["counterfactuals"]["row"].nunique() == asked["rows"]
    assert_same(resumed, run("afresh", rows=5, populations=2))


def test_ray_gives_the_same_tables_and_is_not_started_again(job, tmp_path, monkeypatch):
    here = run_here(job, tmp_path / "here")
    assert_same(here, forseti_dist.run(job, tmp_path / "ray", workers=2, progress=False, report=False))

    workers, open_pool = [], dispatch.open_pool
    monkeypatch.setattr(dispatch, "open_pool", lambda count, address: workers.append(count) or open_pool(0))
    assert_same(here, forseti_dist.run(job, tmp_path / "ray", workers=2, progress=False, report=False))
    assert workers == [0]


def test_a_failure_is_recorded_and_tried_again(job, tmp_path, monkeypatch):
    job = only(job, importance={"models": "nb"})
    with monkeypatch.context() as patch:
        patch.setitem(explainers.WHOLE, "kl", lambda subject: 1 / 0)
        study = run_here(job, tmp_path / "out")
    assert set(study.explanations["importance"]["method"]) == {"permutation"}
    for each in (study, forseti_dist.open_study(tmp_path / "out", report=False)):
        assert each.failures["error"].tolist() == ["in its explanation (kl): ZeroDivisionError: division by zero"]
    again = run_here(job, tmp_path / "out")
    assert again.failures.empty
    assert set(again.explanations["importance"]["method"]) == {"permutation", "kl"}


def test_a_model_that_kills_its_workers_is_given_up(job, tmp_path, monkeypatch):
    run_here(only(job), tmp_path / "out")
    tried = set()
    monkeypatch.setattr(dispatch, "work", lambda _, batch: tried.update(*batch.items) or Lost("WorkerCrashedError"))
    study = run_here(only(job, counterfactuals={"models": "nb", "rows": 50}), tmp_path / "out")
    causes = study.failures["error"].str.removeprefix("in its explanation (counterfactuals): ")
    assert causes.tolist() == ["WorkerCrashedError", NOT_TRIED]
    assert 20 <= len(tried) < 30


def test_rows_without_a_counterfactual_are_named(job, tmp_path):
    stuck = {"models": "nb", "rows": 3, "fixed": ["income", "age", "insurance", "region"]}
    tables = run_here(only(job, counterfactuals=stuck, recourse=stuck), tmp_path / "out").explanations
    assert tables["counterfactuals"].empty
    assert tables["not_found"].groupby("search")["row"].nunique().tolist() == [3, 3]
    assert tables["recourse"]["share_with_counterfactual"].max() == 0
    forseti_dist.open_study(tmp_path / "out")
    assert "found nothing for 3 rejected rows" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_name_applies_to_the_datasets_that_have_it(job, tmp_path):
    job = only(job, ice={"columns": ["age", "x1"]}, importance={"metrics": "sp_race"}, recourse={"rows": 2, **BRIEF})
    job["explain"]["recourse"]["directions"] = {"age": "up", "x1": "down"}
    study = run_here(job | {"data": [job["data"], {"synthetic": {"rows": 200}}]}, tmp_path / "out")
    assert study.failures.empty
    assert study.explanations["ice"].groupby("dataset")["column"].agg(set).tolist() == [{"age"}, {"x1"}]
    assert set(study.explanations["importance"].query("method == 'permutation'")["dataset"]) == {"synthetic"}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"ice": {"models": ["nbb"]}}, "ice.models.0: unknown model 'nbb'. Did you mean 'nb'"),
        ({"ice": {"models": ["truth"]}}, "ice.models.0: 'truth' is or selects a dummy model"),
        ({"ice": {"models": ["either"]}}, "ice.models.0: 'either' is or selects a dummy model"),
        ({"ice": {"columns": ["agee"]}}, "ice.columns.0: unknown column 'agee'. Did you mean 'age'"),
        ({"importance": {"metrics": ["sp_race"]}}, "importance.metrics.0: unknown metric 'sp_race'"),
        ({"counterfactuals": {"fixed": ["sexx"]}}, "counterfactuals.fixed.0: unknown column 'sexx'"),
        ({"counterfactuals": {"bounds": {"sex": [0, 1]}}}, "counterfactuals.bounds: on loans, 'sex' holds categories"),
        ({"counterfactuals": {"allowed": {"sex": ["Mail"]}}}, "counterfactuals.allowed.sex: .*Did you mean 'Male'"),
        ({"recourse": {"allowed": {"sex": ["Male"]}}}, "recourse.allowed.sex: is sensitive"),
        ({"ice": {"row_numbers": [1, 10**6]}}, "ice.row_numbers.1: loans has only the rows 0 to"),
        ({"counterfactuals": {"row_numbers": [1], "rows": 3}}, "counterfactuals.row_numbers: give either"),
        ({"trees": {}}, "trees: unknown key 'trees'"),
    ],
)
def test_mistakes_are_located_before_anything_starts(job, tmp_path, parts, message):
    job["models"] |= {"truth": {"kind": "labels"}, "either": {"select": ["nb", "truth"]}}
    YAML().dump(only(job, **parts), tmp_path / "job.yaml")
    with pytest.raises(InputError, match=rf"job.yaml:\d+: explain.{message}"):
        forseti_dist.run(tmp_path / "job.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()
