"""One-sided tests on paired differences, each with the effect and interval that belong to it."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from forseti_dist.analysis.ranks import MOST_PAIRS_FOR_EXACT, signed_rank_test, signed_ranks, sum_distribution
from forseti_dist.analysis.walsh import walsh_averages
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import mean_of_defined, rate, variance_of_defined
from forseti_dist.metrics.proportions import TAIL

_POWER = 0.8
_WILCOXON_EFFICIENCY = 3 / math.pi
_MOST_REPETITIONS, _STEP = 1e9, 1e-6
_quantile = NormalDist().inv_cdf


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
    unseen_variance: float = 0.0  # of an effect, which no repetition shows

    @property
    def test_name(self) -> str:
        return {"independent": "wilcoxon", "resplits": "corrected_t", "fixed": "bootstrap"}[self.kind]

    def test(self, differences: Floats, alternative: str) -> Finding:
        if self.kind == "independent":
            return wilcoxon(differences[~np.isnan(differences)], alternative)
        return self.t_test(differences, alternative)

    def p_value(self, differences: Floats, alternative: str) -> float:
        """Without the work of an interval."""
        defined = differences[~np.isnan(differences)]
        if self.kind == "independent" and len(defined):
            return signed_rank_test(defined, alternative)[1]
        return self.t_test(differences, alternative).p_value

    def lead(self, differences: Floats) -> float:
        """Its sign says which way the test leans. For Wilcoxon's, the mean may say otherwise."""
        defined = differences[~np.isnan(differences)]
        return float(signed_ranks(defined).sum() if self.kind == "independent" else self._effect(defined))

    def t_test(self, differences: Floats, alternative: str) -> Finding:
        """For a fixed test set, the first difference is the real one and the others are its resamples'."""
        defined = differences[~np.isnan(differences)]
        if len(defined) < 2 or (self.kind == "fixed" and np.isnan(differences[0])):
            return Finding()
        if not defined.any():
            return Finding(0.0, 1.0, 0.0, 0.0, 0.0)
        from scipy import special  # a fifth of a second, which Wilcoxon's test does without

        effect = self._effect(defined)
        error = math.sqrt(self.variance_factor(len(defined)) * defined.var(ddof=1) + self.unseen_variance)
        statistic = effect / error if error else math.copysign(math.inf, effect)
        p_value = special.stdtr(len(defined) - 1, -statistic if alternative == "greater" else statistic)
        margin = -special.stdtrit(len(defined) - 1, TAIL) * error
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
        if len(defined) < 2 or (self.kind == "fixed" and np.isnan(gains[0])) or (effect := self._effect(defined)) <= 0:
            return np.nan
        variance, fewest = defined.var(ddof=1), len(defined) + 1.0
        if self.kind == "independent":
            # Even if all signs agree, fewer pairs than this cannot reach alpha.
            variance, fewest = variance / _WILCOXON_EFFICIENCY, max(fewest, -math.log2(alpha))
        # The normal approximation, with Guenther's (1981) allowance for the t-distribution.
        z, allowance = _quantile(_POWER) - _quantile(alpha), _quantile(alpha) ** 2 / 2
        noise = variance * (z / effect) ** 2
        lasting = self.variance_factor(math.inf)
        if (room := 1 - noise * lasting - self.unseen_variance * (z / effect) ** 2) <= 0:
            return np.inf
        needed = max(fewest, (noise * (self.variance_factor(1) - lasting) + allowance) / room)
        return float(math.ceil(needed)) if needed <= _MOST_REPETITIONS else np.inf

    def centre(self, values: Floats) -> Floats:
        """The mean of the defined values on the last axis. A fixed test set counts as it is, without its resamples."""
        return mean_of_defined(values[..., :1] if self.kind == "fixed" else values)

    def p_above_zero(self, values: Floats) -> Floats:
        """As `t_test`, for many series at once."""
        from scipy import special

        effect, (error, freedom) = self.centre(values), self._error(values)
        return special.stdtr(freedom, -np.where(error > 0, rate(effect, error), np.where(effect > 0, np.inf, -np.inf)))

    def half_width(self, values: Floats) -> Floats:
        """Of each series' 95% interval."""
        from scipy import special

        error, freedom = self._error(values)
        return -special.stdtrit(freedom, TAIL) * error

    def _error(self, values: Floats) -> tuple[Floats, Floats]:
        defined = np.maximum((~np.isnan(values)).sum(axis=-1), 1)
        return np.sqrt(self.variance_factor(defined) * variance_of_defined(values)), np.where(
            defined > 1, defined - 1, np.nan
        )

    def _effect(self, defined: Floats) -> float:
        return float(defined[:1].sum() if self.kind == "fixed" else defined.sum() / max(len(defined), 1))


def linearised(function: Callable[..., Floats], design: Design, *series: Floats) -> Floats:
    """By repetition, values whose mean is the function of the series' means, and whose spread gives its error.

    This is the delta method. The mean of each repetition's own ratio would be biased by its noise.
    """
    centres = [design.centre(each)[..., None] for each in series]
    nearby = function(*(centre + _STEP * (each - centre) for centre, each in zip(centres, series, strict=True)))
    return (at_centre := function(*centres)) + (nearby - at_centre) / _STEP


def wilcoxon(differences: Floats, alternative: str) -> Finding:
    """The signed-rank test (Wilcoxon 1945), and the Hodges-Lehmann (1963) estimate of the shift."""
    if len(differences) == 0:
        return Finding()
    last, outer = len(differences) * (len(differences) + 1) // 2 - 1, _critical_rank_sum(len(differences))
    ends = [outer, last - outer] if outer >= 0 else []
    below, above, *interval = walsh_averages(differences, [last // 2, (last + 1) // 2, *ends])
    return Finding(*signed_rank_test(differences, alternative), (below + above) / 2, *(interval or (-np.inf, np.inf)))


def _critical_rank_sum(pairs: int) -> int:
    """The largest rank sum whose lower tail is within the interval's; -1 if there is none."""
    if pairs > MOST_PAIRS_FOR_EXACT:
        spread = math.sqrt(pairs * (pairs + 1) * (2 * pairs + 1) / 24)
        return math.floor(pairs * (pairs + 1) / 4 - 0.5 + _quantile(TAIL) * spread)
    return int(sum_distribution(tuple(range(1, pairs + 1))).searchsorted(TAIL, side="right")) - 1
