"""Shifting groups' class counts until their positive rates agree (Calders and Verwer 2010)."""

import math
from collections.abc import Sequence

import numpy as np

from forseti_dist.base.odds import Floats

_STEP = 0.01


def balance(
    counts: Floats,
    evidence: Sequence[Floats],
    weights: Sequence[Floats] | None,
    positives: float,
    tolerance: float,
    max_steps: int,
) -> Floats:
    """New counts[class, group]. `evidence` has the log-likelihood ratios of each group's rows, and `weights` theirs."""
    # For each group, how many rows come from each place in its order onwards.
    onwards: list[Sequence[float]] = [range(len(ratios), -1, -1) for ratios in evidence]
    if weights is not None:
        highest_first = (each[np.argsort(-ratios)] for each, ratios in zip(weights, evidence, strict=True))
        onwards = [[*np.cumsum(each)[::-1].tolist(), 0.0] for each in highest_first]
    evidence = [np.sort(ratios) for ratios in evidence]
    by_group, sizes = counts.T.tolist(), [rows[0] for rows in onwards]

    def accepted_in(group: int) -> float:
        negative, positive = by_group[group]
        return onwards[group][int(evidence[group].searchsorted(math.log(negative) - math.log(positive)))]

    accepted = [accepted_in(group) for group in range(len(sizes))]
    rates = [count / size for count, size in zip(accepted, sizes, strict=True)]
    for _ in range(max_steps):
        lowest, highest = min(rates), max(rates)
        if highest - lowest <= tolerance:
            break
        group, source = (rates.index(lowest), 0) if sum(accepted) < positives else (rates.index(highest), 1)
        moved = _STEP * by_group[group][source]
        by_group[group][source] -= moved
        by_group[group][1 - source] += moved
        accepted[group] = accepted_in(group)
        rates[group] = accepted[group] / sizes[group]
    return np.array(by_group).T
