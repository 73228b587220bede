"""Every metric: its formula and which way is better.

A formula takes `GroupCounts` and drops their group axis, so one call serves any number of models, shuffles
or draws. A rate with no denominator is NaN, and its group is left out of that gap.
"""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import Literal, NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import LABELLED_RATES, PRECISION, GroupCounts, mean_of_defined, rate
from forseti_dist.metrics.effective import divisor
from forseti_dist.metrics.losses import LOSSES

Direction = Literal["higher", "lower"]
# What a difference in rates is set against: nothing, the mean rate, or the decisions' standard deviation.
Scale = Literal["points", "mean", "spread"]


# How a metric sets groups against each other, from which its intervals and tests follow.
Contrast = Literal["reference", "range", "ratio", "spread", "divergence", "ranks"]


class Metric(NamedTuple):
    formula: Callable[[GroupCounts], Floats] | None  # None if counts are not enough
    better: Direction | None
    meaning: str
    rates: tuple[str, ...] = ()  # those that it compares between groups
    contrast: Contrast | None = None
    scale: Scale = "points"
    is_individual: bool = False  # about fairness to single rows
    is_mean_of_groups: bool = False
    needs_scores: bool = False  # decisions alone leave it undefined
    is_own_fairness: bool = False  # a user's function, which the job names for its verdicts
    needs_probabilities: bool = False  # and so do scores on any other scale

    def of(self, groups: GroupCounts) -> Floats:
        assert self.formula
        return self.formula(groups)

    @property
    def is_fairness(self) -> bool:
        return self.is_individual or self.is_own_fairness or bool(self.rates)

    @property
    def compares_decisions(self) -> bool:
        """Between groups, so that verdicts can rest on it."""
        return bool(self.rates) and not self.needs_scores

    @property
    def needs_groups(self) -> bool:
        return self.is_mean_of_groups or bool(self.rates)

    @property
    def uses_labels(self) -> bool:
        return not set(self.rates).isdisjoint((*LABELLED_RATES, PRECISION, *LOSSES))


def _overall(formula: Callable[[GroupCounts], Floats]) -> Callable[[GroupCounts], Floats]:
    return lambda groups: formula(groups.total)[..., 0]


def _auc(rank_sum: Floats, members: Floats, rows: Floats) -> Floats:
    """The Mann-Whitney form: how often a member outranks a non-member."""
    return rate(rank_sum - members * (members + 1) / 2, members * (rows - members))


def _mcc(total: GroupCounts) -> Floats:
    """A constant decision scores 0, which is the limit."""
    tn, fp, fn, tp = total.counts
    spread = np.sqrt(total.positives * total.negatives * divisor(total.accepted * (tn + fn)))
    return rate(tp * tn - fp * fn, spread)


def _parity(groups: GroupCounts) -> Floats:
    rates, count = groups.positive_rate, groups.sums.shape[-1]
    deviations = rates - rates.sum(axis=-1, keepdims=True) / count  # `std` takes three times as long
    return 1 - 2 * np.sqrt((deviations * deviations).sum(axis=-1) / count)


def auc_against_rest(groups: GroupCounts) -> Floats:
    return _auc(*groups.terms("rank"), groups.total.rows)


def _group_auc(groups: GroupCounts) -> Floats:
    return 0.5 + np.abs(auc_against_rest(groups) - 0.5).max(axis=-1)


def _of_reference(groups: GroupCounts, rates: Floats, together: Floats) -> Floats:
    """If it lacks any of the rates `together`, that of the largest group that has them; of equal ones, the last."""
    if (named := groups.named_reference) is not None and not np.isnan(together[..., named].sum()):
        return rates[..., named, None]
    claims = np.where(np.arange(rates.shape[-1]) == named, np.inf, groups.rows)
    chosen = np.where(np.isnan(together), 0, claims)[..., ::-1].argmax(axis=-1, keepdims=True)
    return np.take_along_axis(rates[..., ::-1], chosen, axis=-1)


def divergence(p: Floats, q: Floats) -> Floats:
    """Kullback and Leibler's, of one rate from another."""
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


def _kl(groups: GroupCounts) -> Floats:
    p = (groups.accepted + 0.5) / (groups.rows + 1)
    return divergence(p, p[..., groups.reference, None]).max(axis=-1)


def _largest(gaps: Floats) -> Floats:
    if not np.isnan((largest := gaps.max(axis=-1)).sum()):
        return largest
    return np.where((~np.isnan(gaps)).sum(axis=-1) > 1, np.fmax.reduce(gaps, axis=-1), np.nan)


def gap_from_reference(groups: GroupCounts, *rates: Floats) -> Floats:
    together = reduce(np.add, rates)
    gaps = reduce(np.add, [np.abs(each - _of_reference(groups, each, together)) for each in rates])
    return _largest(gaps) / len(rates)


def _range(rates: Floats) -> Floats:
    return _largest(rates - np.fmin.reduce(rates, axis=-1, keepdims=True))


def _ratio(groups: GroupCounts) -> Floats:
    return rate(groups.positive_rate.min(axis=-1), groups.positive_rate.max(axis=-1))


def _loss(name: str, meaning: str) -> Metric:
    return Metric(_overall(lambda t: t.loss(name)), "lower", meaning, needs_scores=True, needs_probabilities=True)


def _loss_gap(name: str, title: str) -> Metric:
    return _loss(name, f"the same in {title}")._replace(
        formula=lambda t: gap_from_reference(t, t.loss(name)), rates=(name,), contrast="reference"
    )


PERFORMANCE = {
    "accuracy": Metric(_overall(lambda t: t.accuracy), "higher", "share of right decisions"),
    "balanced_accuracy": Metric(
        _overall(lambda t: (t.tpr + 1 - t.fpr) / 2), "higher", "mean of the true positive and true negative rates"
    ),
    "f1": Metric(_overall(lambda t: t.f1), "higher", "harmonic mean of precision and recall"),
    "specificity": Metric(_overall(lambda t: 1 - t.fpr), "higher", "true negative rate"),
    "mcc": Metric(_overall(_mcc), "higher", "Matthews correlation of decisions and labels"),
    "auc": Metric(
        _overall(lambda t: _auc(t.sums[5], t.positives, t.rows)),
        "higher",
        "area under the ROC curve",
        needs_scores=True,
    ),
    "positive_rate": Metric(_overall(lambda t: t.positive_rate), None, "share of favourable decisions"),
    "group_accuracy": Metric(
        lambda t: t.accuracy.mean(axis=-1), "higher", "accuracy, averaged over the groups", is_mean_of_groups=True
    ),
    "group_f1": Metric(
        lambda t: mean_of_defined(t.f1), "higher", "F1, averaged over the groups", is_mean_of_groups=True
    ),
    PRECISION: Metric(_overall(lambda t: t.precision), "higher", "share of favourable decisions that are right"),
    "brier": _loss("brier", "mean squared error of the probabilities"),
    "log_loss": _loss("log_loss", "mean negative logarithm of the true label's probability"),
    "ece": _loss("ece", "expected calibration error, over ten bins of probability"),
}
_SELECTION, _OPPORTUNITY = ("positive_rate",), ("tpr",)
INTERSECTIONAL = {
    "intersectional_parity": Metric(
        _parity, "higher", "parity over the attributes' intersections", _SELECTION, "spread"
    ),
}
PER_ATTRIBUTE = {
    "parity": Metric(
        _parity, "higher", "1 - 2 standard deviations of the groups' positive rates", _SELECTION, "spread"
    ),
    "auc": Metric(
        _group_auc, "lower", "how well the score tells a group from the rest", ("rank",), "ranks", needs_scores=True
    ),
    "kl": Metric(
        _kl,
        "lower",
        "largest divergence of a group's decisions from the reference group's",
        _SELECTION,
        "divergence",
        "spread",
    ),
    "sp": Metric(
        lambda t: gap_from_reference(t, t.positive_rate),
        "lower",
        "largest gap in positive rate from the reference group",
        _SELECTION,
        "reference",
    ),
    "eo": Metric(
        lambda t: gap_from_reference(t, t.tpr), "lower", "the same in true positive rate", _OPPORTUNITY, "reference"
    ),
    "eodd": Metric(
        lambda t: gap_from_reference(t, t.tpr, t.fpr),
        "lower",
        "the same, averaged over true and false positive rate",
        LABELLED_RATES,
        "reference",
    ),
    "sp_range": Metric(
        lambda t: _range(t.positive_rate), "lower", "highest less lowest positive rate", _SELECTION, "range"
    ),
    "sp_ratio": Metric(_ratio, "higher", "lowest over highest positive rate", _SELECTION, "ratio", "mean"),
    "eo_range": Metric(
        lambda t: _range(t.tpr), "lower", "highest less lowest true positive rate", _OPPORTUNITY, "range"
    ),
    "eodd_range": Metric(
        lambda t: np.maximum(_range(t.tpr), _range(t.fpr)),
        "lower",
        "the wider range of true or false positive rates",
        LABELLED_RATES,
        "range",
    ),
    "fpr": Metric(
        lambda t: gap_from_reference(t, t.fpr),
        "lower",
        "largest gap in false positive rate from the reference group",
        ("fpr",),
        "reference",
    ),
    "pp": Metric(
        lambda t: gap_from_reference(t, t.precision),
        "lower",
        "the same in precision: predictive parity",
        (PRECISION,),
        "reference",
    ),
    "brier": _loss_gap("brier", "Brier score"),
    "log_loss": _loss_gap("log_loss", "log loss"),
    "ece": _loss_gap("ece", "calibration error"),
}
# Under its bare name each is the largest over the attributes, so that datasets can be compared.
WORST_ATTRIBUTE = ("sp", "eo", "eodd")

# These need more than scores: the rows' features, or the model itself.
CONSISTENCY, SENSITIVE_SHIFT = "consistency", "sensitive_shift"
INDIVIDUAL = {
    CONSISTENCY: Metric(
        None, "higher", "agreement of each decision with those of the 5 nearest rows", is_individual=True
    ),
    SENSITIVE_SHIFT: Metric(
        None, "lower", "how far a score moves when only the row's group is changed", is_individual=True
    ),
}

FLOOR_PREFIX, LOW_PREFIX, HIGH_PREFIX = "floor_", "low_", "high_"
# With a fixed test file: the repetition's model on the file as it is, and a fit to half of the training rows.
FILE_PREFIX, REFIT_PREFIX = "file_", "refit_"
# On validation rows: a gap without the groups that are too small to judge.
SIZEABLE_PREFIX = "sizeable_"
ROC_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51).round(2)
SIZES = ("test_rows", "test_positives")
# With weights: the favourable labels' share of them, and the rows that each label's rate is worth.
WEIGHTED_SIZES = ("test_base_rate", "test_effective_negatives", "test_effective_positives")
# How fast each loss grows with the share of favourable labels.
SLOPES = {name: f"slope_{name}" for name in LOSSES}
TIMINGS = ("fit_seconds", "predict_seconds", "trial_seconds")


def attribute_metric(family: str, attribute: str) -> str:
    return f"{family}_{attribute.lower()}"


def metric_names(attributes: Iterable[str]) -> list[str]:
    """The metrics that follow from scores, on data with these sensitive attributes."""
    attributes = list(attributes)
    by_attribute = [attribute_metric(family, name) for family in PER_ATTRIBUTE for name in attributes]
    if len(set(by_attribute)) < len(by_attribute):
        raise InputError(f"sensitive attributes need names that give their metrics different names, not {attributes}")
    return [*PERFORMANCE, *INTERSECTIONAL, *by_attribute, *WORST_ATTRIBUTE]


class Between(NamedTuple):
    """A metric between groups, as it applies to one dataset."""

    family: str
    metric: Metric
    attributes: tuple[str | None, ...]  # None stands for the intersections


@cache
def metrics_between(attributes: tuple[str, ...]) -> dict[str, Between]:
    """By name, in the order of `metric_names`."""
    found = {name: Between(name, metric, (None,)) for name, metric in INTERSECTIONAL.items()}
    for family, metric in PER_ATTRIBUTE.items():
        found |= {attribute_metric(family, name): Between(family, metric, (name,)) for name in attributes}
    return found | {name: Between(name, PER_ATTRIBUTE[name], attributes) for name in WORST_ATTRIBUTE if attributes}


@cache
def metrics_of_scores(attributes: tuple[str, ...], only_probabilities: bool = False) -> tuple[str, ...]:
    declared = PERFORMANCE | {name: each.metric for name, each in metrics_between(attributes).items()}
    return tuple(
        name
        for name, each in declared.items()
        if (each.needs_probabilities if only_probabilities else each.needs_scores)
    )
