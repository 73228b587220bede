"""Each group's rates pooled over a dataset's repetitions, with what it takes to test them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from forseti_dist.analysis.counts import Counts, Stored
from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import rate, variance_of_defined
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX
from forseti_dist.metrics.groups import GroupList, rate_terms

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
        for cells in self._listed(centre, centre, 1 if array.lacks_refits else None):
            self.cells += np.nan_to_num(cells)
            results += ~np.isnan(cells[:, :1, 0])
        self._results = np.maximum(results, 1)
        self.rows = self.cells.sum(axis=-1) / self._results  # in one test set
        # Fresh datasets bring new rows with each repetition.
        self.too_small = self.rows * (self._results if array.dataset.design == "independent" else 1) < SMALL_GROUP
        kept = max(_MOST_CELLS_KEPT // self.cells.size, _FEWEST_KEPT)
        self._by_repetition = np.stack(list(self._listed(spread, centre, kept)), axis=-2)
        self.rate = cache(self._rate)

    def _listed(self, counts: Counts, layout: Counts, most: int | None) -> Iterator[Floats]:
        position = {tuple(names): index for index, names in enumerate(layout.names.tolist())}
        places = np.array([position[tuple(names)] for names in counts.names.tolist()])
        for repetition in counts.repetitions[:most]:
            cells = np.zeros((len(repetition.counts), len(position), 4)) * repetition.counts[:, :1]
            cells[:, places[repetition.groups]] = repetition.counts
            yield self.listed.added_up(cells)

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
        # Fewer than its rows, if it varies more than they alone explain.
        return Pooled(value, np.fmin(in_one, rate(value * (1 - value), variance_of_defined(series))) / factor, series)
