"""Compiled sums by cell, for networks' tables and for indicators alike."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import INT, array, kernel


@kernel(array(np.uint32, 2), array(np.float64), INT)
def count(cells: NDArray, weights: NDArray, size: int) -> NDArray:
    """The rows' weights, summed per cell. `cells` has one line of positions per table."""
    counts = np.zeros(size)
    # Rows outermost: successive additions then go to different tables and do not wait on each other.
    for row in range(cells.shape[1]):
        for table in range(cells.shape[0]):
            counts[cells[table, row]] += weights[row]
    return counts


@kernel(array(np.uint32, 2), array(np.float64))
def sum_lookups(cells: NDArray, values: NDArray) -> NDArray:
    """For each row, the sum of its cells' values."""
    sums = np.zeros(cells.shape[1])
    for table in range(cells.shape[0]):
        for row in range(cells.shape[1]):
            sums[row] += values[cells[table, row]]
    return sums
