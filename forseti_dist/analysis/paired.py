"""One-sided tests on paired differences, each with the effect and interval that belong to it."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from forseti_dist.data.table import Floats

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
_MOST_PAIRS_FOR_EXACT = 50


class Finding(NamedTuple):
    """All NaN where the pairs are too few."""

    statistic: float = np.nan
    p_value: float = np.nan
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan


def wilcoxon(differences: Floats, alternative: str) -> Finding:
    """The signed-rank test (Wilcoxon 1945), and the Hodges-Lehmann (1963) estimate of the shift."""
    if len(differences) == 0:
        return Finding()
    statistic, p_value = 0.0, 1.0
    if differences.any():
        statistic, p_value = stats.wilcoxon(differences, alternative=alternative)
    ordered = np.sort(differences)
    averages = len(ordered) * (len(ordered) + 1) // 2
    middle = (_walsh_average(ordered, (averages - 1) // 2) + _walsh_average(ordered, averages // 2)) / 2
    outer = _critical_rank_sum(len(ordered))
    if outer < 0:
        return Finding(statistic, p_value, middle, -np.inf, np.inf)
    return Finding(
        statistic,
        p_value,
        middle,
        _walsh_average(ordered, outer),
        _walsh_average(ordered, averages - 1 - outer),
    )


def corrected_t(differences: Floats, alternative: str, test_per_train: float) -> Finding:
    """The t-test for resplits of one table, whose rows overlap (Nadeau and Bengio 2003)."""
    pairs = len(differences)
    if pairs < 2:
        return Finding()
    if not differences.any():
        return Finding(0.0, 1.0, 0.0, 0.0, 0.0)
    mean = float(differences.mean())
    error = math.sqrt((1 / pairs + test_per_train) * differences.var(ddof=1))
    statistic = mean / error if error else math.copysign(math.inf, mean)
    p_value = stats.t.sf(statistic if alternative == "greater" else -statistic, pairs - 1)
    margin = stats.t.isf(_TAIL, pairs - 1) * error
    return Finding(statistic, p_value, mean, mean - margin, mean + margin)


def _critical_rank_sum(pairs: int) -> int:
    """The largest rank sum whose lower tail is within the interval's; -1 if there is none."""
    if pairs > _MOST_PAIRS_FOR_EXACT:
        spread = math.sqrt(pairs * (pairs + 1) * (2 * pairs + 1) / 24)
        return math.floor(pairs * (pairs + 1) / 4 - 0.5 - stats.norm.isf(_TAIL) * spread)
    chances = np.ones(1)
    for rank in range(1, pairs + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return int(np.searchsorted(np.cumsum(chances), _TAIL, side="right")) - 1


def _walsh_average(ordered: Floats, position: int) -> float:
    """One of the sorted averages of all pairs of values, by bisection: listing them is quadratic."""
    first = np.arange(len(ordered))

    def up_to(total: float) -> np.ndarray:
        return np.searchsorted(ordered, total - ordered, side="right")

    slack = 1e-14 * max(1.0, np.abs(ordered).max())
    low, high = 2 * ordered[0] - slack, 2 * ordered[-1] + slack
    while high - low > slack:
        middle = (low + high) / 2
        low, high = (low, middle) if np.maximum(up_to(middle) - first, 0).sum() > position else (middle, high)
    partner = up_to(high) - 1
    return float((ordered + ordered[partner])[partner >= first].max() / 2)
