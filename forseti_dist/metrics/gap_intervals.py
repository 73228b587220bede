"""Intervals for the metrics between groups, which cover however many groups there are.

A bootstrap does not: the largest of several noisy gaps is too large, and that of a resample more so. Here each contrast
gets its own interval. The end nearer to fairness holds for all contrasts at once, by Bonferroni's rule. The far end
needs no such allowance, since it only has to hold for the contrast that truly is the largest.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import Contrast, Metric, auc_against_rest, divergence
from forseti_dist.metrics.effective import whole_rows
from forseti_dist.metrics.proportions import TAIL, CalibrationErrors, Rates

Ends = tuple[float, float]
_MOST_EXTREMES, _DRAWS = 100, 1000
_TAILS = np.geomspace(5e-7, 0.5, 256)


def gap_interval(metric: Metric, groups: GroupCounts, tail: float) -> Ends:
    """`tail` is the chance that the end nearer to fairness may miss."""
    return _BY_CONTRAST[metric.contrast](groups, metric.rates, tail)


def p_by_interval(metric: Metric, groups: GroupCounts) -> float:
    """That there is no gap: the highest level at which the interval still leaves 0 out."""

    def shows(tail: float) -> bool:
        return gap_interval(metric, groups, tail)[0] > 0

    return min(2 * float(_TAILS[min(bisect_left(_TAILS, True, key=shows), len(_TAILS) - 1)]), 1)


def _from_reference(groups: GroupCounts, rates: tuple[str, ...], tail: float) -> Ends:
    groups = groups.defined(rates)
    others = np.arange(len(groups.rows)) != groups.reference

    def least(tail: float, way: int) -> Floats:
        each: list[Any] = [
            CalibrationErrors.in_groups(groups, tail) if name == "ece" else Rates.in_groups(groups, name, tail)
            for name in rates
        ]
        pairs = [(found.at(others), found.at(groups.reference)) for found in each]
        return (
            np.array([np.maximum(way * a.least_over(b), way * b.least_over(a)) for a, b in pairs]).clip(0).mean(axis=0)
        )

    return least(tail / (others.sum() * len(rates)), 1).max(), least(TAIL, -1).max()


def _pairs(groups: GroupCounts, name: str, tail: float) -> tuple[Rates, Rates]:
    """Each two groups, in both orders. Of very many, those that could be the highest or the lowest."""
    rates = Rates.in_groups(groups, name, tail)
    order = np.argsort(rates, axis=1)
    extremes = np.union1d(order[:, :_MOST_EXTREMES], order[:, -_MOST_EXTREMES:])
    first, second = np.nonzero(~np.eye(len(extremes), dtype=bool))
    return rates.at(extremes[first]), rates.at(extremes[second])


def _per_pair(groups: GroupCounts, tail: float) -> float:
    return tail / (len(groups.rows) * (len(groups.rows) - 1) / 2)


def _range(groups: GroupCounts, rates: tuple[str, ...], tail: float) -> Ends:
    ends = []
    for name in rates:
        defined = groups.defined([name])
        near = Rates.least_over(*_pairs(defined, name, _per_pair(defined, tail / len(rates)))).max()
        ends.append((max(near, 0), -Rates.least_over(*_pairs(defined, name, TAIL)).min()))
    low, high = np.max(ends, axis=0)
    return low, high


def _ratio(groups: GroupCounts, rates: tuple[str, ...], tail: float) -> Ends:
    highest = Rates.most_ratio(*_pairs(groups, rates[0], _per_pair(groups, tail))).min()
    return Rates.least_ratio(*_pairs(groups, rates[0], TAIL)).min(), min(highest, 1)


def _parity(groups: GroupCounts, rates: tuple[str, ...], tail: float) -> Ends:
    """The rates' spread is off by no more than the spread of their errors, which is simulated."""
    if len(groups.rows) == 2:
        low, high = _range(groups, rates, tail)
        return 1 - high, 1 - low
    (accepted, rows), found = groups.effective(rates[0]), groups.positive_rate
    random, overall, size = np.random.default_rng(0), accepted.sum() / rows.sum(), (_DRAWS, len(rows))
    # Around each group's own rate, and around the common one, which is the noisier where small groups look extreme.
    errors = (
        random.beta(accepted + 1, rows - accepted + 1, size) - found,
        random.binomial(tried := whole_rows(rows), overall, size) / tried,
    )
    parity, reach = 1 - 2 * found.std(), 2 * max(np.quantile(each.std(axis=1), 1 - tail) for each in errors)
    return max(parity - reach, 0), min(parity + reach, 1)


def _divergence(groups: GroupCounts, rates: tuple[str, ...], tail: float) -> Ends:
    accepted, rows = groups.effective(rates[0])
    others, edge = np.arange(len(rows)) != groups.reference, TAIL / (rows + 1)

    def corners(tail: float) -> tuple[Floats, Floats]:
        ends = np.clip(Rates.of(accepted, rows, tail)[1:], edge, 1 - edge)
        return ends[:, others], ends[::-1, groups.reference, None]

    (low, high), (high_of_reference, low_of_reference) = near = corners(tail / others.sum())
    are_apart = (low > high_of_reference) | (high < low_of_reference)
    return (divergence(*near).min(axis=0) * are_apart).max(), divergence(*corners(TAIL)).max()


def _auc(groups: GroupCounts, rates: tuple[str, ...], tail: float) -> Ends:
    """An AUC varies no more than a rate over the smaller side's rows does (Birnbaum and Klose 1957)."""
    auc, rows = auc_against_rest(groups), np.minimum(groups.sizes(), groups.others.sizes())
    folded = partial(Rates.of, np.maximum(auc, 1 - auc) * rows, rows)
    return max(folded(tail / (len(rows) if len(rows) > 2 else 1)).low.max(), 0.5), folded(TAIL).high.max()


_BY_CONTRAST: dict[Contrast | None, Callable[[GroupCounts, tuple[str, ...], float], Ends]] = {
    "spread": _parity,
    "reference": _from_reference,
    "range": _range,
    "ratio": _ratio,
    "divergence": _divergence,
    "ranks": _auc,
}
