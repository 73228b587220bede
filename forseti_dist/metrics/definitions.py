"""Every metric: its formula and which way is better.

A formula takes a `Tally` and drops its group axis, so one call serves any number of models, shuffles
or draws. A rate with no denominator is NaN, and its group is left out of that gap.
"""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import Literal, NamedTuple

import numpy as np

from forseti_dist.data.table import Floats
from forseti_dist.errors import InputError
from forseti_dist.metrics.tally import Tally, rate

Direction = Literal["higher", "lower"]


class Metric(NamedTuple):
    formula: Callable[[Tally], Floats]
    better: Direction | None
    meaning: str


def _overall(formula: Callable[[Tally], Floats]) -> Callable[[Tally], Floats]:
    return lambda groups: formula(groups.total)[..., 0]


def _auc(rank_sum: Floats, members: Floats, rows: Floats) -> Floats:
    """The Mann-Whitney form: how often a member outranks a non-member."""
    return rate(rank_sum - members * (members + 1) / 2, members * (rows - members))


def _mcc(total: Tally) -> Floats:
    """A constant decision scores 0, which is the limit."""
    tn, fp, fn, tp = total.counts
    spread = np.sqrt(total.positives * total.negatives * np.maximum(total.accepted * (tn + fn), 1))
    return rate(tp * tn - fp * fn, spread)


def _mean_of_defined(values: Floats) -> Floats:
    return rate(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def _parity(groups: Tally) -> Floats:
    return 1 - 2 * groups.positive_rate.std(axis=-1)


def _group_auc(groups: Tally) -> Floats:
    return 0.5 + np.abs(_auc(groups.sums[4] + groups.sums[5], groups.rows, groups.total.rows) - 0.5).max(axis=-1)


def _of_commonest(groups: Tally, rates: Floats, defined: np.ndarray) -> Floats:
    """The rate of the largest group that has one; of equally large groups, the last."""
    if defined.all():
        return rates[..., groups.commonest, None]
    commonest = np.where(defined, groups.rows, 0)[..., ::-1].argmax(axis=-1, keepdims=True)
    return np.take_along_axis(rates[..., ::-1], commonest, axis=-1)


def _kl(groups: Tally) -> Floats:
    p = (groups.accepted + 0.5) / (groups.rows + 1)
    q = _of_commonest(groups, p, p > 0)
    return (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).max(axis=-1)


def _largest(gaps: Floats) -> Floats:
    if not (undefined := np.isnan(gaps)).any():
        return gaps.max(axis=-1)
    return np.where((~undefined).sum(axis=-1) > 1, np.fmax.reduce(gaps, axis=-1), np.nan)


def _gap(groups: Tally, *rates: Floats) -> Floats:
    defined = ~np.isnan(reduce(np.add, rates))
    return _largest(
        reduce(np.add, (np.abs(each - _of_commonest(groups, each, defined)) for each in rates)) / len(rates)
    )


def _range(rates: Floats) -> Floats:
    return _largest(rates - np.fmin.reduce(rates, axis=-1, keepdims=True))


def _ratio(groups: Tally) -> Floats:
    return rate(groups.positive_rate.min(axis=-1), groups.positive_rate.max(axis=-1))


PERFORMANCE = {
    "accuracy": Metric(_overall(lambda t: t.accuracy), "higher", "share of right decisions"),
    "balanced_accuracy": Metric(
        _overall(lambda t: (t.tpr + 1 - t.fpr) / 2), "higher", "mean of the true positive and true negative rates"
    ),
    "f1": Metric(_overall(lambda t: t.f1), "higher", "harmonic mean of precision and recall"),
    "specificity": Metric(_overall(lambda t: 1 - t.fpr), "higher", "true negative rate"),
    "mcc": Metric(_overall(_mcc), "higher", "Matthews correlation of decisions and labels"),
    "auc": Metric(_overall(lambda t: _auc(t.sums[5], t.positives, t.rows)), "higher", "area under the ROC curve"),
    "positive_rate": Metric(_overall(lambda t: t.positive_rate), None, "share of favourable decisions"),
    "group_accuracy": Metric(lambda t: t.accuracy.mean(axis=-1), "higher", "accuracy, averaged over the groups"),
    "group_f1": Metric(lambda t: _mean_of_defined(t.f1), "higher", "F1, averaged over the groups"),
}
INTERSECTIONAL = {
    "intersectional_parity": Metric(_parity, "higher", "parity over the attributes' intersections"),
}
PER_ATTRIBUTE = {
    "parity": Metric(_parity, "higher", "1 - 2 standard deviations of the groups' positive rates"),
    "auc": Metric(_group_auc, "lower", "how well the score tells a group from the rest"),
    "kl": Metric(_kl, "lower", "largest divergence of a group's decisions from the commonest group's"),
    "sp": Metric(lambda t: _gap(t, t.positive_rate), "lower", "largest gap in positive rate from the commonest group"),
    "eo": Metric(lambda t: _gap(t, t.tpr), "lower", "the same in true positive rate"),
    "eodd": Metric(lambda t: _gap(t, t.tpr, t.fpr), "lower", "the same, averaged over true and false positive rate"),
    "sp_range": Metric(lambda t: _range(t.positive_rate), "lower", "highest less lowest positive rate"),
    "sp_ratio": Metric(_ratio, "higher", "lowest over highest positive rate"),
    "eo_range": Metric(lambda t: _range(t.tpr), "lower", "highest less lowest true positive rate"),
    "eodd_range": Metric(
        lambda t: np.fmax(_range(t.tpr), _range(t.fpr)), "lower", "the wider range of true or false positive rates"
    ),
}
# Under its bare name each is the largest over the attributes, so that datasets can be compared.
WORST_ATTRIBUTE = ("sp", "eo", "eodd")

# These need more than scores: the rows' features, or the model itself.
CONSISTENCY, SENSITIVE_SHIFT = "consistency", "sensitive_shift"
INDIVIDUAL: dict[str, tuple[Direction, str]] = {
    CONSISTENCY: ("higher", "agreement of each decision with those of the 5 nearest rows"),
    SENSITIVE_SHIFT: ("lower", "how far a score moves when only the row's group is changed"),
}

FLOOR_PREFIX, LOW_PREFIX, HIGH_PREFIX = "floor_", "low_", "high_"
ROC_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51).round(2)
SIZES = ("test_rows", "test_positives")
TIMING_SUFFIX = "_seconds"
TIMINGS = ("fit_seconds", "predict_seconds", "trial_seconds")


def attribute_metric(family: str, attribute: str) -> str:
    return f"{family}_{attribute.lower()}"


def metric_names(attributes: Iterable[str]) -> list[str]:
    """The metrics that follow from scores, on data with these sensitive attributes."""
    attributes = list(attributes)
    by_attribute = [attribute_metric(family, name) for family in PER_ATTRIBUTE for name in attributes]
    if len(set(by_attribute)) < len(by_attribute):
        raise InputError(f"sensitive attributes need names that differ in lower case, not {attributes}")
    if misread := [name for name in attributes if name.lower().startswith("ratio_")]:
        raise InputError(f"rename the sensitive attribute {misread[0]!r}: its metrics would be read as sp_ratio")
    return [*PERFORMANCE, *INTERSECTIONAL, *by_attribute, *WORST_ATTRIBUTE]


def fairness_metric(name: str) -> Metric | None:
    """The metric between groups that has this name, if any."""
    families = [family for family in PER_ATTRIBUTE if name.startswith(f"{family}_") or name == family]
    if name in PERFORMANCE or not families:
        return INTERSECTIONAL.get(name)
    return PER_ATTRIBUTE[max(families, key=len)]


def is_fairness(name: str) -> bool:
    return name in INDIVIDUAL or fairness_metric(name) is not None


@cache
def direction_of(name: str) -> Direction | None:
    """Which way is better, if that is known."""
    if metric := PERFORMANCE.get(name) or fairness_metric(name):
        return metric.better
    if name in INDIVIDUAL:
        return INDIVIDUAL[name][0]
    return "lower" if name.endswith(TIMING_SUFFIX) else None
