"""Tightening bounds until they hold in the population, and not only in the sample."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.table import Floats
from forseti_dist.models.thresholds.bounds import Bounds, Rates

_MOST_ROUNDS = 8


def promised[Rule](
    solve: Callable[[Bounds], tuple[Rule, Floats]], bounds: Bounds, rates: Rates, least_ratio: float, confidence: float
) -> Rule:
    """`solve` gives a rule and its cells' rates. The bounds are pairwise, on rows that no model was fitted on."""
    high, low = rates.pairs()
    pairs = slice(len(high))
    errors = NormalDist().inv_cdf(1 - (1 - confidence) / len(high))  # Bonferroni
    margin = np.zeros(len(high))
    for _ in range(_MOST_ROUNDS):
        rule, cell_rates = solve(bounds.tightened(margin))
        down, up = _wilson_reach(rates.values(cell_rates), rates.rows, errors)
        doubt = np.hypot(least_ratio * up[high], down[low])  # Newcombe (1998)
        excess = (bounds.on_cells @ cell_rates - bounds.limit)[pairs] + doubt
        if excess.max() <= 0:
            return rule
        margin = np.maximum(doubt, margin + np.where(excess > 0, excess, 0)) + bounds.precision[pairs]
    raise InputError(
        f"the data cannot promise this bound with confidence {confidence:g}: the smallest group's rate rests on "
        f"{rates.rows.min():,.0f} held-out rows, and chance alone can move a gap by {doubt.max():.3f}. "
        "Loosen the bound, merge small groups, or bring more rows."
    )


def _wilson_reach(rate: Floats, rows: Floats, errors: float) -> tuple[Floats, Floats]:
    """How far Wilson's interval reaches below and above a rate."""
    added = errors**2
    towards_half = added * (0.5 - rate) / (rows + added)
    half_width = errors * np.sqrt(rows * rate * (1 - rate) + added / 4) / (rows + added)
    return half_width - towards_half, half_width + towards_half
