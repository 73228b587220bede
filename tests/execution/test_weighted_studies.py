import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed
from rules import job_of, ruled
from sklearn import metrics
from sklearn.svm import LinearSVC

import forseti_dist
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.learner import Weighted

MODELS = {"logistic": {"kind": "logistic"}, "aware": {"kind": "naive_bayes", "use_sensitive": True}}


def people(rows, seed):
    random = np.random.default_rng(seed)
    sex, (x, z) = random.choice(["f", "m"], rows, p=[0.55, 0.45]), random.normal(size=(2, rows))
    y = (x + (sex == "m") + random.normal(size=rows) > 0.5).astype(int)
    weight = random.integers(1, 3, rows) + 2 * y * (sex == "m")
    return pd.DataFrame({"sex": sex, "x": x, "z": z + (sex == "m"), "y": y, "w": weight})


def repeated(rows):
    return rows.loc[rows.index.repeat(rows["w"])].drop(columns="w")


def test_a_weighted_study_on_a_fixed_test_file_equals_one_on_repeated_rows(tmp_path):
    studies = []
    for name, written, more in (("weighted", pd.DataFrame.copy, {"weight": "w"}), ("repeated", repeated, {})):
        train, test = (str(tmp_path / f"{name}-{part}.csv") for part in ("train", "test"))
        written(people(500, 0)).to_csv(train, index=False)
        written(people(300, 1)).to_csv(test, index=False)
        data = {"path": train, "label": "y", "sensitive": "sex", **more}
        job = {"data": data, "split": {"test_file": test}, "models": MODELS, "repetitions": 3}
        studies.append(run_here(job, tmp_path / name))
    weighted, expected = studies
    assert weighted.blueprint.datasets[0].reference_groups == {"sex": "m"}
    means = [untimed(each.summary.pivot(index="model", columns="metric", values="mean")) for each in studies]
    assert means[0].notna().all(axis=None)
    pd.testing.assert_frame_equal(*means, atol=1e-5)
    rates = ["base_rate", "positive_rate", "tpr", "fpr", "precision", "brier", "log_loss", "ece", "change"]
    pd.testing.assert_frame_equal(weighted.groups[rates], expected.groups[rates], atol=1e-5)
    pd.testing.assert_series_equal(weighted.roc["tpr"], expected.roc["tpr"])


class Column(Weighted):
    """Its score is a feature, so no weight changes its fit."""

    name: str

    def fit(self, train, seed, threads=1):
        return self

    def score(self, table, threads=1):
        return next(each.values for each in table.features if each.name == self.name).astype(float)


@pytest.fixture
def read_out(monkeypatch):
    monkeypatch.setitem(KINDS, "column", Column)

    def job(table, *hypotheses, **more):
        found = job_of(table, *hypotheses, **more)
        found["models"] = {name: {"kind": "column", "name": name} for name in found["models"]}
        found["data"] |= {"weight": "weight"} if "weight" in table else {}
        return found

    return job


@pytest.mark.parametrize("fairness", ["eodd_group", "pp_group"])
def test_a_hundred_times_the_weights_change_no_conclusion_or_interval(tmp_path, read_out, fairness):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"group": random.choice(list("uvw"), 4000, p=[0.6, 0.38, 0.02])})
    y, is_second = random.random(4000) < 0.4, table["group"] == "v"
    for name, bias in (("a", 0), ("b", 1.5)):
        table[name] = 1 / (1 + np.exp(-2 * y + 1.2 - bias * is_second - random.normal(size=4000)))
    table = table.assign(y=y.astype(int), weight=(1 + y) * (1 + random.exponential(size=4000)))
    asked = [(name, "a", "b") for name in (fairness, "sp_group", "fpr_group", "auc_group", "brier_group", "ece", "f1")]
    small, large = (
        run_here(read_out(table.assign(weight=table["weight"] * times), *asked, fairness=fairness), tmp_path / name)
        for name, times in (("small", 1), ("large", 100))
    )
    assert small.verdicts["verdict"].tolist() == ["informed", "no fairer"]
    assert set(small.tests["outcome"][:4]) == {"better"}
    for name in ("tests", "verdicts", "groups", "baseline", "fronts"):
        pd.testing.assert_frame_equal(*(untimed(getattr(each, name)) for each in (small, large)), atol=1e-5, obj=name)
    summaries = (each.summary[~each.summary["metric"].str.contains("kl_|_seconds")] for each in (small, large))
    pd.testing.assert_frame_equal(*summaries, atol=1e-6)
    again = forseti_dist.compare(small.results, {"design": "resplits", "sensitive": ["group"]})
    assert set(again.summary["metric"]) == set(small.summary["metric"])


def test_a_few_heavy_rows_make_a_group_too_small(tmp_path, read_out):
    table = ruled([1000, 1000], a=0.3, b=0.4).assign(weight=[1] * 1970 + [500] * 30)
    with pytest.warns(UserWarning, match="'g01': fewer than 30 effective rows"):
        study = run_here(read_out(table.assign(weight=table["weight"].mask(table.index > 1980, 1))), tmp_path)
    assert study.groups.groupby("group")["too_small"].all().to_dict() == {"g00": False, "g01": True}


def test_only_probabilities_have_losses_and_each_groups_are_scikit_learns(tmp_path):
    table = people(400, 0).drop(columns="w")
    models = {"logistic": {"kind": "logistic"}, "cut": {"kind": "group_threshold"}, "svm": {"kind": LinearSVC()}}
    job = {"data": {"frame": table, "label": "y", "sensitive": "sex"}, "models": models, "repetitions": 3}
    study = run_here(job | {"keep": "predictions"}, tmp_path)
    known = study.results.groupby("model")[["brier", "ece_sex", "floor_log_loss_sex", "auc", "pp_sex"]].count() > 0
    assert known.sum(axis=1).to_dict() == {"cut": 2, "logistic": 5, "svm": 2}
    groups = study.groups.set_index(["model", "group"])
    assert groups.loc[["cut", "svm"], "brier"].isna().all()
    for sex, rows in study.predictions("logistic").groupby("sex"):
        expected = [loss(rows["label"], rows["score"]) for loss in (metrics.brier_score_loss, metrics.log_loss)]
        expected.append(metrics.precision_score(rows["label"], rows["decision"]))
        assert groups.loc[("logistic", sex), ["brier", "log_loss", "precision"]].tolist() == pytest.approx(expected)


def test_a_blunt_model_is_not_better_calibrated_for_filling_fewer_bins(tmp_path, read_out):
    def draw(rng):
        y = rng.random(600) < 0.4
        scores = {name: d * (d * (y - 0.5) + rng.normal(size=600)) for name, d in (("a", 0.25), ("b", 2))}
        scores = {name: 1 / (1 + 1.5 * np.exp(-odds)) for name, odds in scores.items()}
        return pd.DataFrame({"group": rng.choice(list("uv"), 600), "y": y * 1, **scores, "c": scores["b"] ** 2})

    job = read_out(draw(np.random.default_rng(0)), ("ece", "a", "b"), ("ece", "b", "c"), repetitions=30)
    job["data"] = {"generator": {"kind": draw}, "label": "y", "sensitive": "group"}
    tests = run_here(job, tmp_path).tests
    assert (tests["p_value"] < 0.05).all()
    assert tests["outcome"].tolist() == ["not shown", "better"]
