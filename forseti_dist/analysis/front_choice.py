"""Choosing among a model's settings for each repetition, without the luck of the rows that will measure the choice.

It needs no further fit. A repetition's results are set against the others', and that part of the mean is taken out
which covaries with them. This is data fission (Leiner and others 2025), with the repetitions' own spread as the noise.
"""

import numpy as np

from forseti_dist.analysis.paired import Design
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import mean_of_defined, rate, variance_of_defined

_PRICES = np.concatenate([[1e-9], np.geomspace(1e-3, 1e3, 48), [1e9]])  # of the second loss, in the first's ranges
_FOLDING = 0.5  # of a mean gap's variance. With 2, simulations give false wins, and with 0 few true ones


def without_own_rows(values: Floats, design: Design, folds: int | None = None) -> Floats:
    """For each repetition, on the last axis, an estimate of the mean that is uncorrelated with its own value."""
    is_defined, count = ~np.isnan(values), values.shape[-1]
    if design.kind == "independent":
        # The earlier ones, so that the results' mean is that of a martingale, and its t-test holds. The first has the last.
        before = (np.roll(each, 1, axis=-1) for each in (np.nan_to_num(values), is_defined))
        sums, counts = (np.concatenate([each[..., :1], each[..., 1:].cumsum(axis=-1)], axis=-1) for each in before)
        return np.where(is_defined, rate(sums, counts), np.nan)
    # The others share rows with it. But a table is its test rows and the rest, so the rest lies the other way.
    means, counts = mean_of_defined(values)[..., None], np.maximum(is_defined.sum(axis=-1, keepdims=True), 2)
    share = design.variance_factor(counts) * counts / (counts - 1)
    if folds and count % folds == 0:  # every row is tested equally often
        share = design.variance_factor(np.inf)
    return means - share * (values - means)


def gaps_without_own_rows(gaps: Floats, design: Design, folds: int | None = None) -> Floats:
    """A gap has no sign. Near 0, luck either way widens it, so a wide one in some rows says little of the rest."""
    found, means = without_own_rows(gaps, design, folds), mean_of_defined(gaps)[..., None]
    if design.kind != "independent":
        variance = design.variance_factor(gaps.shape[-1]) * variance_of_defined(gaps)[..., None]
        signed = rate(means**2, means**2 + _FOLDING * variance)
        found = means + np.nan_to_num(signed) * (found - means)
    return np.maximum(found, 0)


def chosen(losses: Floats, estimates: Floats) -> tuple[Floats, Floats]:
    """From [loss, setting, repetition] to [loss, price, repetition], for both.

    At each price of the second loss, a repetition takes the setting with the least estimated sum.
    """
    ranges = np.ptp(mean_of_defined(losses), axis=1)
    first, second = np.where(np.isnan(estimates), np.inf, estimates / np.where(ranges > 0, ranges, 1)[:, None, None])
    picks = np.array([(first + price * second).argmin(axis=0) for price in _PRICES])[None]
    return np.take_along_axis(losses, picks, axis=1), np.take_along_axis(estimates, picks, axis=1)
