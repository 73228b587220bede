"""The gap between groups without its sampling noise (after Lum, Zhang and Bower 2022).

It is the root of the mean squared difference between two groups' rates, less what sampling adds to that square. The
square is unbiased, so it is what trials store and tests average. It is negative about half the time for a fair model.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import LABELLED_RATES, PRECISION, GroupCounts, mean_of_defined, rate
from forseti_dist.metrics.definitions import Between, Scale
from forseti_dist.metrics.effective import divisor, effective_size
from forseti_dist.metrics.losses import BINS, LOSSES, in_order
from forseti_dist.metrics.measure import Grouping

SQUARED_GAP, MEAN_RATE, FREEDOM, GRAIN = GAP_PREFIXES = "squared_gap_", "mean_rate_", "gap_freedom_", "gap_grain_"
# A group of this many rows has half the weight of a very large one.
HALF_WEIGHT_ROWS = 300
_HIDDEN = 2  # over n²: two standard errors then span the exact bound of 3 / n for n rows that all agree
COUNTED_RATES = ("positive_rate", *LABELLED_RATES)
_RATES = (*COUNTED_RATES, PRECISION, "rank", *LOSSES)
# Between everyone's probabilities and outcomes: the squared calibration error without its noise.
SQUARED_MISCALIBRATION = SQUARED_GAP + "calibration"


@cache
def squared_gap_column(name: str, attribute: str | None) -> str:
    return SQUARED_GAP + _subject(name, attribute)


def _subject(name: str, attribute: str | None) -> str:
    return "intersections" if attribute is None else f"{name}_{attribute.lower()}"


def mean_rate_column(attribute: str | None) -> str:
    return MEAN_RATE + (attribute or "").lower()


def freedom_column(attribute: str | None) -> str:
    return FREEDOM + (attribute or "intersections").lower()


@cache
def grain_column(name: str, attribute: str | None) -> str:
    """Ranks and losses rest on the same rows as positive rates."""
    return GRAIN + _subject("positive_rate" if name in ("rank", *LOSSES) else name, attribute)


def gap_columns(attributes: Sequence[str]) -> list[str]:
    by_rate = (
        column(name, attribute)
        for column in (squared_gap_column, grain_column)
        for attribute, names in views(attributes)
        for name in names
    )
    others = (*map(mean_rate_column, attributes), *map(freedom_column, (None, *attributes)), SQUARED_MISCALIBRATION)
    return [*dict.fromkeys(by_rate), *others]


class Gap(NamedTuple):
    """The stored columns behind one metric's gap."""

    squares: tuple[str, ...]
    mean_rate: tuple[str, ...]  # one, or none for a gap in points
    freedoms: tuple[str, ...]
    grains: tuple[str, ...]
    scale: Scale

    @classmethod
    def of(cls, between: Between) -> Gap:
        _, metric, attributes = between
        squares, grains = (
            tuple(column(name, attribute) for attribute in attributes for name in metric.rates)
            for column in (squared_gap_column, grain_column)
        )
        mean_rate = () if metric.scale == "points" else (mean_rate_column(attributes[0]),)
        return cls(squares, mean_rate, tuple(map(freedom_column, attributes)), grains, metric.scale)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.squares + self.mean_rate + self.freedoms + self.grains

    def terms(self, columns: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """The square in points, over all rates and attributes that have one, and the mean rate."""
        square = mean_of_defined(np.stack([columns[name] for name in self.squares], axis=-1))
        return square, columns[self.mean_rate[0]] if self.mean_rate else np.zeros_like(square)

    def scaled(self, square: Floats, mean_rate: Floats) -> Floats:
        if self.scale == "points":
            return square
        return rate(square, mean_rate * (mean_rate if self.scale == "mean" else 1 - mean_rate))


def root(square: Floats) -> Floats:
    return np.sqrt(np.maximum(square, 0))


def squared_gap(total: Floats, rows: Floats, total_of_squares: Floats | None = None) -> tuple[Floats, Floats]:
    """The square and the mean rate, from each group's sum over independent rows, on the last axis.

    Rows count 0 or 1, unless the sum of their squares is given.
    """
    return over_pairs(*_moments(total, rows, total if total_of_squares is None else total_of_squares), weights_of(rows))


def precision_gap(counts: Floats, squares: Floats, sizes: Floats) -> Floats:
    """The square, from [(fp, tp), ..., group] and the same sums of squared weights and decisions."""
    total, rows, total_of_squares = _as_rows(counts[1], counts.sum(axis=0), squares[1], squares[1], squares.sum(axis=0))
    return over_pairs(*_moments(total, rows, total_of_squares), weights_of(sizes) * (rows > 1))[0]


def counted_gaps(joint: GroupCounts, grouping: Grouping, squared: GroupCounts | None = None) -> dict[str, Floats]:
    """The `gap_columns` of independent rows. Ranks and fractions of decisions need their squares counted.

    With weights these are close, for the tricks. Trials go by `ClusteredGaps` then.
    """
    found: dict[str, Floats] = {}
    for attribute, names in views(grouping.attributes):
        groups = grouping.view(joint if attribute else GroupCounts(joint.sums, squares=joint.squares), attribute)
        squares = groups if squared is None else grouping.view(squared, attribute)
        counted = [name for name in names if name not in LOSSES]
        sums = np.array([_sums(groups, squares, name) for name in counted]).swapaxes(0, 1)
        if groups.losses is not None:
            sums = np.concatenate([sums, groups.losses[[1, 0, 2]]], axis=1)
        totals, rows, totals_of_squares = sums
        weights = weights_of(rows)
        if attribute:  # the same for every model, however many rows it accepts
            weights[counted.index(PRECISION)] = weights[0] * (rows[counted.index(PRECISION)] > 1)
        gaps, means = over_pairs(*_moments(totals, rows, totals_of_squares), weights)
        if attribute:
            gaps[counted.index("rank")] /= joint.total.rows[..., 0] ** 2
        if groups.losses is not None:
            gaps[-BINS] = over_bins(gaps[-BINS:], weights[-BINS:])
        found |= named(attribute, names, gaps, means, *shape(rows[:4], weights[:4]))
    if (losses := joint.total.losses) is not None:
        rows, totals, totals_of_squares = losses[:3, -BINS:, ..., 0]
        found[SQUARED_MISCALIBRATION] = miscalibration(*_moments(totals, rows, totals_of_squares), rows * (rows > 1))
    return found


def over_bins(gaps: Floats, weights: Floats) -> Floats:
    """Calibration errors are compared bin by bin and with their signs, since noise adds to a small group's sizes."""
    paired = weights.sum(axis=-1) ** 2 - (weights**2).sum(axis=-1)
    return rate(in_order(np.where(paired > 0, gaps, 0) * paired), in_order(paired))


def miscalibration(mean: Floats, variance: Floats, rows: Floats) -> Floats:
    """The square, from [bin, ...] (Kumar, Liang and Ma 2019)."""
    return rate(in_order((mean**2 - variance) * rows), in_order(rows))


def _sums(groups: GroupCounts, squares: GroupCounts, name: str) -> tuple[Floats, Floats, Floats]:
    """A rate's total, rows and total of squares. In a precision, a fraction of a decision is a weight."""
    (total, rows), (of_squares, of_rows) = groups.terms(name), squares.terms(name)
    if name == PRECISION and not np.array_equal(rows, of_rows):
        return _as_rows(total, rows, of_squares, of_squares, of_rows)
    if groups.squares is None or name in ("rank", PRECISION):
        return total, rows, of_squares
    return _as_rows(total, rows, of_squares, *GroupCounts(groups.squares).terms(name))


def _as_rows(
    total: Floats, whole: Floats, squares: Floats, crossed: Floats, squared_weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Those of unweighted rows that have the same mean and variance, from the sums of wx, w, w²x², w²x and w²."""
    mean, rows = total / divisor(whole), effective_size(whole, squared_weights)
    scatter = (squares - 2 * mean * crossed + mean**2 * squared_weights) * (rows / divisor(whole)) ** 2
    return mean * rows, rows, scatter + mean**2 * rows


def _moments(total: Floats, rows: Floats, total_of_squares: Floats) -> tuple[Floats, Floats]:
    """The mean, and its variance."""
    mean = total / np.maximum(rows, 1)
    return mean, (total_of_squares - total * mean) / divisor(rows * (rows - 1))


def weights_of(rows: Floats) -> Floats:
    """One row tells nothing of its own noise."""
    return np.where(rows > 1, rows / (rows + HALF_WEIGHT_ROWS), 0)


def shape(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """What a test of the square needs to know of the groups' sizes.

    Its degrees of freedom are one less than the groups if they are even, and more if some are tiny. For a quadratic
    form M in rates with variances V, they set its variance without a gap, tr((MV)²), against how fast that grows with
    a gap in no particular direction, tr(MVM) / tr(M). Its grain is the square of a gap that its rows could hide by all
    agreeing, as a few rows often do.
    """
    variance = 1 / np.maximum(rows, 1)
    paired, squares = weights * (weights.sum(axis=-1, keepdims=True) - weights), weights**2
    floor = ((paired**2 - squares**2) * variance**2).sum(axis=-1) + (squares * variance).sum(axis=-1) ** 2
    growth = (variance * (paired**2 + squares * (squares.sum(axis=-1, keepdims=True) - squares))).sum(axis=-1)
    whole, grain = paired.sum(axis=-1) ** 2, 4 * (paired**2 / np.maximum(rows * (rows - 1), 1)).sum(axis=-1)
    return rate(floor * whole, growth**2), rate(_HIDDEN * grain, whole)


def over_pairs(
    mean: Floats, variance: NDArray, weights: Floats, covariance: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Means over all pairs of groups, each weighing the product of its two weights, in linear time."""
    whole = weights.sum(axis=-1, keepdims=True)
    paired = weights * (whole - weights)
    deviation = mean - rate((weights * mean).sum(axis=-1, keepdims=True), whole)
    square = (whole * weights * deviation**2 - paired * variance).sum(axis=-1) + covariance
    pairs = paired.sum(axis=-1)
    return rate(2 * square, pairs), rate((paired * mean).sum(axis=-1), pairs)


def views(attributes: Sequence[str]) -> Iterator[tuple[str | None, Sequence[str]]]:
    yield None, _RATES[:1]
    yield from ((attribute, _RATES) for attribute in attributes)


def named(attribute: str | None, names: Sequence[str], *figures: Floats) -> dict[str, Floats]:
    squares, means, freedoms, grains = figures
    found = {squared_gap_column(name, attribute): square for name, square in zip(names, squares, strict=False)}
    found |= {grain_column(name, attribute): grain for name, grain in zip(names[:4], grains, strict=False)}
    found[freedom_column(attribute)] = freedoms[0]
    return found if attribute is None else found | {mean_rate_column(attribute): means[0]}
