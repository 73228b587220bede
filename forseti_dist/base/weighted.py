"""Arithmetic on rows that each count as `weight` rows, or with None as one."""

import math

import numpy as np
from numpy.typing import NDArray

_TOTAL_BITS = 44  # leaves a double room to count each row 500 times


def weighted_mean(values: NDArray, weight: NDArray | None) -> float:
    return float(values.mean() if weight is None else (values * weight).sum() / weight.sum())


def in_units(weight: NDArray) -> tuple[NDArray[np.float64], float]:
    """Weights as whole numbers, whose sums are exact in any order, and what a weight of 1 has become.

    That is a power of two, so integer weights lose nothing.
    """
    one = 2.0 ** (_TOTAL_BITS - math.frexp(weight.sum())[1])
    return np.ceil(weight * one), one
