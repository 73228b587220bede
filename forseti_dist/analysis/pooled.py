"""Each group's rates pooled over a dataset's repetitions, with what it takes to test them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from forseti_dist.analysis.counts import Counts, Repetition, Stored, unpacked
from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import rate, variance_of_defined
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX
from forseti_dist.metrics.effective import effective_size
from forseti_dist.metrics.groups import GroupList, effective_rate_terms, rate_terms
from forseti_dist.metrics.losses import SERIES, from_means

_MOST_CELLS_KEPT, _FEWEST_KEPT = 20_000_000, 10


class Pooled(NamedTuple):
    """One rate, by [arm, listed group]."""

    value: Floats
    effective_rows: Floats  # as many independent rows as it is worth
    series: Floats  # [..., repetition], centred on the value, and with its spread; NaN where an arm has no result


class PooledGroups:
    def __init__(self, array: ResultsArray, stored: Stored) -> None:
        self.array, self.counts = array, Counts(array, stored)
        centre, spread = self.counts, self.counts
        if array.has_refits:
            centre, spread = (Counts(array, stored, prefix) for prefix in (FILE_PREFIX, REFIT_PREFIX))
        self.listed = GroupList(centre.attributes, centre.names)
        self.cells, results = np.zeros((len(array.arms), len(self.listed), 4)), np.zeros((len(array.arms), 1))
        most = 1 if array.lacks_refits else None
        for cells in self._listed(centre, centre, most):
            self.cells += np.nan_to_num(cells)
            results += ~np.isnan(cells[:, :1, 0])
        self._results = np.maximum(results, 1)
        self.rows = self.effective_rows = self.cells.sum(axis=-1) / self._results  # in one test set
        self._squares = None
        if centre.is_weighted:
            weights = sum(
                map(np.nan_to_num, self._listed(centre, centre, most, lambda each: each.weights)), np.zeros(1)
            )
            self._squares, self.rows = weights[..., :4], weights[..., 4] / self._results
            self.effective_rows = effective_size(self.cells.sum(axis=-1), self._squares.sum(axis=-1)) / self._results
        self.losses = self._losses(stored, centre, most)
        # Fresh datasets bring new rows with each repetition.
        self.too_small = (
            self.effective_rows * (self._results if array.dataset.design == "independent" else 1) < SMALL_GROUP
        )
        kept = max(_MOST_CELLS_KEPT // self.cells.size, _FEWEST_KEPT)
        self._by_repetition = np.stack(list(self._listed(spread, centre, kept)), axis=-2)
        self.rate = cache(self._rate)

    def _listed(
        self,
        counts: Counts,
        layout: Counts,
        most: int | None,
        part: Callable[[Repetition], Any] = lambda each: each.counts,
    ) -> Iterator[Floats]:
        position = {tuple(names): index for index, names in enumerate(layout.names.tolist())}
        places = np.array([position[tuple(names)] for names in counts.names.tolist()])
        for repetition in counts.repetitions[:most]:
            sums = part(repetition)
            cells = np.zeros((len(sums), len(position), 1)) * sums[:, :1]
            cells[:, places[repetition.groups]] = sums
            yield self.listed.added_up(cells)

    def _losses(self, stored: Stored, centre: Counts, most: int | None) -> Floats:
        """[each of `LOSSES`, arm, listed group], over the repetitions that have them."""
        (cells,) = stored.cells(self.array, [FILE_PREFIX * self.array.has_refits + "losses"])

        def with_rows(repetition: Repetition) -> Floats:
            totals = unpacked(cells[:, repetition.position], "<f4", (len(repetition.groups), SERIES))
            return np.concatenate([totals, repetition.counts.sum(axis=-1, keepdims=True) + 0 * totals[..., :1]], -1)

        sums = sum(map(np.nan_to_num, self._listed(centre, centre, most, with_rows)), np.zeros(1))
        return from_means(np.moveaxis(rate(sums[..., :-1], sums[..., -1:]), -1, 0))

    def _rate(self, name: str) -> Pooled:
        design, (part, whole) = self.array.design, rate_terms(self.cells, name)
        value, in_one = rate(part, whole), whole / self._results
        parts, wholes = rate_terms(self._by_repetition, name)
        # As residuals, since a small group is absent from some test sets.
        errors = rate(parts - value[..., None] * wholes, in_one[..., None])
        series = value[..., None] + errors - design.centre(errors)[..., None] * (design.kind != "fixed")
        if design.kind == "fixed":
            series[..., 0] = value
        factor = np.minimum(design.variance_factor(self._results), 1)
        rows = effective_rate_terms(self.cells, self._squares, name)[1] / self._results
        # Fewer than its rows, if it varies more than they alone explain.
        return Pooled(value, np.fmin(rows, rate(value * (1 - value), variance_of_defined(series))) / factor, series)
