"""A model's test rows counted by band of score, from which its decisions at any other threshold follow."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.counts import GroupCounts, rate

_FEWEST_BANDS, _MOST_BANDS, _MOST_CELLS = 8, 64, 40_000


def count_bands(cell: Integers, cells: int, accepted: NDArray[np.bool_], ranks: Floats) -> bytes:
    """Bands are narrow at both ends, where rare outcomes are decided. Ties share one, and none spans the threshold."""
    bands = min(max(_MOST_CELLS // cells, _FEWEST_BANDS), _MOST_BANDS)
    band = (np.arccos((2 * ranks - 1) / len(ranks) - 1) * (bands / np.pi)).astype(np.int64)  # the best first
    counts = np.bincount((2 * band + ~accepted) * cells + cell)
    return np.array([filled := np.flatnonzero(counts), counts[filled]], "<i4").tobytes()


def at_positive_rates(stored: bytes, groups: int, positive_rates: Floats) -> tuple[GroupCounts, GroupCounts]:
    """The counts with the threshold at each of these rates, and the sums of the decisions' squares.

    Each row of the band in which the threshold falls counts as the same fraction of a favourable decision.
    """
    place, rows = np.frombuffer(stored, "<i4").reshape(2, -1)
    band = np.unique(place // (2 * groups), return_inverse=True)[1]
    counts = np.zeros((band[-1] + 1, 2 * groups))
    counts[band, place % (2 * groups)] = rows
    sizes, above = counts.sum(axis=1), counts.cumsum(axis=0) - counts
    wanted = positive_rates * sizes.sum()
    cut = np.minimum(sizes.cumsum().searchsorted(wanted), len(sizes) - 1)
    fraction = rate(wanted - above[cut].sum(axis=1), sizes[cut])[:, None]

    def group_counts(accepted: Floats) -> GroupCounts:
        return GroupCounts.of_counts(
            np.stack([counts.sum(axis=0) - accepted, accepted], axis=-1).reshape(-1, groups, 4)
        )

    return group_counts(above[cut] + fraction * counts[cut]), group_counts(above[cut] + fraction**2 * counts[cut])
