"""The rule of `group_threshold` against exact answers, and its options."""

import pickle
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pytest
from frontier_confidence import BLIND, Case, people, simulate
from helpers import run_here
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from tables import fitted, parsed

from forseti_dist import InputError
from forseti_dist.data.table import Column, Table
from forseti_dist.execution.trials.pending import PendingTrials
from forseti_dist.job.document import JobDocument
from forseti_dist.job.plan import plan
from forseti_dist.job.schema import Job
from forseti_dist.models import GroupThresholdClassifier
from forseti_dist.models.external.calls import FittedExternal
from forseti_dist.models.learner import FitCache, Unconstrained, Weighted, inputs
from forseti_dist.models.thresholds.learner import GroupThreshold

POINTS, GROUPS = 300, 3
LABELS = {"parity": [[0, 1]], "equal_opportunity": [[1]], "false_positive_rate": [[0]], "equalized_odds": [[0], [1]]}
read_or_not = pytest.mark.parametrize("blind", [{}, BLIND], ids=["read", "not read"])


@dataclass
class Rates:
    use_sensitive: bool
    rates: np.ndarray | None = None

    def cell(self, table):
        point, _, *more = (column.values.astype(int) for column in inputs(table, self.use_sensitive))
        return GROUPS * point + sum(more)

    def score(self, table, threads=1):
        return self.rates[self.cell(table)]


class Oracle(Unconstrained, Weighted):
    """On a whole population, its scores are the true chances."""

    def fit(self, train, seed, threads=1):
        table, model = train.table, Rates(self.use_sensitive)
        positive, whole = (np.bincount(model.cell(table), table.weight * each) for each in (table.label, 1))
        return replace(model, rates=positive / whole.clip(1e-300))


def population(seed):
    """[point, group, label]"""
    random, (skill, area) = np.random.default_rng(seed), np.random.default_rng(seed + 1).normal(size=(2, POINTS, 1))
    lag = np.arange(GROUPS) - 1
    mass = np.exp(lag * (area - skill) * 0.8) * [3, 2, 1]
    chance = 1 / (1 + np.exp(-2 * skill + lag / 2 + random.normal(0, 0.3, mass.shape)))
    joint = (mass / mass.sum(axis=1, keepdims=True))[..., None] * np.stack([1 - chance, chance], axis=2)
    return joint / joint.sum()


def as_rows(joint, copies=1):
    """Copies differ in a column that only the lottery reads."""
    point, group, label, copy = np.indices((*joint.shape, copies)).reshape(4, -1)
    features = Column("point", point.astype(float)), Column("copy", copy.astype(float))
    groups = Column("group", group.astype(np.int32), tuple("abc"))
    return Table(features, (groups,), label.astype(np.uint8), joint.ravel().repeat(copies) * 1e5)


def as_programme(joint, rule):
    """The gain, bounds and limits, and the least values, of a chance of acceptance for all that the rule can tell."""
    told = (lambda each: each.ravel()) if rule.use_sensitive else (lambda each: each.sum(axis=1))
    gain, bounds = told(joint[..., 1] - joint[..., 0]), []
    for labels in LABELS[rule.criterion]:
        mass = joint[..., labels].sum(axis=2)
        rates = [told(mass / mass.sum(axis=0) * own) for own in np.eye(GROUPS)]
        bounds += [(rule.ratio or 1) * high - low for high, low in permutations(rates, 2)]
    limits = [rule.tolerance] * len(bounds)
    if rule.positive_rate:
        mass = told(joint.sum(axis=2))
        share = mass[gain >= 0].sum() if rule.positive_rate == "base" else rule.positive_rate
        bounds, limits = [*bounds, mass, -mass], [*limits, share, -share]
    return gain, np.array(bounds), np.array(limits), ((gain >= 0) & rule.level_up).astype(float)


@pytest.mark.parametrize("reads", [True, False], ids=["read", "not read"])
@pytest.mark.parametrize(
    "settings",
    [
        *({"criterion": criterion, "tolerance": 0.03} for criterion in LABELS),
        {},
        {"criterion": "equalized_odds"},
        {"ratio": 0.8},
        {"tolerance": 0.05, "level_up": True},
        {"tolerance": 0.05, "positive_rate": 0.3},
        {"tolerance": 0.05, "positive_rate": "base", "criterion": "equalized_odds"},
    ],
    ids=str,
)
def test_the_rule_matches_an_exact_linear_programme(settings, reads):
    joint, blind = population(len(str(settings))), {} if reads else {"use_sensitive": False, "group_model": Oracle()}
    rule = GroupThreshold(base=Oracle(use_sensitive=reads), folds=1, **settings, **blind)
    accepted = rule.fit(FitCache(as_rows(joint)), 0).score(as_rows(joint, 50)) >= 0.5
    chance = accepted.reshape(POINTS, GROUPS, -1).mean(axis=2)
    chance = chance.ravel() if reads else chance[:, 0]
    gain, bounds, limits, least = as_programme(joint, rule)
    reached = np.maximum(limits, bounds @ chance)  # lots are drawn, and add noise
    best = -linprog(-gain, bounds, reached, bounds=np.column_stack([least, np.ones(len(least))])).fun
    assert best < gain.clip(0).sum() - 0.002
    assert gain @ chance == pytest.approx(best, abs=0.002)
    assert (bounds @ chance <= limits + 0.012).all()
    assert (chance >= least).all()


def rates_of(model, table):
    group = table.sensitive[0].values
    return np.bincount(group, model.score(table) >= 0.5) / np.bincount(group)


@read_or_not
def test_a_decision_depends_on_no_other_row_nor_on_the_label(blind):
    train, new = (people(2000, (0.5, 0.3, 0.2), seed)[0] for seed in (1, 2))
    model = fitted({"kind": "group_threshold", "criterion": "equalized_odds"} | blind, train)
    expected, rows = model.score(new) >= 0.5, np.arange(2000)[::-7]
    asked = Table(new.features, () if blind else new.sensitive, 1 - new.label)
    assert ((pickle.loads(pickle.dumps(model)).score(asked.take(rows)) >= 0.5) == expected[rows]).all()
    assert [model.score(asked.take(row[None]))[0] >= 0.5 for row in rows] == expected[rows].tolist()


@read_or_not
@pytest.mark.parametrize("criterion", ["parity", "equalized_odds"])
def test_tiny_groups_do_not_move_the_others(criterion, blind):
    train, (new, chance) = people(4000, (0.5, 0.5), 1)[0], people(20_000, (0.5, 0.5), 2)
    group = np.append(2 + np.arange(24) // 3, train.sensitive[0].values[24:]).astype(np.int32)
    strewn = replace(train, sensitive=(Column("group", group, tuple("0123456789")),))
    settings = {"kind": "group_threshold", "criterion": criterion, "tolerance": 0.03} | blind
    without, beside = (fitted(settings, table) for table in (train, strewn))
    assert rates_of(beside, new) == pytest.approx(rates_of(without, new), abs=0.02)
    before, after = (np.where(each.score(new) >= 0.5, chance, 1 - chance).mean() for each in (without, beside))
    assert after > before - 0.005


@pytest.mark.parametrize("more", [{}, {"level_up": True}, {"positive_rate": 0.4}], ids=str)
def test_the_bound_holds_though_the_model_of_groups_sees_nothing(more):
    train, new = (people(rows, (0.5, 0.5), rows)[0] for rows in (4000, 20_000))
    blinded = {"use_sensitive": False, "group_model": {"kind": "logistic", "C": 1e-10}}
    model = fitted({"kind": "group_threshold", "tolerance": 0.1} | blinded | more, train)
    assert np.ptp(rates_of(model, new)) == pytest.approx(0.1, abs=0.025)


def test_error_rates_are_counted_where_the_model_of_groups_is_wrong():
    train, new = (people(rows, (0.5, 0.5), rows)[0] for rows in (6000, 40_000))
    timid = {"use_sensitive": False, "group_model": {"kind": "logistic", "C": 1e-4}}
    model = fitted({"kind": "group_threshold", "criterion": "equal_opportunity"} | timid, train)
    deserving = new.take(np.flatnonzero(new.label))
    assert np.ptp(rates_of(model, deserving)) < 0.04
    assert np.ptp(rates_of(model.base, deserving)) > 0.12


def test_a_crowd_of_equal_rows_is_not_left_to_luck():
    for seed in range(10):
        table = people(2000, (0.5, 0.5), seed)[0]
        skill = Column("skill", np.ceil(table.features[0].values * 2) + 100 * seed)
        coarse, group = replace(table, features=(skill,)), table.sensitive[0].values
        crowd = max(np.unique(skill.values[group == each], return_counts=True)[1].max() for each in (0, 1)) / 1000
        assert np.ptp(rates_of(fitted({"kind": "group_threshold"}, coarse), coarse)) <= crowd / 2 + 0.02


@pytest.mark.parametrize(
    "case",
    [Case(3000, (0.7, 0.3), {"tolerance": 0.12}, weighted=True), Case(2000, (0.5, 0.5), {"ratio": 0.7} | BLIND)],
    ids=["read", "not read"],
)
def test_with_confidence_the_population_seldom_breaks_the_bound(case):
    promised, plain = (simulate(case, confidence, fits, 30_000) for confidence, fits in ((0.95, 30), (None, 10)))
    assert len(promised) == 30
    assert promised[:, 0].sum() <= 3
    assert plain[:, 0].sum() >= 2
    assert promised[:, 1].mean() > plain[:, 1].mean() - 0.06


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerance": 0.01, "confidence": 0.95}, "the data cannot promise"),
        ({"confidence": 0.95}, "confidence: needs a `tolerance`"),
        ({"confidence": 0.95, "tolerance": 0.1, "folds": 1}, "confidence: needs rows that are held out"),
        ({"ratio": 0.8, "tolerance": 0.1}, "give one of them"),
        ({"group_model": {"kind": "logistic"}}, "group_model: has no effect"),
        ({"use_sensitive": False, "base": {"kind": "tan"}}, "base: reads the sensitive"),
        ({"use_sensitive": False, "group_model": {"kind": "fair_tree"}}, "group_model: should be a plain model"),
        ({"positive_rate": 30}, "should be a share"),
        ({"positive_rate": 0.1, "level_up": True}, "raise positive_rate"),
        ({"positive_rate": "base", "level_up": True}, "no rule that only levels up"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fitted({"kind": "group_threshold"} | settings, people(400, (0.5, 0.5), 1)[0])


def test_the_estimator_needs_no_groups_to_predict_and_levels_up_towards_the_favourable_label():
    table = people(1500, (0.5, 0.5), 1)[0]
    X, group = np.column_stack([each.values for each in table.features]), table.sensitive[0].values
    y, base = np.where(table.label, "approved", "denied"), LogisticRegression()
    options = {"use_sensitive": False, "group_model": base, "level_up": True, "positive": "approved", "folds": 2}
    accepted = GroupThresholdClassifier(base, **options).fit(X, y, sensitive_features=group).predict(X) == "approved"
    assert accepted[base.fit(X, y).predict_proba(X)[:, 0] > 0.51].all()
    assert abs(accepted[group == 0].mean() - accepted[group == 1].mean()) < 0.03


@pytest.mark.parametrize("more", [{}, {"without": "x1"}], ids=str)
def test_a_sweep_fits_and_asks_its_base_as_often_as_one_setting(job, more, tmp_path, monkeypatch):
    calls, of, score = [], FittedExternal.of, FittedExternal.score
    monkeypatch.setattr(FittedExternal, "of", lambda *given, **named: calls.append("fit") or of(*given, **named))
    monkeypatch.setattr(FittedExternal, "score", lambda *given: calls.append("score") or score(*given))
    one = {"kind": "group_threshold", "base": {"kind": "sklearn.naive_bayes.GaussianNB"}, "folds": 2} | more
    sweep = one | {"tolerance": [0, 0.05, 0.1], "criterion": ["parity", "equalized_odds"]}
    job |= {"hypotheses": [], "repetitions": 1}
    alone = run_here(job | {"models": {"fair": one}}, tmp_path / "one").results.query("model == 'fair'")
    expected, calls[:] = calls.copy(), []
    together = run_here(job | {"models": {"fair": sweep}}, tmp_path / "all").results.query("model == 'fair'")
    assert calls == expected
    assert calls.count("fit") == 3
    assert together["auc"].iloc[0] == alone["auc"].item()


@pytest.mark.parametrize(("repetitions", "workers"), [(1, 4), (3, 2), (5, 16)])
def test_the_scheduler_keeps_together_the_settings_that_share_fits(job, repetitions, workers):
    bases = [{"kind": "logistic"}, {"kind": "tan"}]
    for base in bases:
        job["models"][base["kind"]] = {"kind": "group_threshold", "base": base, "tolerance": [0, 0.01, 0.02, 0.05]}
    (data,) = plan(JobDocument.read(job, {"repetitions": repetitions}).validate(Job))[1]
    groups = PendingTrials([data], repetitions, {}).round(workers).groups
    assert sorted(key for group in groups for key in group.keys) == sorted(data.trials)
    assert len(groups) > 2
    for base in map(parsed, bases):
        keys = {key for key, trial in data.trials.items() if getattr(trial.learner, "base", None) == base}
        assert [len(keys.intersection(group.keys)) for group in groups if keys.intersection(group.keys)] == [4]


def test_shared_predictions_go_with_their_table():
    model, new = fitted({"kind": "group_threshold"}, people(200, (0.5, 0.5), 1)[0]), people(50, (0.5, 0.5), 2)[0]
    model.score(new)
    assert len(model.scores._kept) == 1
    del new
    assert not model.scores._kept
