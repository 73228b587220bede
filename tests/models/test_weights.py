"""A row of weight w counts as w rows, in every built-in model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict
from tables import as_table, fitted, parsed

from forseti_dist import InputError, models
from forseti_dist.data import binning, matrix
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.learner import FitCache
from forseti_dist.models.networks.core import network

SETTINGS = [
    *({"kind": kind} for kind in KINDS if kind not in ("fair_forest", "boosting")),
    {"kind": "boosting", "n_estimators": 5, "without": ["work"]},  # a category needs 10 rows, whatever they weigh
    {"kind": "group_threshold", "criterion": "equalized_odds", "tolerance": 0.05, "attribute": "sex"},
    {"kind": "naive_bayes", "binning": "uniform", "use_sensitive": True, "without": ["years"]},
    {"kind": "fair_bn", "target": "label", "structure_score": "k2"},
    {"kind": "fair_bn", "structure_score": "bdeu", "tol": 1e-4},
    {"kind": "3dbn", "variant": "pooled"},
    {"kind": "3dbn", "learning_rate": 0.02, "stop_metric": "none", "epochs": 5},
    *({"kind": "3dbn", "variant": "pooled", "stop_metric": name} for name in ("mcc", "auc", "sp_race", "brier")),
    {"kind": "two_nb", "attribute": "race"},
    {"kind": "gaussian_nb", "var_smoothing": 0.1},
    {"kind": "logistic", "C": 0.01},
    {"kind": "decision_tree", "max_depth": None},
    {"kind": "decision_tree", "max_depth": None, "min_samples_leaf": 7},
    {"kind": "decision_tree", "min_samples_leaf": 10_000},
    {"kind": "fair_tree", "theta": 0.2, "max_depth": None, "min_samples_leaf": 7, "intersectional": True},
    {"kind": "fair_forest", "theta": 0.2, "n_estimators": 5, "bootstrap": False},
]
each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=lambda each: "-".join(map(str, each.values())))


def survey(seed, rows=300):
    """Weights that depend on the label, the groups and the features, so that ignoring them shows anywhere."""
    random = np.random.default_rng(seed)
    S = pd.DataFrame({"sex": random.choice(["f", "m"], rows), "race": random.choice(list("aabc"), rows)})
    skill, work = random.normal(size=rows) + (S["sex"] == "m"), random.choice(list("wxyz"), rows)
    y = (skill + (work == "x") + (S["race"] == "a") / 2 + random.normal(size=rows) > 1).astype(int)
    X = pd.DataFrame({"skill": skill, "years": random.poisson(4 + 2 * (skill > 0)), "work": work})
    X = X.assign(pay=skill + random.normal(size=rows)).mask(random.random((rows, 4)) < 0.05)
    weight = 1 + random.poisson(0.3 + 5 * (S["race"] == "c") + 2 * y * (work == "z") + 2 * (skill < 0))
    return X, y, S, weight


def weighted_and_repeated(seed, rows=300):
    *data, weight = survey(seed, rows)
    table = as_table(*data)
    return replace(table, weight=weight.astype(float)), table.take(np.repeat(np.arange(rows), weight))


def test_every_kind_takes_weights():
    assert all(parsed(settings).takes_weights for settings in [*SETTINGS, {"kind": "fair_forest"}])


@each_setting
def test_integer_weights_equal_repeated_rows(settings):
    new = as_table(*survey(99)[:3])
    for seed in range(3):
        weighted, repeated = (fitted(settings, table).score(new) for table in weighted_and_repeated(seed))
        assert weighted == pytest.approx(repeated, abs=1e-6)


@pytest.mark.parametrize("kind", ["naive_bayes", "fair_tree", "logistic"])
def test_weights_say_which_categories_are_too_rare_to_keep(kind, monkeypatch):
    monkeypatch.setattr(binning, "MOST_BINS", 3)
    monkeypatch.setattr(matrix, "MOST_INDICATORS", 2)
    for seed in range(3):
        weighted, repeated = weighted_and_repeated(seed)
        expected = fitted({"kind": kind}, repeated).score(weighted)
        assert fitted({"kind": kind}, weighted).score(weighted) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["logistic", "fair_logistic"])
def test_a_start_from_few_of_many_rows_ends_at_the_same_fit(kind):
    weighted, repeated = weighted_and_repeated(0, 34_000)
    expected = fitted({"kind": kind}, repeated).score(weighted)
    assert np.abs(fitted({"kind": kind}, weighted).score(weighted) - expected).max() < 1e-3


def test_held_out_scores_are_those_of_repeated_rows():
    weighted, repeated = weighted_and_repeated(0)
    fold, times = np.arange(300) % 3, weighted.weight.astype(int)
    for learner in map(parsed, [{"kind": "logistic"}, {"kind": "tan"}]):
        expected = learner.held_out_scores(FitCache(repeated), fold.repeat(times), 0, 1)
        assert learner.held_out_scores(FitCache(weighted), fold, 0, 1).repeat(times) == pytest.approx(expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "naive_bayes", "alpha": 1.0},
        {"kind": "n_nb", "alpha": 1.0},
        {"kind": "3dbn", "variant": "pooled", "alpha": 1.0},
        {"kind": "logistic", "C": 1.0},
        {"kind": "fair_tree", "theta": 0.2},
    ],
    ids=lambda each: each["kind"],
)
def test_fractions_only_rescale_the_prior(settings):
    table, _ = weighted_and_repeated(1)
    scaled = settings | {name: to for name, to in {"alpha": 1.1, "C": 1 / 1.1}.items() if name in settings}
    expected = fitted(settings, table).score(table)
    assert fitted(scaled, replace(table, weight=1.1 * table.weight)).score(table) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_huge_and_lopsided_weights_give_scores(kind):
    table, _ = weighted_and_repeated(2)
    for weight in (table.weight * 1e12, np.random.default_rng(0).lognormal(0, 5, 300)):
        if parsed({"kind": kind}).takes_weights:
            score = fitted({"kind": kind}, replace(table, weight=weight)).score(table)
            assert ((score >= 0) & (score <= 1)).all()


def test_large_weights_do_not_outgrow_the_tables(monkeypatch):
    monkeypatch.setattr(network, "MOST_CELLS", 500)
    table, _ = weighted_and_repeated(0)
    graph = fitted({"kind": "fair_bn"}, replace(table, weight=table.weight * 1e4)).network.graph
    assert max(map(len, graph.families[:4])) > 1
    assert graph.offsets[-1] <= 500


def test_a_forest_draws_rows_whatever_the_scale_of_their_weights():
    table, _ = weighted_and_repeated(0)
    forest = {"kind": "fair_forest", "theta": 0.2, "n_estimators": 10}
    plain, even = (fitted(forest, replace(table, weight=weight)).score(table) for weight in (None, np.full(300, 137.0)))
    assert even == pytest.approx(plain)


def test_a_forest_learns_what_it_would_from_repeated_rows():
    weighted, repeated = weighted_and_repeated(0, 2000)
    new, forest = as_table(*survey(99)[:3]), {"kind": "fair_forest", "theta": 0.2, "max_depth": 3}
    ours, expected, ignoring = (
        fitted(forest, table).score(new) for table in (weighted, repeated, replace(weighted, weight=None))
    )
    assert np.abs(ours - expected).mean() < np.abs(ignoring - expected).mean() / 2
    assert ours.mean() == pytest.approx(expected.mean(), abs=0.01)


@pytest.mark.parametrize("model", [models.NaiveBayes(), models.FairBayesianNetwork(max_parents=0)], ids=str)
def test_large_weights_make_no_credible_interval_narrower(model):
    X, y, S, _ = survey(0, 600)
    plain, heavy = (
        np.diff(model.fit(X, y, weight, sensitive_features=S).predict_interval(X, sensitive_features=S, draws=200))
        for weight in (None, np.full(600, 1000))
    )
    assert heavy.mean() == pytest.approx(plain.mean(), rel=0.1)


def test_credible_intervals_cover_the_truth_where_one_class_is_oversampled():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        y = (random.random(3000) < 0.5).astype(int)
        X = pd.DataFrame({"x": random.random(3000) < np.where(y, 0.7, 0.4)})
        chance = np.where(y, 0.03, 0.6) * random.choice([0.5, 1.5], 3000)
        kept = random.random(3000) < chance
        model = models.NaiveBayes().fit(X[kept], y[kept], 100 / chance[kept])
        ((low, high),) = model.predict_interval(pd.DataFrame({"x": [False]}), level=0.8, draws=100)
        covered.append(low < 0.3 / (0.3 + 0.6) < high)
    assert 0.68 <= np.mean(covered) <= 0.92


@pytest.mark.parametrize(
    "model",
    [models.FairBayesianNetwork(), models.FairLogisticRegression(), models.FairForestClassifier(5, random_state=0)],
    ids=str,
)
def test_rows_of_weight_zero_are_dropped_and_shares_are_scaled(model):
    X, y, S, weight = survey(0)
    kept = X.index % 4 > 0
    X["skill"], X["work"], y = X["skill"].where(kept, 1e6), X["work"].where(kept, "other"), y.where(kept, 2)
    weight = pd.Series(weight * kept) / weight[kept].mean()

    def scores(rows, weight):
        found = clone(model).fit(X[rows], y[rows], weight[rows], sensitive_features=S[rows])
        return found.predict_proba(X, sensitive_features=S)

    expected = pytest.approx(scores(kept, weight), abs=1e-6)
    assert scores(slice(None), weight) == expected
    assert scores(slice(None), weight / weight.sum()) == expected


def test_bad_weights_are_named():
    X, y, _, weight = survey(0)
    weight = pd.Series(weight)
    for given, message in [
        (weight[::-1], "X and sample_weight have different pandas indexes"),
        (weight[:5], "sample_weight has 5"),
        ("weight", "the values themselves"),
        (weight.mask(X.index < 2), "is missing in 2 rows"),
        (weight.mask(X.index < 2, -1), "is negative in 2 rows"),
        (weight * np.inf, "is infinite"),
        (weight * 0, "is zero in every row"),
        (weight * y, "only one class"),
        (X["work"], "should hold numbers"),
        (np.ones((300, 2)), "one value per row"),
    ]:
        with pytest.raises(InputError, match=message):
            models.NaiveBayes().fit(X, y, sample_weight=given)
    with pytest.raises(InputError, match="different pandas indexes"):
        models.NaiveBayes().fit(X, y).score(X, y, weight[::-1])


def test_an_estimator_whose_model_cannot_take_them_refuses(monkeypatch):
    X, y, _, weight = survey(0)
    monkeypatch.setattr(KINDS["naive_bayes"], "takes_weights", False)
    with pytest.raises(InputError, match="NaiveBayes cannot take sample_weight"):
        models.NaiveBayes().fit(X, y, weight)


def test_routing_brings_weights_beside_the_groups():
    X, y, S, weight = survey(0)
    model, folds = models.FairLogisticRegression(), KFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        given = {"sample_weight": weight, "sensitive_features": S}
        asking = clone(model).set_fit_request(sample_weight=True)
        found = cross_val_predict(asking, X, y, cv=folds, params=given, method="predict_proba")
    for train, test in folds.split(X):
        model.fit(X.iloc[train], y.iloc[train], weight[train], sensitive_features=S.iloc[train])
        assert found[test] == pytest.approx(model.predict_proba(X.iloc[test]))
