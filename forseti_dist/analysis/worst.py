"""Most metrics between groups take the worst contrast, while the gap is a mean over all pairs.

So a model could have the smaller gap and yet the worse metric, by serving one group badly. Here the contrasts are
tested one by one, on rates that are pooled over the repetitions. Noise does not decide: a contrast counts against a
model once it shows beyond doubt, whatever the group's size.
"""

from functools import cache
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from forseti_dist.analysis.paired import linearised
from forseti_dist.analysis.pooled import Pooled, PooledGroups
from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.counts import rate
from forseti_dist.metrics.definitions import FLOOR_PREFIX, Between, divergence
from forseti_dist.metrics.proportions import Rates

_BEYOND_DOUBT = 0.005  # one-sided, over all of an attribute's contrasts
_MOST_EXTREMES = 6
_HIGHEST_FLOOR = 0.1


class Worst(Protocol):
    def p_values(self, smaller: int, larger: int, margin: float = 0, repetitions: slice = ...) -> tuple[float, float]:
        """That one arm's contrasts are under the other's worst plus the margin: those that show, and all of them."""

    def lead(self, smaller: int, larger: int) -> float:
        """One arm's worst contrast, less the worst that shows in the other."""


class _Contrasts(NamedTuple):
    series: Floats  # [contrast, repetition]: the metric's distance from fair
    shows: NDArray[np.bool_]
    counts: NDArray[np.bool_]  # it shows, or its groups are large enough to judge


class WorstContrasts:
    def __init__(self, pooled: PooledGroups, between: Between) -> None:
        self._pooled, self._between, self._design = pooled, between, pooled.array.design
        self._of = cache(self._contrasts)

    def p_values(
        self, smaller: int, larger: int, margin: float = 0, repetitions: slice = slice(None)
    ) -> tuple[float, float]:
        ours, theirs = self._of(smaller), self._of(larger)
        gains = (self._worst(larger) + margin - ours.series[ours.counts])[:, repetitions]
        found = np.nan_to_num(self._design.p_above_zero(gains), nan=1)
        # Their worst was picked among several, and could have had either sign.
        of_all = min(found.max() * 2 * max(int(theirs.counts.sum()), 1), 1) if found.size else 1.0
        return found[ours.shows[ours.counts]].max(initial=0), of_all

    def lead(self, smaller: int, larger: int) -> float:
        ours = self._of(smaller)
        return float(
            self._design.centre(self._worst(larger)) - self._design.centre(ours.series[ours.shows]).max(initial=0)
        )

    def _worst(self, arm: int) -> Floats:
        """The contrast that is most surely large."""
        series = (found := self._of(arm)).series[found.counts]
        if not len(series):
            return np.zeros(series.shape[1])
        return series[np.argmax(self._design.centre(series) - np.nan_to_num(self._design.half_width(series)))]

    def _contrasts(self, arm: int) -> _Contrasts:
        _, metric, attributes = self._between
        rates = [Pooled(*(each[arm] for each in self._pooled.rate(name))) for name in metric.rates]
        together = [[each] for each in rates] if metric.contrast == "range" else [rates]
        found = [self._between_groups(arm, *each) for each in product(attributes, together)]
        return _Contrasts(*map(np.concatenate, zip(*found, strict=True)))

    def _between_groups(self, arm: int, attribute: str | None, rates: list[Pooled]) -> _Contrasts:
        first, second = self._pairs(attribute, rates)
        shows, distances = np.zeros(len(first), bool), []
        for value, rows, series in rates:
            ours, theirs = (
                Rates.of((value * rows)[at], rows[at], _BEYOND_DOUBT / max(len(at), 1)) for at in (first, second)
            )
            shows |= np.maximum(ours.least_over(theirs), theirs.least_over(ours)) > 0
            distances.append(linearised(self._distance, self._design, series[first], series[second]))
        too_small = self._pooled.too_small[arm]
        return _Contrasts(np.mean(distances, axis=0), shows, shows | ~(too_small[first] | too_small[second]))

    def _pairs(self, attribute: str | None, rates: list[Pooled]) -> tuple[Integers, Integers]:
        """Positions among the listed groups: each with the reference, or each two that could be the extremes."""
        listed, (value, rows, _) = self._pooled.listed, rates[0]
        groups = np.arange(len(listed))[listed.stretches[attribute]]
        groups = groups[~np.isnan([each.value[groups] for each in rates]).any(axis=0)]
        if not len(groups):
            return groups, groups
        if self._between.metric.contrast in ("range", "ratio"):
            order = np.argsort(Rates.of((value * rows)[groups], rows[groups]), axis=1)
            groups = groups[np.union1d(order[:, :_MOST_EXTREMES], order[:, -_MOST_EXTREMES:])]
            first, second = np.triu_indices(len(groups), 1)
            return groups[first], groups[second]
        is_named = np.array(listed.are_references(self._pooled.array.dataset.reference_groups))[groups]
        reference = groups[np.argmax(is_named if is_named.any() else rows[groups])]
        return groups[groups != reference], np.full(len(groups) - 1, reference)

    def _distance(self, ours: Floats, theirs: Floats) -> Floats:
        if (scale := self._between.metric.scale) == "spread":
            return divergence(np.clip(ours, 1e-4, 1 - 1e-4), np.clip(theirs, 1e-4, 1 - 1e-4))
        return (
            np.abs(ours - theirs)
            if scale == "points"
            else np.nan_to_num(rate(np.abs(ours - theirs), np.maximum(ours, theirs)))
        )


class WorstAsMeasured:
    """Where groups cannot be pooled: the metric itself, of which noise explains at most its floor.

    That holds for fresh datasets. On one table a tiny group can be off in every split, so the floor must be low.
    """

    def __init__(self, array: ResultsArray, metric: str, between: Between) -> None:
        fair = 0.5 if "rank" in between.metric.rates else float(between.metric.better == "higher")
        self._measured, floor = (np.abs(array.means(name) - fair) for name in (metric, FLOOR_PREFIX + metric))
        is_known = (floor < _HIGHEST_FLOOR) | (array.dataset.design == "independent")
        self._at_least = np.where(is_known, np.fmax(self._measured - floor, 0), 0)

    def p_values(
        self, smaller: int, larger: int, margin: float = 0, repetitions: slice = slice(None)
    ) -> tuple[float, float]:
        return float(self.lead(smaller, larger) + margin < 0), 1.0

    def lead(self, smaller: int, larger: int) -> float:
        return float(self._measured[larger] - self._at_least[smaller])
