"""The averages of all pairs of values, by their place in sorted order. Listing them would be quadratic."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from forseti_dist.base.threads import in_threads
from forseti_dist.data.table import Floats, Integers

_MOST_LISTED = 40_000
_FEWEST_SAMPLED, _FEWEST_IN_THREADS = 4096, 20_000
_pairs = lru_cache(maxsize=8)(np.triu_indices)


def walsh_averages(values: Floats, positions: Sequence[int]) -> list[float]:
    if len(values) ** 2 <= 2 * _MOST_LISTED:
        first, second = _pairs(len(values))
        return (np.sort(values[first] + values[second])[list(positions)] / 2).tolist()
    # As whole numbers, sums and differences are exact, so that no pair is miscounted.
    exponent = 60 - math.frexp(np.abs(values).max())[1]
    ordered = np.sort(np.ldexp(values, exponent).round().astype(np.int64))
    apart = [at for at in set(positions) if at - 1 not in positions]
    threads = len(apart) if len(values) >= _FEWEST_IN_THREADS else 1
    sums = dict(zip(apart, in_threads(threads, partial(_select, ordered), apart), strict=True))
    for at in sorted(set(positions) - set(apart)):
        sums[at] = _following(ordered, sums[at - 1], at)
    return [math.ldexp(sums[position], -exponent - 1) for position in positions]


def _select(ordered: Integers, position: int) -> int:
    """Each value keeps a range of partners, which a sample of their sums narrows (after Monahan 1984)."""
    start, end = np.arange(len(ordered)), np.full(len(ordered), len(ordered))
    random, size = np.random.default_rng(0), max(_FEWEST_SAMPLED, len(ordered) // 4)
    low, high = 2 * ordered[0], 2 * ordered[-1]
    while low < high:
        ends = np.cumsum(end - start)
        is_listed = ends[-1] <= _MOST_LISTED
        picks = np.arange(ends[-1]) if is_listed else ((np.arange(size) + random.random(size)) / size * ends[-1])
        row = ends.searchsorted(picks := np.minimum(picks.astype(np.int64), ends[-1] - 1), "right")
        sums = np.sort(ordered[row] + ordered[end[row] - ends[row] + picks])
        if is_listed:
            return int(sums[position])
        around = position / ends[-1] * size + np.array([-1, 1]) * math.sqrt(size)
        below, above = sums[np.clip(around, 0, size - 1).astype(int)]
        for pivot in (below - 1, above) if below == above else (below, above - 1):
            cut = np.clip(_partners_up_to(ordered, pivot), start, end)
            if (up_to := int((cut - start).sum())) > position:
                end, high = cut, min(high, pivot)
            else:
                start, low, position = cut, max(low, pivot + 1), position - up_to
    return int(low)


def _following(ordered: Integers, previous: int, position: int) -> int:
    first = np.arange(len(ordered))
    cut = np.maximum(_partners_up_to(ordered, previous), first)
    if (cut - first).sum() > position:
        return previous
    has_more = cut < len(ordered)
    return int((ordered[has_more] + ordered[cut[has_more]]).min())


def _partners_up_to(ordered: Integers, total: int) -> Integers:
    return ordered.searchsorted(total - ordered[::-1], "right")[::-1]  # rising keys are found faster
