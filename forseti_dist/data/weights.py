"""Survey weights: a row counts as that many rows, and tells as much as its share of the effective sample."""

import numpy as np

from forseti_dist.base.errors import InputError, counted
from forseti_dist.data.table import Column, Floats


def checked_weights(column: Column) -> Floats:
    """Some may be 0: those rows are to be left out."""
    weight = column.values
    if column.levels is not None:
        raise InputError(f"{column.name!r} should hold numbers, to serve as weights")
    for problem, found in (("missing", np.isnan(weight)), ("infinite", np.isinf(weight)), ("negative", weight < 0)):
        if found.any():
            raise InputError(f"the weight {column.name!r} is {problem} in {counted(int(found.sum()), 'row')}")
    if not weight.any():
        raise InputError(f"the weight {column.name!r} is zero in every row")
    return weight


def as_frequencies(weight: Floats) -> Floats | None:
    """Weights that are shares are scaled to a mean of 1, or smoothing and priors would swamp them."""
    weight = weight / min(weight.mean(), 1)
    return None if (weight == 1).all() else weight


def effective_rows(weight: Floats) -> float:
    """Kish's (1965) effective sample size."""
    return float(weight.sum() ** 2 / np.square(weight).sum())
