import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from forseti_dist import datasets
from forseti_dist.data.table import Column, intersect
from forseti_dist.metrics import fairness_report
from forseti_dist.models import FairForestClassifier, FairTreeClassifier
from forseti_dist.models.forest.core.forest import grow_forest


@pytest.mark.parametrize("seed", range(16))
def test_every_split_is_the_best_by_roc_auc_score_and_every_leaf_has_none(seed):
    random = np.random.default_rng(seed)
    rows, theta = random.choice([40, 400]), random.choice([0, 0.2, 0.5, 0.6])
    depth, min_leaf = 3, random.choice([1, 8])
    attributes = [random.integers(0, size, rows) for size in (2, 3)[: 1 + seed % 2]]
    codes = np.minimum(random.integers(0, 4, (3, rows)) + attributes[0] * np.array([[0], [1], [0]]), 4).astype(np.uint8)
    y = (codes.sum(axis=0) + random.normal(0, 1.5, rows) > 5).astype(np.uint8)
    codes[2, random.random(rows) < 0.2 + 0.2 * y] = naive.MISSING
    group, levels = intersect([Column("s", values, ("a", "b", "c")) for values in attributes], rows)
    forest = grow_forest(
        codes, [5, 5, 5], y, group, levels, np.zeros(1, np.uint64),
        theta=float(theta), max_depth=depth, max_features=3, min_samples_leaf=int(min_leaf), bootstrap=False,
    )  # fmt: skip
    scores = forest.score(codes)

    def check(index, members, level):
        node, here = forest.nodes[index], [values[members] for values in attributes]
        assert node["rate"] == pytest.approx(y[members].mean())
        best = naive.best_scaff_gain(codes[:, members], y[members], here, theta, min_leaf) if level < depth else 0
        if node["left"] == index:
            assert best < 1e-9
            assert scores[members] == pytest.approx(y[members].mean())
            return
        values = codes[node["feature"], members]
        cut = int(node["cut"]) - int(node["missing_left"])
        goes_left = np.where(values == naive.MISSING, bool(node["missing_left"]), values <= cut)
        assert best > 0
        assert naive.scaff_gain(goes_left, y[members], here, theta) == pytest.approx(best)
        check(node["left"], members[goes_left], level + 1)
        check(node["left"] + 1, members[~goes_left], level + 1)

    check(0, np.arange(rows), 0)


def test_bootstrap_rates_vary_as_a_binomial(people):
    X, y, S = people
    forest = FairForestClassifier(4000, theta=1, random_state=0).fit(X[:301], y[:301], sensitive_features=S[:301])
    roots, rate = forest.model_.forest.nodes, y[:301].mean()
    assert len(roots) == 4000
    assert roots["rate"].mean() == pytest.approx(rate, abs=0.002)
    assert roots["rate"].std() == pytest.approx(np.sqrt(rate * (1 - rate) / 301), rel=0.05)


def test_features_are_drawn_evenly_and_constant_ones_do_not_use_up_a_draw():
    y = np.arange(40) % 2
    X = np.column_stack([y, np.zeros(40), y, y, np.zeros(40)])
    forest = FairForestClassifier(900, theta=0, max_features=1, random_state=0).fit(X, y).model_.forest
    assert (forest.sizes == 3).all()
    assert np.bincount(forest.nodes["feature"][::3], minlength=5) == pytest.approx([300, 0, 300, 300, 0], abs=50)


def test_categories_split_as_sets():
    X = pd.DataFrame({"letter": list("abcdef") * 10})
    y = X["letter"].isin(list("ace"))
    assert FairTreeClassifier(theta=0, max_depth=1).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("like", [0, 1])
def test_missing_values_go_the_way_that_was_learned(like):
    X = pd.DataFrame({"x": [0.0] * 30 + [1.0] * 30 + [np.nan] * 10})
    y = [0] * 30 + [1] * 30 + [like] * 10
    assert FairTreeClassifier(theta=0, max_depth=1).fit(X, y).score(X, y) == 1


def test_unseen_values_follow_the_majority():
    X = pd.DataFrame({"job": ["a"] * 30 + ["b"] * 10})
    for y in ([1] * 30 + [0] * 10, [0] * 30 + [1] * 10):
        tree = FairTreeClassifier(theta=0).fit(X, y)
        assert tree.predict(pd.DataFrame({"job": ["a", "new", None]})).tolist() == [y[0]] * 3


def test_intersections_guard_a_split_that_each_attribute_lets_through():
    S = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1, 0, 1] * 25})
    X = pd.DataFrame({"x": S["a"] ^ S["b"]})
    alone, jointly = (
        FairTreeClassifier(theta=0.7, intersectional=flag).fit(X, X["x"], sensitive_features=S)
        for flag in (False, True)
    )
    assert alone.score(X, X["x"]) == 1
    assert jointly.score(X, X["x"]) == 0.5


def test_a_deep_tree_fits_its_training_rows():
    random = np.random.default_rng(0)
    X, y = random.random((200, 3)), random.integers(0, 2, 200)
    assert FairTreeClassifier(theta=0, max_depth=None, max_bins=254).fit(X, y).score(X, y) == 1


def test_the_seed_decides_the_forest_and_threads_do_not(people):
    X, y, S = people
    one, three, other = (
        FairForestClassifier(20, **options).fit(X, y, sensitive_features=S).predict_proba(X)
        for options in ({"random_state": 1}, {"random_state": 1, "n_jobs": 3}, {"random_state": 2})
    )
    assert (one == three).all()
    assert (one != other).any()


def test_on_adult_theta_trades_auc_for_fairness(needs):
    needs("adult")
    X, y, S, positive = datasets.load("adult")
    aucs = []
    for theta in (0, 0.5, 0.7):
        forest = FairForestClassifier(theta=theta, random_state=0).fit(
            X[:30000], y[:30000], sensitive_features=S[:30000]
        )
        score = forest.predict_proba(X[30000:])[:, 1]
        report = fairness_report(y[30000:], score, sensitive_features=S[30000:], positive=positive)
        aucs.append((roc_auc_score(y[30000:], score), report["auc_sex"]))
    assert (np.diff(aucs, axis=0) < -0.01).all()
    assert aucs[0][0] > 0.89
    assert aucs[1][0] > 0.86
    assert aucs[1][1] < 0.64


@pytest.mark.parametrize("seed", range(8))
def test_many_rows_score_as_they_do_a_few_at_a_time(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(12_000, 8))).add_prefix("x").mask(random.random((12_000, 8)) < seed % 3 / 8)
    y = X["x0"].fillna(seed - 4) + X["x1"].isna() + X["x2"].fillna(0) + random.normal(size=len(X)) > 0
    X["text"] = random.choice(list("abc"), len(X))
    model = FairForestClassifier(1 + seed % 3, theta=0, max_depth=4, max_features=None, random_state=seed).fit(X, y)
    halves = [model.predict_proba(half) for half in (X[:6000], X[6000:])]
    assert (model.predict_proba(X) == np.concatenate(halves)).all()
