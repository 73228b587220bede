"""TAN, 3D-BN and the models that they are compared with."""

import json
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from linked import by_pgmpy, linked_frames
from pgmpy.estimators import TreeSearch
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, matthews_corrcoef
from sklearn.naive_bayes import CategoricalNB, ComplementNB, GaussianNB
from sklearn.preprocessing import OneHotEncoder, scale
from sklearn.tree import DecisionTreeClassifier
from tables import as_table, fitted, parsed, scores

from forseti_dist import InputError, models
from forseti_dist.data import matrix
from forseti_dist.metrics import fairness_report
from forseti_dist.models.augmented.tuning import step
from forseti_dist.models.kinds import KINDS, model_identity, model_settings
from forseti_dist.models.learner import FitCache


def dummies(X):
    return pd.get_dummies(X, dtype=float).assign(**{name: scale(X[name]) for name in X.select_dtypes("number")})


@pytest.mark.parametrize("seed", range(3))
def test_tan_has_pgmpys_tree_and_posteriors(seed):
    X, y, S = linked_frames(seed)
    data = X.join(S).assign(label=y.astype(str))
    tree = TreeSearch(data, root_node="a", n_jobs=1).estimate("tan", "label", show_progress=False)
    oracle = DiscreteBayesianNetwork(tree.edges()).fit(data, DiscreteBayesianEstimator(prior_type="K2"))
    oracle.get_cpds("label").values = np.bincount(y) / len(y)
    model = models.TreeAugmentedNaiveBayes().fit(X, y, sensitive_features=S)
    assert set(model.to_pgmpy().edges()) == set(tree.edges())
    rows = X[:20].mask(np.random.default_rng(seed).random((20, 3)) < 0.2)
    found = model.predict_proba(rows, sensitive_features=S[:20])[:, 1]
    assert found == pytest.approx(by_pgmpy(oracle, "label", rows.join(S)))


@pytest.mark.parametrize(
    "model",
    [
        models.DebiasedBayesianNetwork(learning_rate=0.1, epochs=3, stop_metric="none"),
        models.NNaiveBayes(),
        models.NNaiveBayes(attribute="race"),
        models.TwoNaiveBayes(),
    ],
    ids=str,
)
def test_adjusted_networks_export_as_valid_networks_with_the_same_posteriors(model):
    X, y, S = linked_frames(0)
    network = model.fit(X, y, sensitive_features=S).to_pgmpy()
    assert network.check_model()
    rows = X[:15].mask(np.eye(15, 3, dtype=bool))
    found = model.predict_proba(rows, sensitive_features=S[:15])[:, 1]
    assert found == pytest.approx(by_pgmpy(network, "label", rows.join(S)))


def test_one_step_of_3dbn_gives_the_worked_example():
    found = step(np.array([[0.1, 0.1, 1e-5], [0.2, 0.2, 0.5]]), np.array([1, -1, 1]), 0.001)
    assert found[:, 0] == pytest.approx([0.09913333, 0.20086667])
    assert found[:, 1] == pytest.approx([0.10086667, 0.19913333])
    assert found[0, 2] == 1e-5


def slow_3dbn(X, y, S, rate, epochs, pooled):
    """The training scores after each epoch, cell by cell."""
    tan = models.TreeAugmentedNaiveBayes().fit(X, y, sensitive_features=S).model_.network
    codes = X.join(S).apply(lambda column: column.str[1].astype(int)).to_numpy()
    families, tables = tan.graph.families, [tan.table(node).copy() for node in range(5)]
    for epoch in range(1, epochs + 2):
        joint = tan.prior[:, None] * np.prod([t[:, *codes[:, f].T] for t, f in zip(tables, families, strict=True)], 0)
        yield (score := joint[1] / joint.sum(axis=0))
        for table, family in zip(tables, families, strict=True):
            for cell in product(*map(range, table.shape[1:])):
                rows = codes[:, family[-1]] == cell[-1] if pooled else (codes[:, family] == cell).all(axis=1)
                if len(set(y[rows])) == 2:
                    tpr, tnr = (score[rows & (y == 1)] >= 0.5).mean(), (score[rows & (y == 0)] < 0.5).mean()
                    p = table[:, *cell]
                    W = rate / epoch * (1 - stats.hmean(p)) * np.array([-1, 1] if tpr <= tnr else [1, -1])
                    table[:, *cell] = np.clip(p * (1 + W) if pooled else p + W, 1e-5, 1 - 1e-5)
            if pooled:
                table /= table.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize(("variant", "rate"), [("paper", 0.05), ("pooled", 0.1)])
def test_3dbn_agrees_with_a_loop_over_cells(variant, rate):
    people = linked_frames(1)
    given = {"kind": "3dbn", "variant": variant, "learning_rate": rate, "epochs": 6, "stop_metric": "none"}
    *_, expected = slow_3dbn(*people, rate, 6, variant == "pooled")
    assert scores(given, as_table(*people)) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["mcc", "eodd_race"])
def test_3dbn_keeps_the_last_epoch_that_improved(metric):
    kept = []
    for seed in range(5):
        X, y, S = linked_frames(seed)
        history = list(slow_3dbn(X, y, S, 0.03, 5, pooled=False))
        merits = [
            matthews_corrcoef(y, s >= 0.5) if metric == "mcc" else -fairness_report(y, s, sensitive_features=S)[metric]
            for s in history
        ]
        best = [*(np.diff(merits) > 0), False].index(False)
        model = models.DebiasedBayesianNetwork(learning_rate=0.03, epochs=5, stop_metric=metric)
        assert model.fit(X, y, sensitive_features=S).best_epoch_ == best
        assert model.predict_proba(X, sensitive_features=S)[:, 1] == pytest.approx(history[best])
        kept.append(best)
    assert len(set(kept)) > 1


def slow_n_nb(X, y, group, steps):
    codes, names = X.apply(lambda column: column.str[1].astype(int)).to_numpy(), sorted(set(group))
    odds = np.empty(len(y))
    counts = {name: np.bincount(y[group == name]) + 1.0 for name in names}
    for name in names:
        rows = group == name
        model = CategoricalNB(fit_prior=False, min_categories=codes.max(axis=0) + 1).fit(codes[rows], y[rows])
        odds[rows] = np.divide(*model.predict_proba(codes[rows]).T[::-1])
    for shift in range(steps + 1):
        shifted = odds * np.array([counts[name][1] / counts[name][0] for name in names])[np.searchsorted(names, group)]
        rates = np.array([(shifted[group == name] >= 1).mean() for name in names])
        if np.ptp(rates) <= 0.01 or shift == steps:
            return shifted / (1 + shifted)
        if (shifted >= 1).sum() < y.sum():
            counts[names[rates.argmin()]] += 0.01 * counts[names[rates.argmin()]][0] * np.array([-1, 1])
        else:
            counts[names[rates.argmax()]] += 0.01 * counts[names[rates.argmax()]][1] * np.array([1, -1])


@pytest.mark.parametrize("steps", [0, 300])
def test_n_nb_and_2nb_agree_with_a_scikit_learn_model_per_group(steps):
    X, y, S = linked_frames(2)
    for given, group in [
        ({"kind": "n_nb"}, S["sex"] + S["race"]),
        ({"kind": "n_nb", "attribute": "race"}, S["race"]),
        ({"kind": "two_nb"}, S["sex"]),
        ({"kind": "two_nb", "attribute": "race"}, S["race"] != S["race"].mode()[0]),
    ]:
        expected = slow_n_nb(X, y, group.to_numpy(str), steps)
        assert scores(given | {"max_steps": steps}, as_table(X, y, S)) == pytest.approx(expected)


def test_2nb_reaches_parity(people):
    found = scores({"kind": "two_nb"}, as_table(*people))
    assert fairness_report(people[1], found, sensitive_features=people[2])["sp_gender"] <= 0.01


def test_complement_nb_is_scikit_learns():
    X, y, S = linked_frames(0)
    new = X.mask(np.eye(800, 3, dtype=bool), "unseen")
    encoder = OneHotEncoder(handle_unknown="ignore")
    expected = ComplementNB(alpha=2).fit(encoder.fit_transform(X), y).predict_proba(encoder.transform(new))[:, 1]
    model = fitted({"kind": "complement_nb", "alpha": 2}, as_table(X, y, S))
    assert model.score(as_table(new, y, S)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "oracle"),
    [
        ({"kind": "logistic", "C": 0.3}, LogisticRegression(C=0.3, solver="newton-cholesky", tol=1e-10)),
        ({"kind": "gaussian_nb"}, GaussianNB()),
        ({"kind": "decision_tree", "max_depth": 2}, DecisionTreeClassifier(criterion="entropy", max_depth=2)),
    ],
    ids=["logistic", "gaussian_nb", "decision_tree"],
)
def test_standard_models_are_scikit_learns(given, oracle, people, monkeypatch):
    X, y, S = people
    monkeypatch.setattr(matrix, "_COMPACT_ROWS", 250)
    for use_sensitive, Z in ((False, dummies(X)), (True, dummies(X.join(S)))):
        found = scores(given | {"use_sensitive": use_sensitive}, as_table(X, y, S))
        assert found == pytest.approx(oracle.fit(Z, y).predict_proba(Z)[:, 1], abs=1e-5)


def test_the_compact_matrix_multiplies_as_the_dense_one(people):
    X, y, S = people
    X = X.assign(x2=X["x2"].mask(X["x1"] > 2), many=(X.index % 150).astype(str), last=X["x1"] ** 2)
    columns, random = as_table(X, y, S).features, np.random.default_rng(0)
    design = matrix.Design(columns)
    dense, (compact,) = np.c_[design.matrix(columns), np.ones(600)], design.compact_blocks(columns)
    w, r, group = random.random(compact.width), random.random(600), random.integers(0, 3, 600)
    assert compact.times(w) == pytest.approx(dense @ w)
    assert compact.column_sums(r) == pytest.approx(r @ dense)
    assert np.allclose(compact.gram(r), dense.T * r @ dense)
    assert np.allclose(compact.group_sums(group, 3), np.eye(3)[group].T @ dense)


@pytest.mark.parametrize("bound", [0, 0.02, 0.3, 100])
def test_fair_logistic_finds_the_constrained_minimum(bound, people):
    X, y, S = people
    Z, groups = np.c_[dummies(X), np.ones(600)], pd.get_dummies(S, dtype=float)
    covariances = (groups - groups.mean()).to_numpy().T @ Z / 600

    def loss(w):
        return (np.logaddexp(0, Z @ w).sum() - y @ Z @ w + w[:-1] @ w[:-1] / 2) / 600

    limits = optimize.LinearConstraint(covariances, -bound - 1e-7, bound + 1e-7)
    best = optimize.minimize(loss, np.zeros(Z.shape[1]), constraints=limits, method="SLSQP", tol=1e-12)
    model = models.FairLogisticRegression(max_covariance=bound).fit(X, y, sensitive_features=S)
    assert np.abs(covariances @ model.weights_).max() <= bound + 1e-7
    assert loss(model.weights_.to_numpy()) == pytest.approx(best.fun, abs=1e-5)
    assert log_loss(y, model.predict_proba(X)) <= best.fun + 1e-5


def test_the_constant_and_the_coin_follow_the_training_rate(people):
    X, _, S = people
    table = as_table(X, X.index % 4 > 0, S)
    assert set(scores({"kind": "constant"}, table)) == {0.75}
    first, again, other = (scores({"kind": "coin"}, table, seed) for seed in (0, 0, 1))
    assert stats.binomtest(int(first.sum()), 600, 0.75).pvalue > 1e-3
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "labels"])
def test_every_kind_takes_awkward_rows_and_keeps_its_word_on_seeds(kind, people):
    X, y, S = people
    X = X.assign(x1=X["x1"].mask(X.index % 7 == 0), x2=X["x2"].mask(X.index % 9 == 0, np.inf), empty=np.nan, one=1)
    S = S.assign(race=S["race"].mask(X.index == 0, "alone").mask((y == 0) & (X.index < 20), "no positives"))
    new = as_table(X.assign(grade="unseen", x3=np.nan, x4=-1e308), y, S.assign(race="unseen"))
    for table in (as_table(X, y, S), as_table(X, y, S.assign(gender="f", race="a")), as_table(X[["one"]], y, S)):
        model = fitted({"kind": kind}, table)
        for rows in (table, new)[: 1 + (len(table.features) > 1)]:
            assert (np.abs(model.score(rows) - 0.5) <= 0.5).all()
        assert parsed({"kind": kind}).uses_seed or (scores({"kind": kind}, table, 1) == model.score(table)).all()


def test_sharing_work_between_models_changes_no_score(people):
    table = as_table(*people)
    shared = FitCache(table)
    settings = [{"kind": kind} for kind in reversed(KINDS)] + [
        {"kind": "3dbn", "variant": "pooled"},
        {"kind": "two_nb", "attribute": "race"},
        {"kind": "fair_logistic", "C": 0.1},
        {"kind": "group_threshold", "base": {"kind": "tan"}},
        {"kind": "group_threshold", "tolerance": 0.1, "folds": 3},
    ]
    for given in settings * 2:
        assert (parsed(given).fit(shared, 0).score(table) == scores(given, table)).all()


def test_every_kinds_settings_parse_back_and_have_their_own_identity():
    learners = [parsed({"kind": kind}) for kind in KINDS]
    assert [parsed(json.loads(json.dumps(model_settings(learner)))) for learner in learners] == learners
    assert len({json.dumps(model_identity(learner)) for learner in learners}) == len(KINDS)
    unconstrained = {kind for kind, learner in zip(KINDS, learners, strict=True) if learner.is_unconstrained}
    assert unconstrained >= {"naive_bayes", "tan", "logistic", "gaussian_nb", "complement_nb", "decision_tree"}
    assert not unconstrained & {"3dbn", "fair_bn", "fair_forest", "fair_logistic", "group_threshold", "n_nb", "coin"}


def test_checking_our_kinds_loads_no_slow_library():
    code = """
import sys
from forseti_dist.models.kinds import *
for kind in KINDS:
    learner = parse_learner({"kind": kind}, None)
    learner.check(["sex"]), model_identity(learner)
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not set(loaded) & {"numba", "pandas", "scipy", "sklearn"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *(({"kind": kind, "attribute": "sexx"}, "Did you mean 'sex'") for kind in ("n_nb", "two_nb", "fair_logistic")),
        ({"kind": "3dbn", "stop_metric": "eo_sexx"}, "Did you mean 'eo_sex'"),
        ({"kind": "3dbn", "stop_metric": "positive_rate"}, "unknown metric"),
        ({"kind": "group_threshold", "attribute": "age"}, "unknown sensitive attribute 'age'"),
        ({"kind": "group_threshold", "base": {"kind": "n_nb", "attribute": "age"}}, "base.attribute: unknown"),
        ({"kind": "group_threshold", "base": {"kind": "tan", "bin": 3}}, "base.bin: .*Did you mean 'bins'"),
        ({"kind": "group_threshold", "base": {"kind": "labels"}}, "base: should be a model that learns"),
    ],
)
def test_mistakes_are_found_before_any_fit(given, message):
    with pytest.raises(InputError, match=message):
        parsed(given).check(["sex", "race"])
