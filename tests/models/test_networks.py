from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from linked import SIZES, by_pgmpy, linked_codes, linked_frames
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteEM
from pgmpy.structure_score import BIC, K2, BDeu
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import KBinsDiscretizer

from forseti_dist import InputError, datasets
from forseti_dist.metrics import fairness_report
from forseti_dist.models import FairBayesianNetwork, NaiveBayes
from forseti_dist.models.networks.core.latent import fit_latent
from forseti_dist.models.networks.core.network import Graph, Sample
from forseti_dist.models.networks.core.structure import Scorer, climb, search

ORACLES = {"bic": BIC, "k2": K2, "bdeu": BDeu}


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize("parents", [(), (0,), (3, 1), (0, 1, 3)])
def test_structure_scores_agree_with_pgmpy(method, parents):
    codes = linked_codes(0, rows=3000)
    oracle = ORACLES[method](pd.DataFrame(codes.T, columns=list("01234")).astype(str))
    ours = Scorer(codes, SIZES, np.ones(3000), method).family(4, np.array(parents, np.int64))
    assert ours == pytest.approx(oracle.local_score("4", tuple(map(str, parents))), rel=1e-10)


@pytest.mark.parametrize("method", ORACLES)
def test_a_weight_of_two_scores_as_a_repeated_row(method):
    codes, weights = linked_codes(1, 100), np.arange(100) % 3
    repeated = np.ascontiguousarray(np.repeat(codes, weights, axis=1))
    weighted = Scorer(codes, SIZES, weights.astype(float), method).family(2, np.array([0, 1]))
    assert weighted == pytest.approx(
        Scorer(repeated, SIZES, np.ones(weights.sum()), method).family(2, np.array([0, 1]))
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_climb_ends_where_no_legal_move_gains(seed):
    scorer = Scorer(linked_codes(seed), SIZES, np.ones(800), list(ORACLES)[seed % 3])
    allowed, most = (np.arange(5) > 0) & ~np.eye(5, dtype=bool), (None, 1)[seed % 2]
    # From a chain that points the wrong way, so that deletions and reversals are needed.
    edges = climb(scorer, allowed, most, np.eye(5, k=-1, dtype=bool) & allowed)

    def legal(graph):
        fits = not (graph & ~allowed).any() and graph.sum(axis=0).max() <= (most or 5)
        return fits and nx.is_directed_acyclic_graph(nx.DiGraph(graph))

    assert legal(edges)
    for parent, child in permutations(range(5), 2):
        toggled = edges.copy()
        toggled[parent, child] ^= True
        flipped = toggled.copy()
        flipped[child, parent] |= edges[parent, child]
        for neighbour in filter(legal, (toggled, flipped)):
            assert scorer.graph(neighbour) < scorer.graph(edges) + 1e-3


def test_restarts_never_lose_and_sometimes_gain():
    gains = []
    for seed in range(6):
        # A tangled graph, on which one climb often stops short.
        random = np.random.default_rng(seed)
        codes = random.integers(0, 2, (9, 1000), np.uint8)
        for node in range(3, 9):
            codes[node] = codes[random.choice(node, 3, replace=False)].sum(axis=0) + random.normal(0, 0.6, 1000) > 1.5
        scorer, allowed = Scorer(codes, np.full(9, 2), np.ones(1000)), ~np.eye(9, dtype=bool)
        plain, restarted = (search(scorer, allowed, None, n, np.random.RandomState(seed)) for n in (0, 10))
        gains.append(scorer.graph(restarted) - scorer.graph(plain))
    assert min(gains) >= 0
    assert max(gains) > 1


@pytest.mark.parametrize("attributes", [["sex"], ["sex", "race"], ["sex", "race", "third", "fourth"]])
def test_the_fair_label_reaches_every_feature_and_no_sensitive_attribute(attributes):
    X, y, S = linked_frames(0)
    S = S.assign(third=np.arange(800) % 2, fourth=np.arange(800) % 3)[attributes]
    network = FairBayesianNetwork().fit(X, y, sensitive_features=S).to_pgmpy()
    assert network.check_model()
    assert network.latents == {"fair"}
    assert set(network.get_children("fair")) == {*X, "label"}
    assert set(network.get_parents("label")) == {"fair", *S}
    assert set(network.get_roots()) == {"fair", *S}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "node"),
    [
        (FairBayesianNetwork(), "fair"),
        (FairBayesianNetwork(target="label"), "label"),
        (NaiveBayes(use_sensitive=True), "label"),
    ],
)
def test_posteriors_agree_with_pgmpy_whatever_is_missing(model, node, seed):
    X, y, S = linked_frames(seed)
    model.fit(X, y, sensitive_features=S)
    rows = X.join(S)[:40].mask(np.random.default_rng(seed).random((40, 5)) < np.linspace(-0.3, 1, 40)[:, None])
    expected = by_pgmpy(model.to_pgmpy(), node, rows)
    for given in (rows, rows.fillna("never seen")):
        assert model.predict_proba(given[list(X)], sensitive_features=given[list(S)])[:, 1] == pytest.approx(expected)


def test_an_em_step_agrees_with_pgmpy():
    X, y, S = linked_frames(1)
    before, after = (
        FairBayesianNetwork(max_iter=steps, tol=0, alpha=1e-10).fit(X, y, sensitive_features=S).to_pgmpy()
        for steps in (1, 2)
    )
    step = DiscreteEM(
        state_names={cpd.variable: cpd.state_names[cpd.variable] for cpd in before.cpds},
        init_cpds={cpd.variable: cpd for cpd in before.cpds},
        max_iter=1,
        show_progress=False,
    ).fit(before, X.join(S).assign(label=y.astype(str)))
    assert len(step.parameters_) == 7
    for cpd in step.parameters_:
        assert cpd.to_factor().__eq__(after.get_cpds(cpd.variable).to_factor(), atol=1e-7)
    assert not before.get_cpds("a").__eq__(after.get_cpds("a"), atol=1e-3)


def test_smoothing_agrees_with_pgmpy():
    X, y, _ = linked_frames(2)
    network = NaiveBayes().fit(X, y).to_pgmpy()
    for cpd in DiscreteBayesianEstimator(prior_type="K2").fit(network, X.assign(label=y.astype(str))).parameters_:
        assert cpd.variable == "label" or cpd == network.get_cpds(cpd.variable)


@pytest.mark.parametrize("use_sensitive", [False, True])
def test_naive_bayes_agrees_with_scikit_learn(use_sensitive):
    X, y, S, _ = datasets.make_synthetic(random_state=3)
    codes = KBinsDiscretizer(5, encode="ordinal", strategy="uniform").fit(X[:700]).transform(X)
    if use_sensitive:
        codes = np.column_stack([codes, *(pd.factorize(S[name])[0] for name in S)])
    ours = NaiveBayes(use_sensitive=use_sensitive, binning="uniform", alpha=0.5)
    ours.fit(X[:700], y[:700], sensitive_features=S[:700])
    expected = CategoricalNB(alpha=0.5).fit(codes[:700], y[:700]).predict_proba(codes[700:])
    assert ours.predict_proba(X[700:], sensitive_features=S[700:]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_em_recovers_a_planted_fair_label(seed):
    random = np.random.default_rng(seed)
    rows = 8000
    fair, group = random.random(rows) < 0.4, random.integers(0, 2, rows)
    X = pd.DataFrame({f"x{i}": random.random(rows) < 0.1 + 0.65 * fair + 0.15 * group for i in range(7)})
    denied = np.where(group == 0, 0.45, 0.05)
    y = np.where(fair, random.random(rows) > denied, random.random(rows) < 0.05).astype(int)

    model = FairBayesianNetwork().fit(X, y, sensitive_features=group)
    decision = model.predict(X, sensitive_features=group)
    assert (decision == fair).mean() > 0.94 > 0.88 > (y == fair).mean()
    assert abs(decision[group == 0].mean() - decision[group == 1].mean()) < 0.04
    assert (np.diff(model.log_likelihoods_) > 0).all()

    # The model is true here, so running EM on recovers how often each group was wrongly denied.
    label = model.set_params(tol=1e-6).fit(X, y, sensitive_features=group).to_pgmpy().get_cpds("label")
    wrongly_denied = [label.get_value(label="0", fair=1, sensitive=value) for value in "01"]
    assert wrongly_denied == pytest.approx([0.45, 0.05], abs=0.05)


def test_the_hidden_class_is_turned_to_agree_with_the_label():
    for seed in range(20):
        random = np.random.default_rng(seed)
        codes = linked_codes(seed, 200)
        label = random.integers(0, 2, 200).astype(np.uint8)
        codes = np.vstack([codes, label])
        network, _ = fit_latent(Sample(Graph([*SIZES, 2], [()] * 6, [True] * 6), codes), label, 1.0, 0.0, 300)
        belief = network.posterior(codes)
        assert belief[label == 1].mean() >= belief[label == 0].mean()


def test_a_group_that_no_feature_depends_on_moves_no_score():
    X, y, _ = linked_frames(0)
    group = np.random.default_rng(5).choice(3, 800, p=[0.7, 0.2, 0.1])
    model = FairBayesianNetwork().fit(X, y, sensitive_features=group)
    assert (
        model.predict_proba(X, sensitive_features=group) == model.predict_proba(X, sensitive_features=0 * group)
    ).all()


def test_missing_values_seen_in_training_have_their_own_state():
    X = pd.DataFrame({"income": [1.0, 2.0, np.nan] * 20, "job": ["a", "b", None] * 20})
    model = NaiveBayes().fit(X, X["income"].isna())
    assert model.predict(X).tolist() == X["income"].isna().tolist()
    assert model.to_pgmpy().states["income"] == ["[-inf, 1.5)", "[1.5, inf)", "(missing)"]
    assert model.to_pgmpy().states["job"] == ["a", "b", "(missing)"]


def test_hundreds_of_columns_do_not_underflow():
    random = np.random.default_rng(0)
    y, group = random.integers(0, 2, (2, 400))
    X = random.normal(size=(400, 300)) + y[:, None] + 2 * group[:, None]
    model = FairBayesianNetwork(target="label").fit(X, y, sensitive_features=group)
    unseen = np.where(np.arange(400) % 2, group, 7)
    assert roc_auc_score(y, model.predict_proba(X, sensitive_features=unseen)[:, 1]) > 0.99


def test_tables_past_the_limits_are_refused(people):
    X, y, _ = people
    with pytest.raises(InputError, match="600 different values"):
        FairBayesianNetwork().fit(X, y, sensitive_features=np.arange(600))
    with pytest.raises(InputError, match="cells, and the limit"):
        FairBayesianNetwork().fit(X, y, sensitive_features=np.random.default_rng(0).integers(0, 100, (600, 12)))


def test_export_refuses_a_node_name_that_a_column_has(people):
    X, y, _ = people
    model = NaiveBayes().fit(X.rename(columns={"x1": "label"}), y)
    with pytest.raises(InputError, match="node names"):
        model.to_pgmpy()
    assert "outcome" in model.to_pgmpy(label="outcome")


def test_on_adult_the_default_network_is_accurate_and_fair(needs):
    needs("adult")
    X, y, S, positive = datasets.load("adult")
    reports = []
    for seed in range(10):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [30_000])
        model = FairBayesianNetwork().fit(X.iloc[train], y.iloc[train], sensitive_features=S.iloc[train])
        score = model.predict_proba(X.iloc[test], sensitive_features=S.iloc[test])[:, 1]
        reports.append(fairness_report(y.iloc[test], score, sensitive_features=S.iloc[test], positive=positive))
    means = pd.DataFrame(reports).mean()
    assert means["auc"] >= 0.85
    assert means["intersectional_parity"] >= 0.83
