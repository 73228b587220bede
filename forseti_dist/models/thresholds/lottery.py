"""Chance that is fixed by a row's own values, so that its decision depends on no other row."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Column, Floats

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@lru_cache(64)
def _hashes(levels: tuple[str, ...]) -> NDArray[np.uint64]:
    return np.array([*(zlib.crc32(level.encode(errors="replace")) for level in levels), 0], np.uint64)


def lottery(columns: Sequence[Column]) -> Floats:
    """A number from 0 up to 1 for each row, hashed from its values: equal rows always fare alike."""
    state = np.zeros(row_count(columns), np.uint64)
    for column in columns:
        if column.levels is None:
            state += (np.nan_to_num(column.values.astype(float)) + 0.0).view(np.uint64)
        else:
            state += _hashes(column.levels).take(column.values)
        for _ in range(2):
            state = (state ^ (state >> np.uint64(32))) * _MIXER
    return (state >> np.uint64(11)) / 2**53
