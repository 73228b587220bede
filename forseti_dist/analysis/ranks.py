"""Wilcoxon's signed-rank test.

SciPy's does not give the null distribution that the interval needs, and takes up to half a second on a few tied pairs.
"""

import math
from functools import lru_cache

import numpy as np

from forseti_dist.data.table import Floats
from forseti_dist.metrics.measure import midranks

MOST_PAIRS_FOR_EXACT = 50
_MOST_TIED_PAIRS_FOR_EXACT = 13


def signed_ranks(differences: Floats) -> Floats:
    """Without the zeros."""
    differing = differences[differences != 0]
    return np.copysign(midranks(np.abs(differing)), differing)


def signed_rank_test(differences: Floats, alternative: str) -> tuple[float, float]:
    """The sum of the positive ranks, and its one-sided p-value.

    As in SciPy, except that it stays exact where few of many pairs differ: the normal curve flatters those.
    """
    signed = signed_ranks(differences)
    ranks = np.abs(signed)
    total, statistic = ranks.sum(), signed[signed > 0].sum()
    tail = total - statistic if alternative == "greater" else statistic
    is_untied = len(differences) <= MOST_PAIRS_FOR_EXACT and len(set(ranks.tolist())) == len(differences)
    if is_untied or len(ranks) <= _MOST_TIED_PAIRS_FOR_EXACT:
        doubled = tuple(np.sort(2 * ranks).astype(int).tolist())
        return float(statistic), float(sum_distribution(doubled)[round(2 * tail)])
    return float(statistic), normal_tail((total / 2 - tail) / math.sqrt(np.square(ranks).sum() / 4))


@lru_cache(maxsize=128)
def sum_distribution(ranks: tuple[int, ...]) -> Floats:
    """The chance of each sum or less, when a coin says whether a rank counts."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    return np.cumsum(ways) / 2 ** len(ranks)


def normal_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2
