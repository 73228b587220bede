import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import as_table, fitted

from forseti_dist import InputError, models
from forseti_dist.metrics import fairness_report
from forseti_dist.models.kinds import KINDS


def test_an_interval_is_that_of_independent_beta_draws():
    X = pd.DataFrame({"x": list("a" * 30 + "b" * 10 + "a" * 5 + "b" * 15)})
    found = models.NaiveBayes().fit(X, [1] * 40 + [0] * 20).predict_interval(X[:1], level=0.9, draws=4000)
    prior, if_yes, if_no = stats.beta([40, 31, 6], [20, 11, 16]).rvs((200_000, 3), random_state=0).T
    posterior = prior * if_yes / (prior * if_yes + (1 - prior) * if_no)
    assert found[0] == pytest.approx(np.quantile(posterior, [0.05, 0.95]), abs=0.008)


def test_intervals_cover_the_truth_as_often_as_they_say():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        rates, y = random.random((2, 3)), random.integers(0, 2, 300)
        X = pd.DataFrame(random.random((300, 3)) < rates[y])
        likelihood = np.where(X.iloc[0], rates, 1 - rates).prod(axis=1)
        ((low, high),) = models.NaiveBayes().fit(X, y).predict_interval(X[:1], level=0.8, draws=60)
        covered.append(low <= likelihood[1] / likelihood.sum() <= high)
    assert stats.binomtest(sum(map(int, covered)), 100, 0.8).pvalue > 0.01


@pytest.mark.parametrize("kind", [kind for kind, learner in KINDS.items() if learner.has_posterior])
def test_draws_are_seeded_and_close_in_on_the_fit_as_rows_grow(kind, people):
    table, spreads = as_table(*people), []
    for copies in (1, 25):
        model = fitted({"kind": kind}, table.take(np.tile(np.arange(600), copies)))
        drawn = np.array(list(model.posterior_scores(table, 30, seed=1)))
        spreads.append(np.abs(drawn - model.score(table)).mean())
    assert (next(model.posterior_scores(table, 1, seed=1)) == drawn[0]).all()
    assert 0 < spreads[1] < spreads[0] / 3


def test_rows_get_the_same_intervals_in_blocks(people, monkeypatch):
    X, y, S = people
    model = models.FairBayesianNetwork(target="label", alpha=1e-10).fit(X, y, sensitive_features=S)
    whole = model.predict_interval(X, sensitive_features=S, draws=20)
    monkeypatch.setattr("forseti_dist.models.networks.base_estimator._MOST_SCORES_HELD", 5000)
    assert model.predict_interval(X, sensitive_features=S, draws=20) == pytest.approx(whole)


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_fairness_intervals_surround_the_report(positive, people):
    X, y, S = people
    y = y.map({0: "no", 1: "yes"})
    model = models.NaiveBayes(sensitive=list(S)).fit(X.join(S), y)
    found = model.fairness_interval(X.join(S), y, positive=positive, draws=100)
    score = model.predict_proba(X.join(S))[:, int(positive == "yes")]
    expected = fairness_report(y, score, sensitive_features=S, positive=positive)
    assert found["estimate"].to_dict() == pytest.approx(expected, nan_ok=True)
    assert found.at["sp_gender", "low"] < expected["sp_gender"] < found.at["sp_gender", "high"]


def test_mistakes_are_named(people):
    X, y, S = people
    model = models.NaiveBayes().fit(X, y)
    with pytest.raises(InputError, match="level: should be less than 1"):
        model.predict_interval(X, level=95)
    with pytest.raises(InputError, match="pass sensitive_features"):
        model.fairness_interval(X, y)
    with pytest.raises(InputError, match="labels that the model was fitted to"):
        model.fairness_interval(X, y + 1, sensitive_features=S, positive=2)
