"""Every metric: its formula and which way is better.

A formula takes tallies whose last axis is the group, so one call serves any number of shuffles.
A rate with no denominator is NaN.
"""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import numpy as np

from forseti_dist.data.table import Floats
from forseti_dist.errors import InputError

Direction = Literal["higher", "lower"]


class Outcomes(NamedTuple):
    tn: float
    fp: float
    fn: float
    tp: float
    positives_rank_sum: float


class Groups(NamedTuple):
    """Tallies of groups that each have a row."""

    rows: Floats  # [group]
    accepted: Floats  # [shuffle, group]
    rank_sum: Floats  # [shuffle, group]


class Metric(NamedTuple):
    formula: Callable
    better: Direction | None
    meaning: str


def _rate(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _auc(rank_sum: Floats | float, members: Floats | float, rows: float) -> Floats | float:
    """The Mann-Whitney form: how often a member outranks a non-member."""
    return (rank_sum - members * (members + 1) / 2) / (members * (rows - members))


def _label_auc(o: Outcomes) -> Floats | float:
    positives, negatives = o.tp + o.fn, o.tn + o.fp
    return _auc(o.positives_rank_sum, positives, positives + negatives) if positives and negatives else np.nan


def _parity(groups: Groups) -> Floats:
    return 1 - 2 * (groups.accepted / groups.rows).std(axis=-1)


def _group_auc(groups: Groups) -> Floats:
    return 0.5 + np.abs(_auc(groups.rank_sum, groups.rows, groups.rows.sum()) - 0.5).max(axis=-1)


def _kl(groups: Groups) -> Floats:
    p = (groups.accepted + 0.5) / (groups.rows + 1)
    commonest = np.flatnonzero(groups.rows == groups.rows.max())[-1]
    q = p[..., commonest, None]
    return (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).max(axis=-1)


PERFORMANCE = {
    "accuracy": Metric(lambda o: _rate(o.tp + o.tn, sum(o[:4])), "higher", "share of right decisions"),
    "balanced_accuracy": Metric(
        lambda o: (_rate(o.tp, o.tp + o.fn) + _rate(o.tn, o.tn + o.fp)) / 2,
        "higher",
        "mean of the true positive and true negative rates",
    ),
    "f1": Metric(lambda o: _rate(2 * o.tp, 2 * o.tp + o.fp + o.fn), "higher", "harmonic mean of precision and recall"),
    "specificity": Metric(lambda o: _rate(o.tn, o.tn + o.fp), "higher", "true negative rate"),
    "auc": Metric(_label_auc, "higher", "area under the ROC curve"),
    "positive_rate": Metric(lambda o: _rate(o.tp + o.fp, sum(o[:4])), None, "share of favourable decisions"),
}
INTERSECTIONAL = {
    "intersectional_parity": Metric(_parity, "higher", "parity over the attributes' intersections"),
}
PER_ATTRIBUTE = {
    "parity": Metric(_parity, "higher", "1 - 2 standard deviations of the groups' positive rates"),
    "auc": Metric(_group_auc, "lower", "how well the score tells a group from the rest"),
    "kl": Metric(_kl, "lower", "largest divergence of a group's decisions from the commonest group's"),
}

FLOOR_PREFIX = "floor_"
TIMING_SUFFIX = "_seconds"
TIMINGS = ("fit_seconds", "predict_seconds", "trial_seconds")


def attribute_metric(family: str, attribute: str) -> str:
    return f"{family}_{attribute.lower()}"


def metric_names(attributes: Iterable[str]) -> list[str]:
    """The metrics of data with these sensitive attributes."""
    attributes = list(attributes)
    if len({attribute.lower() for attribute in attributes}) < len(attributes):
        raise InputError(f"sensitive attributes need names that differ in lower case, not {attributes}")
    by_attribute = [attribute_metric(family, name) for family in PER_ATTRIBUTE for name in attributes]
    return [*PERFORMANCE, *INTERSECTIONAL, *by_attribute]


def fairness_metric(name: str) -> Metric | None:
    family, _, attribute = name.partition("_")
    return INTERSECTIONAL.get(name) or (PER_ATTRIBUTE.get(family) if attribute else None)


def direction_of(name: str) -> Direction | None:
    """Which way is better, if that is known."""
    if metric := PERFORMANCE.get(name) or fairness_metric(name):
        return metric.better
    return "lower" if name.endswith(TIMING_SUFFIX) else None
