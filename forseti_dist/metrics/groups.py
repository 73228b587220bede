"""Rates by group and by intersection."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forseti_dist.data.table import Floats
from forseti_dist.metrics.measure import CONFIDENCE, interval
from forseti_dist.metrics.tally import rate

# Each rate's numerator and denominator, as the cells (tn, fp, fn, tp) that they add up.
RATES = {
    "base_rate": ((2, 3), (0, 1, 2, 3)),
    "positive_rate": ((1, 3), (0, 1, 2, 3)),
    "tpr": ((3,), (2, 3)),
    "fpr": ((1,), (0, 1)),
    "fnr": ((2,), (2, 3)),
    "precision": ((3,), (1, 3)),
    "accuracy": ((0, 3), (0, 1, 2, 3)),
}
_JOIN = " & "
_MOST_DRAWS_AT_ONCE = 2_000_000


def rates_by_group(counts: NDArray, attributes: Sequence[str], names: NDArray, draws: int = 0) -> pd.DataFrame:
    """A row for each group of each attribute and for each intersection; and all that again for each model.

    Args:
        counts: [model, intersection, (tn, fp, fn, tp)].
        names: Each intersection's value of each attribute.
        draws: Bootstrap draws, for the columns `<rate>_low` and `<rate>_high`.
    """
    titles, groups, merged = [], [], []
    views = [(attribute, names[:, position]) for position, attribute in enumerate(attributes)]
    if len(attributes) > 1:
        views.append((_JOIN.join(attributes), np.array([_JOIN.join(row) for row in names], object)))
    for title, values in views:
        distinct, level = np.unique(values, return_inverse=True)
        merged.append(np.zeros((len(counts), len(distinct), 4), counts.dtype))
        np.add.at(merged[-1].swapaxes(0, 1), level, counts.swapaxes(0, 1))
        titles += [title] * len(distinct)
        groups += distinct.tolist()
    cells = np.concatenate(merged, axis=1).reshape(-1, 4)
    table = {"attribute": titles * len(counts), "group": groups * len(counts), "rows": cells.sum(axis=1)}
    sums = {name: [cells[:, chosen].sum(axis=1) for chosen in terms] for name, terms in RATES.items()}
    table |= {name: rate(*terms) for name, terms in sums.items()}
    for name, (part, whole) in sums.items() if draws else ():
        table[f"{name}_low"], table[f"{name}_high"] = _bootstrap(part, whole, draws)
    return pd.DataFrame(table)


def _bootstrap(part: NDArray, whole: NDArray, draws: int) -> Floats:
    """Resampling a group's rows draws its count from a binomial distribution.

    Where all rows agree every resample does too, so there the exact binomial bound stands in.
    """
    random, rows = np.random.default_rng(0), np.maximum(whole, 1)
    pieces = np.array_split(np.arange(len(rows)), 1 + len(rows) * draws // _MOST_DRAWS_AT_ONCE)
    low, high = np.hstack(
        [interval(random.binomial(rows[p], part[p] / rows[p], (draws, len(p))) / rows[p]) for p in pieces]
    )
    bound = ((1 - CONFIDENCE) / 2) ** (1 / rows)
    return np.where(whole > 0, [np.where(part == whole, bound, low), np.where(part == 0, 1 - bound, high)], np.nan)
