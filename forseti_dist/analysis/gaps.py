"""One metric's gap without its sampling noise, for each of a dataset's arms: what conclusions rest on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.analysis.counts import Counts
from forseti_dist.analysis.cube import Cube
from forseti_dist.analysis.gap_test import GapTest
from forseti_dist.analysis.paired import Design
from forseti_dist.data.table import Floats
from forseti_dist.metrics.definitions import Between, metrics_between
from forseti_dist.metrics.floors import fair_counts
from forseti_dist.metrics.gaps import Gap, root
from forseti_dist.metrics.measure import SMALLEST_SHARE_SELECTING, metrics_of
from forseti_dist.metrics.tally import Tally, mean_of_defined
from forseti_dist.seeds import random_stream

_STEP, _ALPHA = 1e-6, 0.05
_LARGE_GROUP = 100
_REPETITIONS_FOR_EXTREMES, _DRAWS = 30, 4


def linearised(function: Callable[..., Floats], design: Design, *series: Floats) -> Floats:
    """By repetition, values whose mean is the function of the series' means, and whose spread gives its error.

    This is the delta method. The mean of each repetition's own ratio would be biased by its noise.
    """
    centres = [design.centre(each)[..., None] for each in series]
    nearby = function(*(centre + _STEP * (each - centre) for centre, each in zip(centres, series, strict=True)))
    return (at_centre := function(*centres)) + (nearby - at_centre) / _STEP


class Gaps:
    def __init__(self, cube: Cube, metric: str, between: Between, counts: Counts | None) -> None:
        self.cube, self.metric, self.between, self._counts = cube, metric, between, counts
        self.definition = gap = Gap.of(between)
        self.terms = gap.terms({name: cube.samples(name) for name in gap.squares + gap.mean_rate})
        self.squares = linearised(gap.scaled, cube.design, *self.terms) if gap.mean_rate else self.terms[0]
        self.sizes = root(cube.design.centre(self.squares))
        freedoms = [mean_of_defined(cube.values(name).ravel()) for name in gap.freedoms]
        self._freedom = float(np.fmax(np.fmin.reduce(freedoms), 1))

    def test(self, smaller: Floats, larger: Floats) -> GapTest:
        return GapTest(smaller, larger, self.cube.design, self._freedom)

    @property
    def are_missing(self) -> bool:
        """Whether the trials are of 0.2.0, and their counts are not enough."""
        needs_rows = self.cube.dataset.has_units or "rank" in self.between.metric.rates
        return needs_rows and bool(np.isnan(self.squares).all())

    def lead(self, first: int, second: int) -> float:
        return float(self.cube.design.centre(self.squares[second] - self.squares[first]))

    @cached_property
    def by_dataset(self) -> tuple[Floats, NDArray[np.bool_]]:
        """For ranking: each arm's gap, as often too high as too low, and whether it is shown to be above 0."""
        tests = [self.test(each, each) for each in self.squares]
        is_shown = [not test.p_second_has_gap > _ALPHA for test in tests]  # one repetition is taken at its word
        return np.array([test.median_gaps[0] for test in tests]), np.array(is_shown) & ~np.isnan(self.sizes)

    def worse_by(self, arm: int, than: int) -> float:
        """By how much the metric itself is surely worse, if this is above 0.

        The gap is a mean over all pairs of groups, and most metrics take the worst group. So a model can have the
        smaller gap and yet the worse metric, by serving one group very badly.
        """
        at_best, at_worst = self._extremes
        return float(mean_of_defined(at_best[arm] - at_worst[than]))

    @cached_property
    def _extremes(self) -> Floats:
        """[2, arm, repetition]: the metric's distance from fair among large groups less its floor, and among all."""
        repetitions = self._counts.repetitions[:_REPETITIONS_FOR_EXTREMES] if self._counts else []
        found, random = np.full((2, len(self.cube.arms), len(repetitions)), np.nan), random_stream(0)
        formula = self.between.metric
        sign, fair = (-1, 1) if formula.better == "higher" else (1, 0)
        for position, _, grouping, counts in repetitions:
            arms = np.flatnonzero(~np.isnan(counts[:, 0, 0]))
            counts = counts[arms].astype(np.int64)
            drawn = [[each, *fair_counts(each, formula.uses_labels, _DRAWS, random)] for each in counts]
            judged = replace(grouping, smallest_share=SMALLEST_SHARE_SELECTING)
            large = replace(judged, small_group=_LARGE_GROUP)
            among_large = metrics_of(Tally.of_counts(np.array(drawn)), large, [self.metric])[self.metric]
            found[0, arms, position] = sign * (among_large[:, 0] - among_large[:, 1:].mean(axis=1))
            found[1, arms, position] = sign * (
                metrics_of(Tally.of_counts(counts), judged, [self.metric])[self.metric] - fair
            )
        return found


class GapsByMetric(dict[str, Gaps | None]):
    """None for a metric that is no gap, and for results from elsewhere that have only the metric itself."""

    def __init__(self, cube: Cube, counts: Counts | None = None) -> None:
        self.cube, self._counts = cube, counts

    def __missing__(self, metric: str) -> Gaps | None:
        cube = self.cube
        between = metrics_between(tuple(cube.dataset.sensitive)).get(metric)
        is_known = between and (cube.dataset.keys or all(map(cube.has, Gap.of(between).columns)))
        return self.setdefault(metric, Gaps(cube, metric, between, self._counts) if between and is_known else None)
