"""The most accurate thresholds at which groups' rates agree (Zeng, Dobriban and Cheng 2022)."""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.data.matrix import row_count
from forseti_dist.data.table import Column, Floats

_BISECTIONS = 30
_MIXER = np.uint64(0x9E3779B97F4A7C15)

# What moving a group's threshold costs in accuracy, per row that counts for its rate. At the best
# thresholds that are fair, these prices sum to zero.
PRICES: dict[str, Callable[[Floats], Floats]] = {
    "parity": lambda threshold: threshold - 0.5,
    "equal_opportunity": lambda threshold: 2 - 1 / np.maximum(threshold, 1e-12),
}


class Cut(NamedTuple):
    threshold: float
    share_of_ties: float  # accepted, of the rows that score exactly the threshold


UNMOVED = Cut(0.5, 1.0)


def equalising_cuts(scores: Sequence[Floats], tolerance: float, price: Callable[[Floats], Floats]) -> list[Cut]:
    """Cuts that bring all groups' rates into one band. A group that is inside it is not moved."""
    sizes = np.array([len(group) for group in scores])
    starts, best_first = np.cumsum(sizes) - sizes, np.concatenate([np.sort(group)[::-1] for group in scores])
    unmoved = np.array([(group >= 0.5).mean() for group in scores])
    if np.ptp(unmoved) <= tolerance:
        return [UNMOVED] * len(scores)
    low, high = 0.0, 1 - tolerance
    for _ in range(_BISECTIONS):
        floor = (low + high) / 2
        rates = unmoved.clip(floor, floor + tolerance)
        at_rates = best_first[starts + np.minimum(rates * sizes, sizes - 1).astype(np.int64)]
        thresholds = np.where(rates == unmoved, 0.5, at_rates)
        low, high = (floor, high) if sizes @ price(thresholds) > 0 else (low, floor)
    return [_cut(*of_group) for of_group in zip(scores, thresholds.tolist(), rates.tolist(), strict=True)]


def _cut(score: Floats, threshold: float, rate: float) -> Cut:
    ties = np.count_nonzero(score == threshold)
    wanted = rate * len(score) - np.count_nonzero(score > threshold)
    return Cut(threshold, float(wanted / ties) if ties else 1.0)


def lottery(columns: Sequence[Column]) -> Floats:
    """A number from 0 up to 1 for each row, hashed from its values: equal rows always fare alike."""
    state = np.zeros(row_count(columns), np.uint64)
    for column in columns:
        if column.levels is None:
            state += (np.nan_to_num(column.values.astype(float)) + 0.0).view(np.uint64)
        else:
            hashes = [zlib.crc32(level.encode(errors="replace")) for level in column.levels]
            state += np.array([*hashes, 0], np.uint64).take(column.values)
        for _ in range(2):
            state = (state ^ (state >> np.uint64(32))) * _MIXER
    return (state >> np.uint64(11)) / 2**53
