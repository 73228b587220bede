"""Users' metrics, wherever ours are used."""

import pickle
import textwrap

import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed
from own_code import MINE, Fits, line_of, write
from scipy import stats

import forseti_dist
from forseti_dist import InputError

RATE_GAP = """
def gap(rows, power=1):
    return abs(rows.decision[rows.sex == 1].mean() - rows.decision[rows.sex == 0].mean()) ** power
"""


@pytest.fixture
def fits(tmp_path, monkeypatch):
    return Fits(tmp_path, monkeypatch)


@pytest.fixture
def job(tmp_path, fits):
    write(tmp_path, RATE_GAP)
    return {
        "code": str(tmp_path),
        "data": {"generator": {"kind": "mine.draw"}, "label": "y", "sensitive": "sex", "drop": "fair"},
        "repetitions": 4,
        "metrics": {
            "right": {"kind": "mine.right", "better": "higher"},
            "gap": {"kind": "mine.gap", "better": "lower"},
        },
        "models": {"cut": {"kind": "mine.Cut"}, "nb": {"kind": "naive_bayes", "bins": [2, 5]}},
    }


def on_a_table(job, tmp_path, split):
    table = {}
    exec(MINE, table)
    table["draw"](np.random.default_rng(0), 400).to_csv(tmp_path / "train.csv", index=False)
    table["draw"](np.random.default_rng(1), 200).to_csv(tmp_path / "test.csv", index=False)
    job["data"] = {"path": str(tmp_path / "train.csv"), "label": "y", "sensitive": "sex", "drop": "fair"}
    job["split"] = {"test_file": str(tmp_path / "test.csv")} if split == "fixed" else {}


@pytest.mark.parametrize("design", ["fresh", "resplits", "fixed"])
def test_a_copy_of_a_built_in_metric_gives_its_results_selections_tests_and_fronts(job, tmp_path, design):
    if design != "fresh":
        on_a_table(job, tmp_path, design)
    job["models"] |= {name: {"select": "nb", "maximize": name} for name in ("right", "accuracy")}
    job["hypotheses"] = [{"metric": name, "better": "cut", "than": "nb[bins=2]"} for name in ("right", "accuracy")]
    job["fronts"] = [["right", "gap"]]
    study = run_here(job, tmp_path / "out")
    results = study.results
    np.testing.assert_allclose(results[["right", "gap"]], results[["accuracy", "sp_sex"]])
    assert (
        results.query("model == 'right'")["chosen"].tolist() == results.query("model == 'accuracy'")["chosen"].tolist()
    )
    means = study.summary.pivot(index=["model", "setting"], columns="metric", values="mean")
    np.testing.assert_allclose(means["right"], means["accuracy"])
    ours, theirs = study.tests[["effect", "p_value"]].to_numpy()
    np.testing.assert_allclose(ours[: 1 if design == "resplits" else 2], theirs[: 1 if design == "resplits" else 2])
    np.testing.assert_allclose(
        study.fronts["y_mean"], means["gap"].loc[pd.MultiIndex.from_frame(study.fronts[["model", "setting"]])]
    )
    pd.testing.assert_frame_equal(forseti_dist.open_study(tmp_path / "out", report=False).results, results)


def test_python_objects_and_settings(job, tmp_path):
    def shifted(rows, by=0):
        rows["decision"] += by  # its own copy
        return rows.decision.mean()

    job["metrics"] = {"up": {"kind": shifted, "by": 2, "better": "higher"}, "plain": shifted}
    job["hypotheses"] = [{"metric": "up", "better": "cut", "than": "nb[bins=2]"}]
    study = run_here(job, tmp_path / "out")
    np.testing.assert_allclose(study.results[["up", "plain"]] - [2, 0], study.results[["positive_rate"] * 2])
    first, second = (study.results.query(each)["up"].to_numpy() for each in ("model == 'cut'", "setting == 'bins=2'"))
    assert study.tests["p_value"][0] == pytest.approx(stats.wilcoxon(first, second, alternative="greater").pvalue)


@pytest.mark.parametrize("design", ["fresh", "fixed"])
@pytest.mark.parametrize("keep", [None, "predictions"])
def test_a_metric_added_to_the_same_file_needs_no_fit_if_predictions_are_kept(job, tmp_path, fits, keep, design):
    if design == "fixed":
        on_a_table(job, tmp_path, design)
    job["models"]["best"] = {"select": ["cut", "nb"]}
    run_here(job, tmp_path / "out", keep=keep)
    on_test = 4 * (1 + (design == "fixed"))
    assert fits.since_last() == on_test + 4
    write(tmp_path, RATE_GAP + "import math\nPOWER = 2\ndef mean(rows):\n    return math.pow(rows.score.mean(), POWER)")
    job["metrics"]["mean"] = {"kind": "mine.mean"}
    run_here(job, tmp_path / "out", keep=keep)
    assert fits.since_last() == (0 if keep else on_test)
    job["models"]["best"]["maximize"] = "mean"
    later = run_here(job, tmp_path / "out", keep=keep)
    assert fits.since_last() == (0 if keep else 4)
    pd.testing.assert_frame_equal(
        untimed(later.results), untimed(run_here(job, tmp_path / "new").results), check_exact=True
    )


def test_a_model_s_own_cut_moves_its_decisions_and_not_its_scores(job, tmp_path):
    more = """
    class High(Cut):
        def predict(self, X):
            return (self.predict_proba(X)[:, 1] >= 0.8).astype(int)

    def squared(rows):
        return ((rows.score - rows.label) ** 2).mean()
    """
    write(tmp_path, more)
    job |= {"models": {"high": {"kind": "mine.High"}}, "metrics": {}, "keep": "predictions"}
    rows = run_here(job, tmp_path / "out").predictions("high")
    assert rows["decision"].tolist() == (rows["score"] >= 0.8).tolist()
    results = run_here(job, tmp_path / "out", metrics={name: f"mine.{name}" for name in ("squared", "right")}).results
    np.testing.assert_allclose(results[["squared", "right"]], results[["brier", "accuracy"]])


def test_a_study_pickles(job, tmp_path):
    study = run_here(job, tmp_path / "out")
    assert pickle.loads(pickle.dumps(study)).front("right", "gap").equals(study.front("right", "gap"))


def test_a_changed_metric_is_computed_again(job, tmp_path):
    before = run_here(job, tmp_path / "out").results
    write(tmp_path, RATE_GAP.replace("** power", "** power + 1"))
    np.testing.assert_allclose(run_here(job, tmp_path / "out").results["gap"], before["gap"] + 1)
    job["metrics"]["gap"]["power"] = 2
    np.testing.assert_allclose(run_here(job, tmp_path / "out").results["gap"], before["gap"] ** 2 + 1)


@pytest.mark.parametrize(
    ("body", "said", "at"),
    [
        ("return rows.absent", "AttributeError", "return rows.absent"),
        ("return rows.groupby('sex').decision.mean()", "should return one number, not Series of shape (2,)", "def bad"),
        ("return float('inf')", "infinite", "def bad"),
        ("raise SystemExit", "called exit", "def bad"),
    ],
)
def test_a_failing_metric_is_named_with_its_line_and_the_rest_is_kept(job, tmp_path, body, said, at):
    write(tmp_path, f"{RATE_GAP}\ndef bad(rows):\n    {body}")
    job["metrics"]["bad"] = "mine.bad"
    with pytest.warns(UserWarning, match="metric bad"):
        study = run_here(job, tmp_path / "out")
    assert len(study.results) == len(study.failures) == 12
    assert study.results["bad"].isna().all()
    assert study.results[["gap", "accuracy"]].notna().all(axis=None)
    assert said in study.failures["error"][0]
    assert f"(mine.py, line {line_of(tmp_path, at)})" in study.failures["error"][0]
    assert len(forseti_dist.open_study(tmp_path / "out", report=False).failures) == 12


@pytest.mark.parametrize(
    ("metrics", "said"),
    [
        ({"accuracy": "mine.right"}, "built-in metric"),
        ({"a": "mine.right", "file_a": "mine.gap"}, "goes with a"),
        ({"model": "mine.right"}, "column of the results"),
        ({"new": {"better": "lower"}}, "needs a `kind`"),
        ({"new": "mine.rigth"}, "Did you mean 'right'"),
        ({"new": {"kind": "mine.gap", "powr": 2}}, "Did you mean 'power'"),
        ({"new": {"kind": "mine.gap", "better": "less"}}, "lower"),
    ],
)
def test_mistakes_are_refused_before_any_trial(job, tmp_path, metrics, said):
    with pytest.raises(InputError, match=said):
        run_here(job, tmp_path / "out", metrics=metrics)


def test_verdicts_on_an_own_metric_see_through_guessing_and_a_moved_threshold(job, tmp_path):
    write(
        tmp_path,
        RATE_GAP
        + textwrap.dedent("""
        class Strict(Cut):
            def predict_proba(self, X):
                return super().predict_proba(X - 1.5)

        class Guessing(Cut):
            def predict_proba(self, X):
                is_guess = np.modf(np.abs(X[:, 1]) * 1000)[0] < 0.6
                return super().predict_proba(np.where(is_guess[:, None], X[:, ::-1] + self.middle_, X))
        """),
    )
    job["data"]["generator"]["rows"] = 1200
    models = {name: {"kind": f"mine.{name}"} for name in ("Cut", "Strict", "Guessing")}
    job |= {"repetitions": 14, "fairness": "gap", "reference": "Cut"}
    job["models"] = models | {"even": {"kind": "group_threshold", "folds": 1}, "coin": {"kind": "coin"}}
    study = forseti_dist.run(job, tmp_path / "out", workers=0, progress=False, report=False)
    verdicts = study.verdicts["verdict"].tolist()
    assert verdicts.pop(1) in ("threshold only", "diluted")
    assert verdicts == ["no fairer", "diluted", "informed", "chance"]
    strict = study.verdicts.iloc[1]
    assert strict["threshold_fairness"] == pytest.approx(strict["fairness"], abs=0.01)
    assert "even is the fairest model" in study._repr_html_()
