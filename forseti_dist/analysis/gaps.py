"""One metric's gap without its sampling noise, for each of a dataset's arms: what conclusions rest on."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.analysis.gap_test import GapTest
from forseti_dist.analysis.paired import linearised
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.analysis.worst import Worst, WorstAsMeasured, WorstContrasts
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import PRECISION, mean_of_defined
from forseti_dist.metrics.definitions import Between, metrics_between
from forseti_dist.metrics.gaps import Gap, root
from forseti_dist.metrics.losses import BINS

_ALPHA = 0.05


class Gaps:
    def __init__(self, array: ResultsArray, metric: str, between: Between, pooled: PooledGroups | None) -> None:
        self.array, self.metric, self.between, self._pooled = array, metric, between, pooled
        self.definition = gap = Gap.of(between)
        self.terms = gap.terms({name: array.samples(name) for name in gap.squares + gap.mean_rate})
        self.squares = linearised(gap.scaled, array.design, *self.terms) if gap.mean_rate else self.terms[0]
        self.sizes = root(array.design.centre(self.squares))
        freedoms = [mean_of_defined(array.values(name).ravel()) for name in gap.freedoms]
        # Calibration errors are compared in each bin.
        self._freedom = float(np.fmax(np.fmin.reduce(freedoms), 1)) * (BINS if "ece" in between.metric.rates else 1)
        grain = mean_of_defined(np.ravel([array.values(name) for name in gap.grains]))
        if PRECISION in between.metric.rates:  # it rests on the rows that each model accepts
            grain = mean_of_defined(np.hstack([array.values(name) for name in gap.grains]))
        self._grains = np.nan_to_num(gap.scaled(grain + 0 * self.sizes, array.design.centre(self.terms[1])))

    def test(self, smaller: int, larger: int, repetitions: slice = slice(None)) -> GapTest:
        first, second = self.squares[[smaller, larger], repetitions]
        return GapTest(first, second, self.array.design, self._freedom, self._grains[[smaller, larger]])

    def test_against(self, arm: int, squares: Floats) -> GapTest:
        """Against another's squares in the first repetitions, at about the same positive rate."""
        return GapTest(self.squares[arm, : len(squares)], squares, self.array.design, self._freedom, self._grains[arm])

    @property
    def are_missing(self) -> bool:
        """Whether the trials are of 0.2.0, and their counts are not enough."""
        needs_rows = self.array.dataset.has_units or self.between.metric.needs_scores
        return needs_rows and bool(np.isnan(self.squares).all())

    def lead(self, first: int, second: int) -> float:
        """Above 0 if the tests lean to the first."""
        ours, theirs = self.p_worst(first, second)[1], self.p_worst(second, first)[1]
        if min(ours, theirs) <= _ALPHA:
            return theirs - ours
        return float(self.array.design.centre(self.squares[second] - self.squares[first]))

    @cached_property
    def by_dataset(self) -> tuple[Floats, NDArray[np.bool_]]:
        """For ranking: each arm's gap, as often too high as too low, and whether it is shown to be above 0."""
        tests = [self.test(arm, arm) for arm in range(len(self.squares))]
        is_shown = [not test.p_second_has_gap > _ALPHA for test in tests]  # one repetition is taken at its word
        return np.array([test.median_gaps[0] for test in tests]), np.array(is_shown) & ~np.isnan(self.sizes)

    @cached_property
    def worst(self) -> Worst | None:
        """None for parity, which is a mean over the groups itself."""
        if self.between.metric.contrast == "spread":
            return None
        if self._pooled and self.array.dataset.design != "independent" and not self.between.metric.needs_scores:
            return WorstContrasts(self._pooled, self.between)
        return WorstAsMeasured(self.array, self.metric, self.between)

    def p_worst(
        self, smaller: int, larger: int, margin: float = 0, repetitions: slice = slice(None)
    ) -> tuple[float, float]:
        return self.worst.p_values(smaller, larger, margin, repetitions) if self.worst else (0.0, 1.0)


class GapsByMetric(dict[str, Gaps | None]):
    """None for a metric that is no gap, and for results from elsewhere that have only the metric itself."""

    def __init__(self, array: ResultsArray, pooled: PooledGroups | None = None) -> None:
        self.array, self._pooled = array, pooled

    def __missing__(self, metric: str) -> Gaps | None:
        array = self.array
        between = metrics_between(tuple(array.dataset.sensitive)).get(metric)
        is_known = (
            between and array.dataset.has_rows and (array.dataset.keys or all(map(array.has, Gap.of(between).columns)))
        )
        return self.setdefault(metric, Gaps(array, metric, between, self._pooled) if between and is_known else None)
