"""Rounding is no difference: equal values must give zero, and equal differences must tie."""

import math

import numpy as np

from forseti_dist.data.table import Floats

_SIGNIFICANT_DIGITS = 12
_SINGLE_ERROR = 2.0**-24  # relative, of a float32
_VALUES_LOOKED_AT = 40


def at_common_precision(values: Floats) -> Floats:
    """[arm, repetition], all rounded to float32 if some arm's were saved as that, in binary or as text."""
    if not any(_is_single(each) or _is_single_as_text(each) for each in values[:, :_VALUES_LOOKED_AT]):
        return values
    return _rounded(values)


def differences(first: Floats, second: Floats) -> Floats:
    scale = np.fmax.reduce(np.fmax(np.abs(first), np.abs(second)), initial=0)
    found = (first - second).round(_SIGNIFICANT_DIGITS - math.ceil(math.log10(scale or 1)))
    if _is_single(np.append(first[:_VALUES_LOOKED_AT], second[:_VALUES_LOOKED_AT])):
        differing = np.flatnonzero(np.abs(found) > 0)
        errors = _SINGLE_ERROR * (np.abs(first) + np.abs(second))
        found[differing] = np.copysign(_tied(np.abs(found[differing]), errors[differing]), found[differing])
    return found


def _tied(sizes: Floats, errors: Floats) -> Floats:
    """Runs of sizes that are all within rounding of each other become one size."""
    order = np.argsort(sizes)
    ordered, reach = sizes[order], errors[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > reach + np.roll(reach, 1))
    run = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(sizes)))
    low, high, widest = (
        each.reduceat(of, starts)[run]
        for each, of in ((np.minimum, ordered), (np.maximum, ordered), (np.maximum, reach))
    )
    found = np.empty_like(sizes)
    found[order] = np.where(high - low <= 2 * widest, (low + high) / 2, ordered)
    return found


def _rounded(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)


def _is_single(values: Floats) -> bool:
    """Numbers such as 3 and 0.25 are exact in any precision, and so tell nothing."""
    values = values[~np.isnan(values)]
    return bool((_rounded(values) == values).all() and (np.frexp(values)[0] * 2**18 % 1).any() and (values % 1).any())


def _is_single_as_text(values: Floats) -> bool:
    """Each is the shortest text of a float32, and some need its last digits."""
    values = values[~np.isnan(values)]
    if not all(float(f"{value:.9g}") == value for value in values) or all(
        float(f"{value:.7g}") == value for value in values
    ):
        return False
    return all(float(str(np.float32(value))) == value for value in values)
