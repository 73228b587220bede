"""The gap between groups without its sampling noise (after Lum, Zhang and Bower 2022).

It is the root of the mean squared difference between two groups' rates, less what sampling adds to that square. The
square is unbiased, so it is what trials store and tests average. It is negative about half the time for a fair model.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Bytes, Floats, Integers
from forseti_dist.metrics.counts import LABELLED_RATES, GroupCounts, mean_of_defined, rate
from forseti_dist.metrics.definitions import Between, Scale
from forseti_dist.metrics.measure import Grouping

SQUARED_GAP, MEAN_RATE, FREEDOM, GRAIN = GAP_PREFIXES = "squared_gap_", "mean_rate_", "gap_freedom_", "gap_grain_"
# A group of this many rows has half the weight of a very large one.
HALF_WEIGHT_ROWS = 300
_HIDDEN = 2  # over n²: two standard errors then span the exact bound of 3 / n for n rows that all agree
COUNTED_RATES = ("positive_rate", *LABELLED_RATES)
_RATES = (*COUNTED_RATES, "rank")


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
    """Ranks rest on the same rows as positive rates."""
    return GRAIN + _subject("positive_rate" if name == "rank" else name, attribute)


def gap_columns(attributes: Sequence[str]) -> list[str]:
    by_rate = (
        column(name, attribute)
        for column in (squared_gap_column, grain_column)
        for attribute, names in _views(attributes)
        for name in names
    )
    return [*dict.fromkeys(by_rate), *map(mean_rate_column, attributes), *map(freedom_column, (None, *attributes))]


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
    mean = total / np.maximum(rows, 1)
    scatter = (total if total_of_squares is None else total_of_squares) - total * mean
    return _over_pairs(mean, scatter / np.maximum(rows * (rows - 1), 1), _weights(rows))


def counted_gaps(joint: GroupCounts, grouping: Grouping, squared: GroupCounts | None = None) -> dict[str, Floats]:
    """The `gap_columns` of independent rows. Ranks and fractions of decisions need their squares counted."""
    found: dict[str, Floats] = {}
    for attribute, names in _views(grouping.attributes):
        groups, squares = (grouping.view(each, attribute) for each in (joint, squared or joint))
        totals, rows = (np.array(each) for each in zip(*map(groups.terms, names), strict=True))
        gaps, means = squared_gap(totals, rows, np.array([squares.terms(name)[0] for name in names]))
        if "rank" in names:
            gaps[-1] /= joint.total.rows[..., 0] ** 2
        found |= _named(attribute, names, gaps, means, *_shape(rows))
    return found


class ClusteredGaps:
    """For rows that come in units, such as copies or one person's visits, and so are noisier than their number says."""

    def __init__(self, label: Bytes, group: Integers, grouping: Grouping, unit: Integers) -> None:
        self._masks = {"tpr": label == 1, "fpr": label == 0}
        self._views = []
        for position, (attribute, names) in enumerate(_views(grouping.attributes), -1):
            level = group if attribute is None else grouping.levels[group, position]
            size = int(level.max()) + 1
            pairs, pair = np.unique(unit * size + level, return_inverse=True)
            self._views.append((attribute, names, pair, np.unique(pairs // size, return_inverse=True)[1], pairs % size))

    def of(self, accepted: NDArray, ranks: Floats) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        for attribute, names, pair, unit, group in self._views:
            gaps = []
            for name in names:
                counted = self._masks.get(name, np.ones(len(pair)))
                values = (ranks / len(ranks) if name == "rank" else accepted) * counted
                gaps.append(_clustered(np.bincount(pair, values), np.bincount(pair, counted), unit, group))
            found |= _named(attribute, names, *np.transpose(gaps))
        return found


def _clustered(totals: NDArray, rows: NDArray, unit: Integers, group: Integers) -> tuple[Floats, ...]:
    """From the sums of each unit's rows in each group, with cluster-robust variances (Liang and Zeger 1986)."""
    size = np.maximum(np.bincount(group, rows), 1)
    mean, units = np.bincount(group, totals) / size, size**2 / np.maximum(np.bincount(group, rows**2), 1)
    weights = _weights(units)
    error = (totals - rows * mean[group]) * (np.sqrt(units / np.where(units > 1, units - 1, 1)) / size)[group]
    weighted = weights[group] * error
    covariance = np.square(np.bincount(unit, weighted)).sum() - np.square(weighted).sum()
    return *_over_pairs(mean, np.bincount(group, error**2), weights, covariance), *_shape(units)


def _weights(rows: Floats) -> Floats:
    """One row tells nothing of its own noise."""
    return np.where(rows > 1, rows / (rows + HALF_WEIGHT_ROWS), 0)


def _shape(rows: Floats) -> tuple[Floats, Floats]:
    """What a test of the square needs to know of the groups' sizes.

    Its degrees of freedom are one less than the groups if they are even, and more if some are tiny. For a quadratic
    form M in rates with variances V, they set its variance without a gap, tr((MV)²), against how fast that grows with
    a gap in no particular direction, tr(MVM) / tr(M). Its grain is the square of a gap that its rows could hide by all
    agreeing, as a few rows often do.
    """
    weights, variance = _weights(rows), 1 / np.maximum(rows, 1)
    paired, squares = weights * (weights.sum(axis=-1, keepdims=True) - weights), weights**2
    floor = ((paired**2 - squares**2) * variance**2).sum(axis=-1) + (squares * variance).sum(axis=-1) ** 2
    growth = (variance * (paired**2 + squares * (squares.sum(axis=-1, keepdims=True) - squares))).sum(axis=-1)
    whole, grain = paired.sum(axis=-1) ** 2, 4 * (paired**2 / np.maximum(rows * (rows - 1), 1)).sum(axis=-1)
    return rate(floor * whole, growth**2), rate(_HIDDEN * grain, whole)


def _over_pairs(mean: Floats, variance: NDArray, weights: Floats, covariance: float = 0.0) -> tuple[Floats, Floats]:
    """Means over all pairs of groups, each weighing the product of its two weights, in linear time."""
    whole = weights.sum(axis=-1, keepdims=True)
    paired = weights * (whole - weights)
    deviation = mean - rate((weights * mean).sum(axis=-1, keepdims=True), whole)
    square = (whole * weights * deviation**2 - paired * variance).sum(axis=-1) + covariance
    return rate(2 * square, paired.sum(axis=-1)), rate((paired * mean).sum(axis=-1), paired.sum(axis=-1))


def _views(attributes: Sequence[str]) -> Iterator[tuple[str | None, Sequence[str]]]:
    yield None, _RATES[:1]
    yield from ((attribute, _RATES) for attribute in attributes)


def _named(attribute: str | None, names: Sequence[str], *figures: Floats) -> dict[str, Floats]:
    squares, means, freedoms, grains = figures
    found = {squared_gap_column(name, attribute): square for name, square in zip(names, squares, strict=True)}
    found |= {grain_column(name, attribute): grain for name, grain in zip(names[:3], grains, strict=False)}
    found[freedom_column(attribute)] = freedoms[0]
    return found if attribute is None else found | {mean_rate_column(attribute): means[0]}
