import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from tables import as_table, fitted, parsed
from threadpoolctl import threadpool_limits

from forseti_dist.models.learner import FitCache


def applicants(rows, seed=0):
    """Every other trade is favoured, which no cut along their names finds."""
    random = np.random.default_rng(seed)
    trade, years = random.integers(0, 40, rows), random.integers(0, 30, rows)
    X = pd.DataFrame({"trade": [f"t{each:02}" for each in trade], "years": np.where(years == 7, np.nan, years)})
    y = 4 * (trade % 2) + years / 10 + random.logistic(size=rows) > 3.5
    return X, y.astype(int), pd.DataFrame({"sex": random.choice(["f", "m"], rows)})


def test_it_gives_scikit_learns_scores_with_categories_as_sets():
    X, y, S = applicants(2000)
    settings = {"max_leaf_nodes": 4, "l2_regularization": 10}
    found = fitted({"kind": "boosting", "n_estimators": 10} | settings, table := as_table(X, y, S)).score(table)
    with threadpool_limits(1):
        model = HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=1, **settings)
        X = X.astype({"trade": "category"})
        assert found == pytest.approx(model.fit(X, y).predict_proba(X)[:, 1])
    assert ((found >= 0.5) == y).mean() > 0.8


def test_threads_change_no_score():
    table, learner = as_table(*applicants(3000)), parsed({"kind": "boosting", "n_estimators": 3})
    one, several = (learner.fit(FitCache(table), threads, threads).score(table, threads) for threads in (1, 3))
    assert (one == several).all()


def test_it_takes_more_categories_than_scikit_learn_and_unseen_ones_are_missing():
    X, y, S = applicants(1000)
    X["street"] = [f"s{row % 400}" for row in X.index]
    model = fitted({"kind": "boosting", "n_estimators": 3}, as_table(X, y, S))
    unseen, missing = (X.assign(trade=X["trade"].mask(X.index > 0, value)) for value in ("new", None))
    assert (model.score(as_table(unseen, y, S)) == model.score(as_table(missing, y, S))).all()
