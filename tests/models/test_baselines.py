"""The plain models on a matrix against scikit-learn's, on awkward tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from tables import as_table, fitted, parsed

from forseti_dist import datasets
from forseti_dist.data import matrix
from forseti_dist.models import FairLogisticRegression
from forseti_dist.models.learner import FitCache
from forseti_dist.models.linear import logistic_loss


def awkward(seed, rows=500, copies=1):
    """Skewed, negative, tied and missing numbers; and categories, some too rare for an indicator."""
    random = np.random.default_rng(seed)
    merit, columns = random.normal(size=rows), {}
    for copy in range(copies):
        noisy = merit + random.normal(size=(5, rows)) * 2
        columns |= {
            f"skewed{copy}": np.exp(noisy[0]),
            f"whole{copy}": noisy[1].round(),
            f"gaps{copy}": np.where(noisy[2] > 2, np.nan, noisy[2]),
            f"few{copy}": noisy[3].round().astype(str),
        }
    columns["many"] = (random.zipf(1.2, rows) % 150).astype(str)
    y = merit + random.normal(size=rows) / 2 > 0.3
    return as_table(pd.DataFrame(columns), y, pd.DataFrame({"sex": random.integers(0, 2, rows)}))


def matrices(train, test, standardise=True):
    design = matrix.Design(train.features, standardise)
    return design.matrix(train.features), design.matrix(test.features)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(matrix, "_COMPACT_ROWS", 700)


@pytest.mark.parametrize(("rows", "copies", "C"), [(500, 1, 1), (900, 12, 0.1), (120, 6, 1000), (6000, 1, 10)])
def test_logistic_scores_new_rows_as_scikit_learn_does(rows, copies, C, monkeypatch):
    monkeypatch.setattr(logistic_loss, "_ROWS_PER_WEIGHT_TO_START", 5)
    train, test = awkward(0, rows, copies), awkward(1, 300, copies)
    X, new = matrices(train, test)
    expected = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(X, train.label).predict_proba(new)
    assert fitted({"kind": "logistic", "C": C}, train).score(test) == pytest.approx(expected[:, 1], abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_logistic_converges_on_separable_rows_with_almost_no_penalty(seed):
    train = awkward(seed, 60, 1 + 3 * seed)
    assert log_loss(train.label, fitted({"kind": "logistic", "C": 1e10}, train).score(train)) < 1e-5


def test_logistics_held_out_scores_are_those_of_fits_without_the_fold():
    train, fold = awkward(0, 1000), np.arange(1000) % 3
    found, (X, _) = parsed({"kind": "logistic"}).held_out_scores(FitCache(train), fold, 0, 1), matrices(train, train)
    for held in (fold == 0, fold == 2):
        oracle = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X[~held], train.label[~held])
        assert found[held] == pytest.approx(oracle.predict_proba(X[held])[:, 1], abs=1e-4)


@pytest.mark.parametrize("smoothing", [1e-9, 0.5])
def test_gaussian_nb_scores_new_rows_as_scikit_learn_does(smoothing):
    train, test = awkward(0, 1500), awkward(1)
    X, new = matrices(train, test)
    expected = GaussianNB(var_smoothing=smoothing).fit(X, train.label).predict_proba(new)[:, 1]
    found = fitted({"kind": "gaussian_nb", "var_smoothing": smoothing}, train).score(test)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_the_trees_settings_are_scikit_learns(criterion):
    train, test = awkward(0, 2000), awkward(9)
    X, new = matrices(train, test, standardise=False)
    settings = {"criterion": criterion, "max_depth": 6, "min_samples_leaf": 30}
    found = fitted({"kind": "decision_tree", **settings}, train).score(test)
    expected = DecisionTreeClassifier(**settings, random_state=0).fit(X, train.label).predict_proba(new)[:, 1]
    np.testing.assert_array_equal(found, expected)


def test_a_tree_without_limits_learns_its_rows():
    train = awkward(0, 2000)
    assert (fitted({"kind": "decision_tree", "max_depth": None}, train).score(train) == train.label).all()


@pytest.mark.parametrize("bound", [0, 0.05, 10])
def test_fair_logistic_regression_ends_at_the_same_weights_from_a_sample(bound, monkeypatch):
    X, y, S, _ = datasets.make_synthetic(40_000, random_state=3)
    X = X[["x1", "x3"]]  # all four would separate the labels

    def scores():
        return FairLogisticRegression(max_covariance=bound).fit(X, y > 0, sensitive_features=S).predict_proba(X)

    from_a_sample = scores()
    monkeypatch.setattr(logistic_loss.Loss, "thinned", lambda _: None)
    np.testing.assert_allclose(from_a_sample, scores(), atol=1e-4)
