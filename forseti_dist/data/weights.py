"""Survey weights: a row counts as that many rows, and tells as much as its share of the effective sample."""

from dataclasses import replace

import numpy as np

from forseti_dist.base.errors import InputError, counted
from forseti_dist.data.table import Column, Floats, Table

MOST_REPEATS = 20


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


def for_fitting(table: Table) -> Table:
    """Large weights are a survey's. As counts they would make a model trust its rows a hundred times too much."""
    if table.weight is None or (mean := table.weight.mean()) <= MOST_REPEATS:
        return table
    return replace(table, weight=table.weight / mean)


def effective_rows(weight: Floats) -> float:
    """Kish's (1965) effective sample size."""
    return float(weight.sum() ** 2 / np.square(weight).sum())
