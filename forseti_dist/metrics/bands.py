"""A model's test rows counted by band of score, from which its decisions at any other threshold follow."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.counts import GroupCounts, rate

_FEWEST_BANDS, _MOST_BANDS, _MOST_CELLS = 8, 64, 40_000


def count_bands(
    cell: Integers, cells: int, accepted: NDArray[np.bool_], ranks: Floats, weight: Floats | None = None
) -> bytes:
    """Bands are narrow at both ends, where rare outcomes are decided. Ties share one, and none spans the threshold."""
    bands = min(max(_MOST_CELLS // cells, _FEWEST_BANDS), _MOST_BANDS)
    position = (2 * ranks - 1) / (len(ranks) if weight is None else weight.sum()) - 1
    band = (np.arccos(position.clip(-1, 1)) * (bands / np.pi)).astype(np.int64)  # the best first
    counts = np.bincount(place := (2 * band + ~accepted) * cells + cell, weight)
    filled = np.flatnonzero(counts)
    if weight is None:
        return np.array([filled, counts[filled]], "<i4").tobytes()
    return np.array([filled, counts[filled], np.bincount(place, weight**2)[filled]], "<f8").tobytes()


def at_positive_rates(
    stored: bytes, groups: int, positive_rates: Floats, is_weighted: bool = False
) -> tuple[GroupCounts, GroupCounts]:
    """The counts with the threshold at each of these rates, and the sums of the decisions' squares.

    Each row of the band in which the threshold falls counts as the same fraction of a favourable decision.
    """
    place, *rows = np.frombuffer(stored, "<f8" if is_weighted else "<i4").reshape(2 + is_weighted, -1)
    band, cell = np.divmod(place.astype(np.int64), 2 * groups)
    band = np.unique(band, return_inverse=True)[1]
    by_band = np.zeros((len(rows), band[-1] + 1, 2 * groups))
    by_band[:, band, cell] = rows
    counts, squares = by_band[0], by_band[-1]
    sizes, wanted = counts.sum(axis=1), positive_rates * counts.sum()
    cut = np.minimum(sizes.cumsum().searchsorted(wanted), len(sizes) - 1)
    fraction = rate(wanted - (sizes.cumsum() - sizes)[cut], sizes[cut])[:, None]

    def confusion(sums: Floats, share: Floats) -> Floats:
        accepted = (sums.cumsum(axis=0) - sums)[cut] + share * sums[cut]
        return np.stack([sums.sum(axis=0) - accepted, accepted], axis=-1).reshape(-1, groups, 4)

    joint = GroupCounts.of_counts(confusion(counts, fraction), confusion(squares, fraction) if is_weighted else None)
    return joint, GroupCounts.of_counts(confusion(squares, fraction**2))
