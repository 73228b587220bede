"""Hashes by which equal rows are found, in one table or in two."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from forseti_dist.data.spelling import folded
from forseti_dist.data.table import Column

Hashes = NDArray[np.uint64]


def cell_hashes(column: Column) -> Hashes:
    """They depend on the column's name, so that a row's can be added up."""
    salt = _of_texts([column.name])
    if column.levels is None:
        return hash_array((column.values + np.float64(0)).view(np.uint64) ^ salt)  # adding 0 turns -0 into 0
    return hash_array(_of_texts([*column.levels, ""]) ^ salt).take(column.values)


def row_hashes(columns: Iterable[Column]) -> Hashes:
    first, *others = columns
    total = cell_hashes(first)
    for column in others:
        total += cell_hashes(column)
    return total


def _of_texts(texts: list[str]) -> Hashes:
    return hash_array(np.array([folded(text).encode(errors="replace") for text in texts], object), categorize=False)
