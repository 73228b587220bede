"""Rounding is no difference: equal values must give zero, and equal differences must tie."""

import math

import numpy as np

from forseti_dist.data.table import Floats

_SIGNIFICANT_DIGITS = 12
_SINGLE_ERROR = 2.0**-24  # relative, of a float32
_VALUES_LOOKED_AT = 40


def at_common_precision(values: Floats) -> Floats:
    """[arm, repetition], all rounded to float32 if some arm's were saved as that, in binary or as text."""
    first = np.nan_to_num(values[:, :_VALUES_LOOKED_AT])
    return _rounded(values) if _are_single(first).any() or _is_any_single_as_text(first) else values


def differences(first: Floats, second: Floats) -> Floats:
    scale = np.fmax.reduce(np.fmax(np.abs(first), np.abs(second)), initial=0)
    found = (first - second).round(_SIGNIFICANT_DIGITS - math.ceil(math.log10(scale or 1)))
    looked_at = np.concatenate([first[:_VALUES_LOOKED_AT], second[:_VALUES_LOOKED_AT]])
    if _are_single(looked_at[~np.isnan(looked_at)]):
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


def _are_single(values: Floats) -> np.ndarray:
    """Along the last axis. Numbers such as 3 and 0.25 are exact in any precision, and so tell nothing."""
    if not (are_exact := (_rounded(values) == values).all(axis=-1)).any():
        return are_exact
    return are_exact & (np.frexp(values)[0] * 2**18 % 1).any(axis=-1) & (values % 1).any(axis=-1)


def _is_any_single_as_text(rows: Floats) -> bool:
    """Whether a row's values are each the shortest text of a float32, and some need more than seven digits."""
    seventh_digit = 10 ** (np.floor(np.log10(np.abs(rows) + (rows == 0))) - 6)
    beyond = np.abs(rows / seventh_digit - np.rint(rows / seventh_digit)) * 100  # in units of the ninth digit
    could_be = (beyond > 0.5).any(axis=1) & (np.abs(beyond - np.rint(beyond)) < 1e-3).all(axis=1)
    return any((row.astype(np.float32).astype(str).astype(float) == row).all() for row in rows[could_be])
