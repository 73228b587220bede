"""Fair, or only trivial? And the tests that need no hypothesis."""

import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from own_data import job_for
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_curve
from statsmodels.stats.power import TTestPower
from statsmodels.stats.weightstats import ttost_paired

import forseti_dist
from forseti_dist import datasets
from forseti_dist.execution.trials.diagnostics import roc
from forseti_dist.models import NaiveBayes


class HalfRandom(ClassifierMixin, BaseEstimator):
    def __init__(self, yes=0.5, random_state=None):
        self.yes, self.random_state = yes, random_state

    def fit(self, X, y):
        self.model_, self.classes_ = NaiveBayes().fit(X, y), np.unique(y)
        return self

    def predict(self, X):
        replaced, coin = np.random.default_rng(self.random_state).random((2, len(X)))
        return np.where(replaced < 0.5, coin < self.yes, self.model_.predict(X)).astype(int)


PLANTED = {
    "constant": {"kind": "constant"},
    "coin": {"kind": "coin"},
    "half": {"kind": HalfRandom(), "encode": False},
    "fair_bn": {"kind": "fair_bn", "binning": "uniform"},
    "nb_sensitive": {"kind": "naive_bayes", "use_sensitive": True},
    "nb": {"kind": "naive_bayes"},
}


@pytest.mark.parametrize(
    ("seed", "metric"), [(0, "intersectional_parity"), (1, "intersectional_parity"), (2, "sp_gender")]
)
def test_planted_cases_get_their_verdicts_and_no_trivial_model_wins(tmp_path, seed, metric):
    hypotheses = [{"metric": metric, "better": model, "than": "nb"} for model in ("constant", "coin", "fair_bn")]
    study = run_here("synthetic", tmp_path, models=PLANTED, hypotheses=hypotheses, seed=seed, repetitions=60)
    verdicts = study.verdicts.set_index("model")
    assert verdicts["verdict"].tolist() == ["constant", "chance", "diluted", "informed", "no fairer", "no fairer"]
    assert verdicts.index[verdicts["fairest"]].tolist() == ["fair_bn"]
    assert verdicts.loc["half", "diluted_fairness"] == pytest.approx(verdicts.loc["half", "fairness"], abs=0.03)
    assert study.tests["outcome"].tolist() == ["not shown", "not shown", "better"]
    assert study.tests["note"].tolist() == ["constant is constant", "coin is chance", ""]
    assert not study.fronts.set_index("model").loc[["constant", "coin"], "on_front"].any()
    assert "gender female +" in verdicts.loc["fair_bn", "lifted"]
    assert "gender male -" in verdicts.loc["fair_bn", "lowered"]
    assert (verdicts["sensitive_shift"] > 0).tolist() == [False, False, False, True, True, False]


def test_on_an_uneven_real_table_saying_no_at_random_is_diluted_too(needs, tmp_path):
    needs("adult")
    models = {"half": {"kind": HalfRandom(), "encode": False, "yes": [0.0, 0.9]}, "coin": {"kind": "coin"}}
    study = run_here(
        {"data": {"dataset": "adult", "rows": 8000}, "models": models, "repetitions": 10, "fairness": "sp_sex"},
        tmp_path,
    )
    assert study.verdicts["verdict"].tolist() == ["diluted", "diluted", "chance", "no fairer"]
    assert set(study.verdicts["reference"]) == {"reference"}
    curve = study.baseline.set_index("replaced")
    assert curve["fairness"][0.5] == pytest.approx(curve["fairness"][0] / 2, abs=0.01)
    assert curve["balanced_accuracy"][1] == pytest.approx(0.5, abs=0.005)


def test_one_repetition_is_enough_to_tell_skill_from_chance(job, tmp_path):
    study = run_here(job, tmp_path, repetitions=1, **{"models.coin.kind": "coin"})
    assert study.verdicts.set_index("model")["verdict"][["bn", "coin"]].tolist() == ["untested", "chance"]


def test_a_stored_study_opens_without_its_data_and_its_groups_add_up(loans, tmp_path):
    loans.to_csv(tmp_path / "t.csv", index=False)
    study = run_here(job_for(tmp_path / "t.csv", {"folds": 3}), tmp_path / "study", **{"models.labels.kind": "labels"})
    (tmp_path / "t.csv").unlink()
    opened = forseti_dist.open_study(tmp_path / "study")
    for name in ("results", "tests", "verdicts", "groups", "roc"):
        pd.testing.assert_frame_equal(getattr(opened, name), getattr(study, name))
    groups = study.groups.query("model == 'labels'").set_index("group")
    assert groups["positive_rate"].to_dict() == pytest.approx(
        (loans["approved"] == "yes").groupby(loans["sex"]).mean().to_dict()
    )
    assert groups["rows"].sum() == pytest.approx(80)


def table_of(**by_model):
    table = pd.DataFrame(by_model).rename_axis("repetition").reset_index()
    return table.melt("repetition", var_name="model", value_name="sp")


def test_without_hypotheses_all_pairs_are_tested_both_ways():
    a, b, c = np.random.default_rng(0).normal([[0.3], [0.2], [0.21]], 0.05, (3, 30))
    tests = forseti_dist.compare(table_of(a=a, b=b, c=c), {"design": "independent"}).tests
    assert tests[["than", "outcome"]].to_numpy().tolist()[:2] == [["a", "better"]] * 2
    assert tests["p_value"].tolist() == pytest.approx(
        [stats.wilcoxon(*pair).pvalue for pair in ((a, b), (a, c), (b, c))]
    )
    assert tests["outcome"][2] == "not shown"


@pytest.mark.parametrize(("margin", "outcome"), [(0.05, "equivalent"), (0.001, "not shown")])
def test_equivalence_agrees_with_statsmodels(margin, outcome):
    a, b = np.random.default_rng(0).normal(0.2, 0.03, (2, 40))
    job = {"design": "resplits", "split": {"test_size": 1e-12}, "margin": margin}
    tests = forseti_dist.compare(table_of(a=a, b=b), job).tests
    assert tests.loc[0, ["p_equivalent", "outcome"]].tolist() == [
        pytest.approx(ttost_paired(a, b, -margin, margin)[0]),
        outcome,
    ]


def test_an_open_comparison_says_how_many_repetitions_it_needs():
    gain = stats.zscore(np.random.default_rng(0).normal(size=20), ddof=1) + 0.2
    asked = {"hypotheses": [{"metric": "sp", "better": "a", "than": "b"}]}
    fresh, resplit = (
        forseti_dist.compare(table_of(a=0 * gain, b=gain), asked | {"design": design}).tests["repetitions_needed"][0]
        for design in ("independent", "resplits")
    )
    assert fresh == pytest.approx(TTestPower().solve_power(0.2, None, 0.05, 0.8, "larger") * np.pi / 3, rel=0.03)
    assert resplit == np.inf


def test_across_datasets_friedman_and_wilcoxon_agree_with_scipy():
    means = np.random.default_rng(0).normal([0.1, 0.2, 0.22], 0.04, (12, 3))
    tables = [
        table_of(**{m: [v - 0.01, v + 0.01] for m, v in zip("abc", row, strict=True)}).assign(dataset=f"d{n}")
        for n, row in enumerate(means)
    ]
    study = forseti_dist.compare(pd.concat(tables), {"design": "resplits"})
    assert study.ranks.loc[0, ["friedman", "p_value"]].tolist() == pytest.approx(stats.friedmanchisquare(*means.T))
    assert study.ranks.sort_values("model")["mean_rank"].tolist() == pytest.approx(
        stats.rankdata(means, axis=1).mean(axis=0)
    )
    across = study.tests.query("dataset == '(all)'")
    assert across["p_value"].tolist() == pytest.approx(
        [stats.wilcoxon(*means.T[list(pair)]).pvalue for pair in ((0, 1), (0, 2), (1, 2))]
    )
    assert across[["better", "test", "outcome"]].iloc[0].tolist() == ["a", "wilcoxon", "better"]


def test_correlations_leave_references_out_and_agree_with_scipy(job, tmp_path):
    study = run_here(job, tmp_path, **{"models.labels.kind": "labels"})
    found = study.correlations.query("metric == 'parity_gender' and other == 'kl_gender'").iloc[0]
    pair = study.results.query("model != 'labels'")[["parity_gender", "kl_gender"]].to_numpy().T
    assert (found["pearson"], found["spearman"]) == pytest.approx((stats.pearsonr(*pair)[0], stats.spearmanr(*pair)[0]))


def test_credible_intervals_narrow_with_more_rows_and_change_no_result(job, tmp_path):
    plain = run_here(job, tmp_path / "plain").results
    study = run_here(job, tmp_path / "drawn", posterior_draws=40, **{"data.synthetic.rows": [300, 6000]})
    assert study.results.query("rows == 300")["auc"].tolist() == plain["auc"].tolist()
    auc = study.summary.query("metric == 'auc'")
    assert auc["credible_low"].notna().tolist() == [True, True, False] * 2
    widths = (auc["credible_high"] - auc["credible_low"])[auc["model"] == "nb"].tolist()
    assert widths[0] > 3 * widths[1] > 0


def test_the_kept_roc_curve_is_scikit_learns_and_the_graph_is_the_models(job, tmp_path):
    X, y, _, _ = datasets.make_synthetic(500, random_state=0)
    score = X["x1"].round().to_numpy()
    false, true, _ = roc_curve(y, score)
    test = type("Rows", (), {"label": y.to_numpy(np.uint8)})
    assert roc(test.label, score) == pytest.approx(np.interp(np.linspace(0, 1, 51), false, true))
    edges = run_here(job, tmp_path).networks.query("share == 1").groupby("model")[["parent", "child"]]
    assert set(map(tuple, edges.get_group("nb").to_numpy())) == {("(label)", name) for name in X}
    assert {("(fair label)", "(label)"), ("race", "(label)")} <= set(map(tuple, edges.get_group("bn").to_numpy()))


@pytest.mark.parametrize("name", ["eo_ratio", "auc_roc", "parity_difference"])
def test_a_foreign_column_that_looks_like_our_metric_has_no_direction(name):
    table = table_of(a=np.linspace(0.8, 0.9, 10), b=0.6).rename(columns={"sp": name})
    assert forseti_dist.compare(table, {"design": "independent"}).tests.empty
    asked = {"metric": name.upper(), "better": "a", "than": "b"}
    with pytest.raises(forseti_dist.InputError, match="add `direction"):
        forseti_dist.compare(table, {"design": "independent", "hypotheses": [asked]})
    job = {"design": "independent", "hypotheses": [asked | {"direction": "higher"}]}
    assert forseti_dist.compare(table, job).tests["outcome"].tolist() == ["better"]


def test_one_table_under_several_names_is_one_dataset(job, tmp_path):
    assert run_here(job, tmp_path, data=[job["data"] | {"name": name} for name in "abcd"]).ranks.empty


def test_a_forest_without_a_fairness_weight_can_be_the_reference(job, tmp_path):
    study = run_here(job, tmp_path, models={"forest": {"kind": "fair_forest", "theta": [0, 0.5]}}, hypotheses=[])
    assert study.verdicts["reference"].tolist() == ["forest[theta=0]"] * 2
