"""Intervals for a rate, and for the difference and the ratio of two."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import rate

TAIL = 0.025  # on each side of a 95% interval
_BEYOND_DOUBT, _FEWEST_ROWS = 0.001, 5


def exact_interval(part: Floats, whole: Floats, tail: float = TAIL) -> Floats:
    """Clopper and Pearson's (1934). Shorter ones miss too often on rare outcomes, and in the far tails."""
    from scipy.special import betaincinv

    rest = np.maximum(whole - part, 0)
    low = np.where(part > 0, betaincinv(part, rest + 1, tail), 0)
    high = np.where(rest > 0, 1 - betaincinv(rest, part + 1, tail), 1)
    return np.where(whole > 0, [low, high], np.nan)


class Rates(NamedTuple):
    """Independent rates with their intervals, which combine by Newcombe's (1998) and Zou and Donner's (2008) rule."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, part: Floats, whole: Floats, tail: float = TAIL) -> Rates:
        return cls(rate(part, whole), *exact_interval(part, whole, tail))

    def at(self, index: object) -> Rates:
        return Rates(*(each[index] for each in self))  # type: ignore[call-overload]

    def least_over(self, other: Rates) -> Floats:
        """The lower end for this rate less the other."""
        return self.value - other.value - np.hypot(self.value - self.low, other.high - other.value)

    def least_ratio(self, other: Rates) -> Floats:
        """The lower end for this rate over the other."""
        product, ours = self.value * other.value, self.low * (2 * self.value - self.low)
        theirs = other.high * (2 * other.value - other.high)
        found = rate(ours, product + np.sqrt(np.maximum(product**2 - ours * theirs, 0)))
        return np.where(self.value == 0, 0 * other.value, found)

    def most_ratio(self, other: Rates) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / other.least_ratio(self)


def stands_out(part: Floats, whole: Floats, is_large: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The small groups whose rate differs beyond doubt from that of the large ones together."""
    tail = _BEYOND_DOUBT / np.count_nonzero(~is_large)
    each, rest = Rates.of(part, whole, tail), Rates.of(part[is_large].sum(), whole[is_large].sum(), tail)
    return (whole >= _FEWEST_ROWS) & (np.maximum(each.least_over(rest), rest.least_over(each)) > 0)
