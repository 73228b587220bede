"""Choosing among a model's settings for each repetition, without the luck of the rows that will measure the choice.

It needs no further fit. A repetition's results are set against the others', and that part of the mean is taken out
which covaries with them. This is data fission (Leiner and others 2023), with the repetitions' own spread as the noise.
"""

import numpy as np

from forseti_dist.analysis.paired import Design
from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.counts import mean_of_defined, rate, variance_of_defined
from forseti_dist.metrics.gaps import root

_PRICES = np.concatenate([[1e-9], np.geomspace(1e-3, 1e3, 48), [1e9]])  # of the second loss, in the first's ranges
# At 1, the slope is about that of the rest's squared gap on the test rows'. But a lucky gap seems nearer to 0 than it
# is, and simulations then give up to 9% false wins.
_FOLDING = 0.6


def without_own_rows(values: Floats, design: Design, squares: Floats | None = None) -> Floats:
    """For each repetition, on the last axis, an estimate of the mean that is uncorrelated with its own value.

    Gaps come with their squares, since the way from those to the values has seen all repetitions.
    """
    if design.kind != "independent":
        return _from_other_rows(values, design, squares is not None)
    return _from_earlier(values) if squares is None else root(_from_earlier(squares))


def _from_earlier(values: Floats) -> Floats:
    """The mean of the results is then that of a martingale, so its t-test holds. The first goes by the last."""
    is_defined = ~np.isnan(values)
    before = (np.roll(each, 1, axis=-1) for each in (np.nan_to_num(values), is_defined))
    sums, counts = (np.concatenate([each[..., :1], each[..., 1:].cumsum(axis=-1)], axis=-1) for each in before)
    return np.where(is_defined, rate(sums, counts), np.nan)


def _from_other_rows(values: Floats, design: Design, is_gap: bool) -> Floats:
    """The other repetitions share its rows. But a table is its test rows and the rest, which so lie the other way."""
    means, counts = mean_of_defined(values)[..., None], np.maximum((~np.isnan(values)).sum(axis=-1, keepdims=True), 2)
    factor = design.variance_factor(counts)
    shared, least = factor - 1 / counts, -np.inf
    if is_gap:
        # It has no sign. Near 0 luck widens it either way, so a wide one in some rows says little of the rest.
        noise = variance_of_defined(values)[..., None]
        shared = shared * np.nan_to_num(rate(means**2, means**2 + _FOLDING * (0.5 + shared) * noise))
        least = np.sqrt(np.median(factor * noise)) / 2  # narrower gaps than this cannot be told apart
    return np.maximum(means - (1 + shared * counts) / (counts - 1) * (values - means), least)


def choices(losses: Floats, estimates: Floats) -> Integers:
    """From [loss, setting, repetition] to a setting by [price, repetition].

    At each price of the second loss, a repetition takes the setting with the least estimated sum.
    """
    ranges = np.ptp(mean_of_defined(losses), axis=1)
    first, second = np.where(np.isnan(estimates), np.inf, estimates / np.where(ranges > 0, ranges, 1)[:, None, None])
    return np.array([(first + price * second).argmin(axis=0) for price in _PRICES])
