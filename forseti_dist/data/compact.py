"""Products with a matrix whose indicators are not written out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import FLOAT, INT, array, kernel
from forseti_dist.base.sums import count, sum_lookups
from forseti_dist.data.table import Floats, Integers

_ROWS_IN_CACHE = 256
_MOST_GROUPS_MULTIPLIED = 4
_LARGEST = 1e30  # leaves single precision room for sums


@dataclass(frozen=True)
class Compact:
    """Some rows of a matrix X that has a last column of ones."""

    numbers: Floats  # [column, row]
    number_columns: Integers
    cells: NDArray[np.uint32]  # [text column, row]: the indicator that is 1, or `width` for none
    width: int

    @property
    def rows(self) -> int:
        return self.numbers.shape[1]

    def every(self, step: int) -> Compact:
        return replace(self, numbers=self.numbers[:, ::step].copy(), cells=self.cells[:, ::step].copy())

    def group_sums(self, group: NDArray, groups: int, row_weights: Floats | None = None) -> Floats:
        """[group, column]: the sum of each group's rows."""
        size, lines = self.width + 1, group.astype(np.uint32)[None]
        numbers = self.numbers if row_weights is None else self.numbers * row_weights
        sums = count(self.cells + lines * np.uint32(size), numbers[-1], groups * size).reshape(groups, size)
        if groups <= _MOST_GROUPS_MULTIPLIED:
            sums[:, self.number_columns] = (group == np.arange(groups)[:, None]) @ numbers.T
        else:
            sums[:, self.number_columns] = np.transpose([count(lines, values, groups) for values in numbers])
        return sums[:, :-1]

    def times(self, weights: Floats) -> Floats:
        """X w"""
        return weights[self.number_columns] @ self.numbers + sum_lookups(self.cells, np.append(weights, 0.0))

    def column_sums(self, row_weights: Floats) -> Floats:
        """Xᵀ r"""
        sums = count(self.cells, row_weights, self.width + 1)[:-1]
        sums[self.number_columns] = self.numbers @ row_weights
        return sums

    def gram(self, row_weights: Floats) -> Floats:
        """Xᵀ diag(r) X"""
        weighted, held = self.numbers * row_weights, self.number_columns
        pairs, with_numbers = (part[:-1] for part in _indicator_sums(self.cells, weighted, self.width + 1))
        half = pairs[:, :-1]
        half[:, held] = with_numbers
        gram = half + half.T + np.diag(with_numbers[:, -1])
        gram[np.ix_(held, held)] = weighted @ self.numbers.T
        return gram


def by_block(blocks: Sequence[Compact], values: NDArray) -> list[NDArray]:
    """A value for each row, cut up as the rows are."""
    return [values[start:end] for start, end in pairwise(accumulate((block.rows for block in blocks), initial=0))]


@kernel(array(np.uint32, 2), array(np.float64, 2), INT)
def _indicator_sums(cells: NDArray, weighted: NDArray, size: int) -> tuple[NDArray, NDArray]:
    """For each indicator: the weight that it shares with each earlier one, and its rows' sums of `weighted`."""
    texts, rows = cells.shape
    pairs, sums = np.zeros((size, size)), np.zeros((size, len(weighted)))
    by_row = np.empty((_ROWS_IN_CACHE, len(weighted)))
    for first in range(0, rows, _ROWS_IN_CACHE):
        last = min(first + _ROWS_IN_CACHE, rows)
        weights = weighted[-1, first:last]
        for number in range(len(weighted)):
            for row in range(last - first):
                by_row[row, number] = weighted[number, first + row]
        for text in range(texts):
            own = cells[text, first:last]
            for row in range(len(own)):
                for number in range(len(weighted)):
                    sums[own[row], number] += by_row[row, number]
            for earlier in range(text):
                other = cells[earlier, first:last]
                for row in range(len(own)):
                    pairs[own[row], other[row]] += weights[row]
    return pairs, sums


@kernel(array(np.float64), FLOAT, FLOAT, FLOAT, FLOAT, FLOAT, FLOAT[::1])
def standardise(
    values: NDArray, low: float, high: float, gap: float, centre: float, scale: float, out: NDArray
) -> None:
    """An infinity counts as `low` or `high`."""
    for row in range(len(values)):
        value = values[row]
        value = gap if value != value else low if value == -np.inf else high if value == np.inf else value
        value = (value - centre) / scale
        out[row] = -_LARGEST if value < -_LARGEST else _LARGEST if value > _LARGEST else value
