"""Reweighing and repair."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from tables import as_table, fitted, parsed

from forseti_dist import InputError
from forseti_dist.models import RepairClassifier, ReweighingClassifier
from forseti_dist.models.preprocessing.reweighing import independent_weights


def applicants(rows, seed=0):
    random = np.random.default_rng(seed)
    S = pd.DataFrame({"group": random.choice(3, rows, p=[0.6, 0.25, 0.15])})
    X = pd.DataFrame({"test": random.normal(np.array([0, 1, 4])[S["group"]], 1 + S["group"])})
    return X, (X["test"] + random.logistic(size=rows) > 1).to_numpy(int), S


def test_the_weights_are_those_of_kamiran_and_calders_example():
    sex, y = pd.DataFrame({"sex": list("mmmmmfffff")}), [1, 1, 1, 1, 0, 0, 0, 1, 0, 1]
    found = independent_weights(as_table(pd.DataFrame({"x": range(10)}), y, sex), None)
    assert found == pytest.approx([0.75] * 4 + [2, 2 / 3, 2 / 3, 1.5, 2 / 3, 1.5])


def test_reweighing_fits_any_base_with_them_and_predicts_without_groups():
    X, y, S = applicants(500)
    weight = independent_weights(as_table(X, y, S), None)
    assert np.bincount(S["group"], weight * y) / np.bincount(S["group"], weight) == pytest.approx([y.mean()] * 3)
    model = ReweighingClassifier(LogisticRegression(), encode=False).fit(X, y, sensitive_features=S)
    assert model.predict_proba(X) == pytest.approx(LogisticRegression().fit(X, y, weight).predict_proba(X))
    with pytest.raises(InputError, match=r"base: cannot take weights.*KNeighborsClassifier"):
        parsed({"kind": "reweighing", "base": KNeighborsClassifier()})


def test_repair_gives_every_group_the_median_distribution_and_keeps_ranks():
    X, y, S = new = applicants(6000, 1)
    repairs = fitted({"kind": "repair"}, as_table(*applicants(12_000))).repairs
    whole, half = (repairs.apply(as_table(*new), amount).features[0].values for amount in (1, 0.5))
    assert half == pytest.approx((whole + X["test"].to_numpy()) / 2)
    for rows in S.groupby("group").indices.values():
        assert stats.kstest(whole[rows], stats.norm(1, 2).cdf).statistic < 0.06
        assert (np.diff(whole[rows][np.argsort(X["test"].to_numpy()[rows])]) >= 0).all()
    assert repairs.apply(as_table(X, y, S).take(np.array([5])), 1).features[0].values == whole[5]


def test_repair_closes_the_gap_and_refuses_a_table_without_numbers():
    X, y, S = applicants(4000)
    models = (RepairClassifier(amount=amount).fit(X, y, sensitive_features=S) for amount in (0, 1))
    none, whole = (pd.Series(each.predict(X, sensitive_features=S)).groupby(S["group"]).mean() for each in models)
    assert np.ptp(whole) < 0.03 < 0.5 < np.ptp(none)
    with pytest.raises(InputError, match="every feature here is a category"):
        RepairClassifier().fit(X.gt(0).replace({True: "a", False: "b"}), y, sensitive_features=S)
