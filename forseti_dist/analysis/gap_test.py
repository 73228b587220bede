"""Which of two gaps is the smaller? A paired t-test on their means, since their squares are too skewed to rank.

A square's variance grows with its size, so a plain t-test takes a gap that came out small by luck for a precise one.
The test is therefore made on the root of the square plus a constant, where the variance is about even (Anscombe 1948).
"""

import math
from functools import cached_property

import numpy as np

from forseti_dist.analysis.paired import Design
from forseti_dist.data.table import Floats
from forseti_dist.metrics.gaps import root
from forseti_dist.metrics.proportions import TAIL

_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
_CIRCLE = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_RADII = np.append(0, np.geomspace(0.05, 200, 150))
_ROUNDING = 1e-14
_FIVE_PERCENT_POINT = 1.645
# Within so many standard errors of 0 a root is steep, so that either gap's error alone can carry the difference. The
# 5% point is then that of a mixture of chi-squares (Chernoff 1954), which is up to this much further out.
_NEAR_ZERO, _WIDENING_NEAR_ZERO = 4, 1.25


class GapTest:
    """That the first gap is smaller than the second, from their squares by repetition."""

    def __init__(
        self, first: Floats, second: Floats, design: Design, freedom: float = 1, grain: Floats | float = 0
    ) -> None:
        both = np.array([first, second])
        is_paired = ~np.isnan(both).any(axis=0)
        both = both[:, is_paired & (is_paired[:1].all() or design.kind != "fixed")]
        self.pairs, self._design, self._both = both.shape[1], design, both
        self._squares = design.centre(both) if self.pairs else np.full(2, np.nan)
        self.gaps = self.median_gaps = root(self._squares)
        if self.pairs > 1:
            noise, factor = _noise(self._squares, both.var(axis=1, ddof=1), freedom), design.variance_factor(self.pairs)
            # The square is skewed, and so lies under its mean more often than not, by about the noise.
            self.median_gaps = root(self._squares + noise * min(factor, 1))
            # Pairs of rows tell a square. Fresh test sets add theirs up, and resplits pair up more of one table's rows.
            hidden = grain * min(factor, 1) ** (1 if design.kind == "independent" else 2) * np.ones(2)
            self._offset = (freedom * noise + hidden).max() / 2 + _ROUNDING
            self._roots = np.sqrt(np.maximum(self._squares, -self._offset / 2) + self._offset)
            slopes = both / (2 * self._roots[:, None])
            self._covariance = factor * np.cov(slopes)
            if design.kind == "independent":
                self._covariance *= _allowance_for_skew(slopes[1] - slopes[0]) ** 2
            self._covariance += np.diag(hidden * (4 * self.gaps**2 + 2 * hidden) / (2 * self._roots) ** 2)

    @cached_property
    def p_value(self) -> float:
        """It is smaller only if the second is above 0, so that must be shown too."""
        if self.pairs < 2:
            return np.nan
        (first, both), (_, second) = self._covariance
        return max(self._tail(self._roots[1] - self._roots[0], first + second - 2 * both), self.p_second_has_gap)

    @property
    def p_second_has_gap(self) -> float:
        if self.pairs < 2:
            return np.nan
        return self._tail(self._roots[1] - math.sqrt(self._offset), self._covariance[1, 1])

    def interval(self) -> tuple[float, float]:
        """Of the first gap less the second, at 95%."""
        if self.pairs < 2:
            return np.nan, np.nan
        from scipy import special

        reached = np.append(self._within(-special.stdtrit(self.pairs - 1, np.array([TAIL]))), -np.diff(self.gaps))
        return reached.min(), reached.max()

    def p_within(self, margin: float) -> float:
        """That the gaps differ by less than the margin: how wide an interval still lies inside it."""
        if self.pairs < 2:
            return np.nan
        inside = np.maximum.accumulate(np.abs(self._within(_RADII)).max(axis=1)) < margin
        return self._tail(_RADII[inside][-1], 1) if inside[0] else 1.0

    def repetitions_needed(self, alpha: float) -> float:
        first, second = self._both
        return np.max([self._design.repetitions_needed(gains, alpha) for gains in (second - first, second)])

    def _within(self, radii: Floats) -> Floats:
        """[radius, angle]: the difference in gaps all round ellipses of so many standard errors."""
        if (self._roots - math.sqrt(self._offset) < _NEAR_ZERO * root(self._covariance.diagonal())).any():
            radii = radii * _WIDENING_NEAR_ZERO
        variances, axes = np.linalg.eigh(self._covariance)
        roots = self._roots[:, None, None] + radii[:, None] * (axes * root(variances) @ _CIRCLE)[:, None]
        first, second = root(np.maximum(roots, 0) ** 2 - self._offset)
        return first - second

    def _tail(self, effect: float, variance: float) -> float:
        from scipy import special

        if variance <= _ROUNDING**1.5:
            return float(effect <= _ROUNDING**0.75)
        return float(special.stdtr(self.pairs - 1, -effect / math.sqrt(variance)))


def _noise(square: Floats, variance: Floats, freedom: float) -> Floats:
    """The noise v in each of k degrees of freedom, given that a square q has the variance 4 q v + 2 k v²."""
    square = np.maximum(square, 0)
    return (np.sqrt(square**2 + freedom * variance / 2) - square) / freedom


def _allowance_for_skew(values: Floats) -> float:
    """How far skew moves the t-statistic's 5% point, as a factor, by the Cornish-Fisher expansion (Johnson 1978)."""
    deviations = values - values.mean()
    skew_of_mean = abs((deviations**3).sum()) / max(np.square(deviations).sum() ** 1.5, _ROUNDING**3)
    return 1 + skew_of_mean * (2 * _FIVE_PERCENT_POINT**2 + 1) / (6 * _FIVE_PERCENT_POINT)
