"""One-sided tests on paired differences, each with the effect and interval that belong to it."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from forseti_dist.data.table import Floats
from forseti_dist.metrics.measure import CONFIDENCE

_TAIL = (1 - CONFIDENCE) / 2
_MOST_PAIRS_FOR_EXACT = 50
_MOST_PAIRS_FOR_EVERY_DIGIT = 10_000
_POWER = 0.8
_WILCOXON_EFFICIENCY = 3 / math.pi


class Finding(NamedTuple):
    """All NaN where the pairs are too few."""

    statistic: float = np.nan
    p_value: float = np.nan
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan


class Design(NamedTuple):
    """How repetitions came about, which decides the test. Differences go by repetition, NaN where undefined."""

    kind: str
    test_share: float = 0.0

    @property
    def test_name(self) -> str:
        return {"independent": "wilcoxon", "resplits": "corrected_t", "fixed": "bootstrap"}[self.kind]

    def test(self, differences: Floats, alternative: str) -> Finding:
        if self.kind == "independent":
            return wilcoxon(differences[~np.isnan(differences)], alternative)
        return self.t_test(differences, alternative)

    def t_test(self, differences: Floats, alternative: str) -> Finding:
        """For a fixed test set, the first difference is the real one and the others are its resamples'."""
        defined = differences[~np.isnan(differences)]
        if len(defined) < 2 or (self.kind == "fixed" and np.isnan(differences[0])):
            return Finding()
        if not defined.any():
            return Finding(0.0, 1.0, 0.0, 0.0, 0.0)
        effect = float(defined[0] if self.kind == "fixed" else defined.mean())
        error = math.sqrt(self.variance_factor(len(defined)) * defined.var(ddof=1))
        statistic = effect / error if error else math.copysign(math.inf, effect)
        p_value = special.stdtr(len(defined) - 1, -statistic if alternative == "greater" else statistic)
        margin = -special.stdtrit(len(defined) - 1, _TAIL) * error
        return Finding(statistic, p_value, effect, effect - margin, effect + margin)

    def variance_factor(self, repetitions: Any) -> Any:
        """An effect's variance over one repetition's. Resplits share rows, so theirs never reaches 0.

        The correction for them is that of Nadeau and Bengio (2003).
        """
        if self.kind == "fixed":
            return 1.0
        return 1 / repetitions + (self.test_share / (1 - self.test_share) if self.kind == "resplits" else 0)

    def repetitions_needed(self, gains: Floats, alpha: float) -> float:
        """For 80% power, if the true gain is the one seen. Infinite where only more rows could show it."""
        defined = gains[~np.isnan(gains)]
        if len(defined) < 2 or (effect := self.t_test(gains, "greater").effect) <= 0:
            return np.nan
        counts = np.unique(np.geomspace(len(defined) + 1, 1e9, 2000).astype(int))
        factor = self.variance_factor(counts)
        if self.kind == "independent":
            # Even if all signs agree, fewer pairs than this cannot reach alpha.
            factor = np.where(0.5**counts <= alpha, factor / _WILCOXON_EFFICIENCY, np.nan)
        needed = -special.stdtrit(counts - 1, alpha) + special.stdtrit(counts - 1, _POWER)
        enough = counts[effect >= needed * np.sqrt(factor * defined.var(ddof=1))]
        return float(enough[0]) if len(enough) else np.inf


def wilcoxon(differences: Floats, alternative: str) -> Finding:
    """The signed-rank test (Wilcoxon 1945), and the Hodges-Lehmann (1963) estimate of the shift."""
    if len(differences) == 0:
        return Finding()
    statistic, p_value = 0.0, 1.0
    if differences.any():
        statistic, p_value = stats.wilcoxon(differences, alternative=alternative)
    ordered = np.sort(differences)
    averages = len(ordered) * (len(ordered) + 1) // 2
    middle = float(np.mean([_walsh_average(ordered, at) for at in {(averages - 1) // 2, averages // 2}]))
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
    if len(ordered) > _MOST_PAIRS_FOR_EVERY_DIGIT:  # one within a millionth of their range does as well
        slack = max(slack, 1e-6 * np.ptp(ordered))
    low, high = 2 * ordered[0] - slack, 2 * ordered[-1] + slack
    while high - low > slack:
        middle = (low + high) / 2
        low, high = (low, middle) if np.maximum(up_to(middle) - first, 0).sum() > position else (middle, high)
    partner = up_to(high) - 1
    return float((ordered + ordered[partner])[partner >= first].max() / 2)
