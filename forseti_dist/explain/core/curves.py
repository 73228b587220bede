"""Individual conditional expectation (Goldstein, Kapelner, Bleich and Pitkin 2015).

Its mean over the rows is the partial dependence (Friedman 2001).
"""

from collections.abc import Collection

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.explain.core.tables import Score, position_of
from forseti_dist.explain.core.variations import Variations

POINTS = 50


def grid_of(column: Column, points: int = POINTS, fewest: int = 1) -> Column:
    """Values that occur: all, or if they are too many, the commonest categories or numbers spaced by rank.

    A category counts if `fewest` rows share it.
    """
    values = column.values
    if column.levels is None:
        distinct = np.unique(values[np.isfinite(values)])
    else:
        counts = np.bincount(values + 1)[1:]
        distinct = np.flatnonzero(counts >= fewest).astype(values.dtype)
    if len(distinct) == 0:
        raise InputError(
            f"column {column.name!r} has no values to vary it over" + f" that {fewest} rows share" * (fewest > 1)
        )
    if len(distinct) > points and column.levels is None:
        distinct = distinct[np.linspace(0, len(distinct) - 1, points).round().astype(int)]
    elif len(distinct) > points:
        distinct = np.sort(distinct[np.argsort(-counts[distinct], kind="stable")[:points]])
    return Column(column.name, distinct, column.levels)


def ice(score: Score, table: Table, grid: Column, unread: Collection[str] = ()) -> Floats:
    """[row, point]: each row's score when the column that `grid` names holds each of its values."""
    position = position_of(table, grid.name, "column")
    return Variations(score, table, unread).scores(position, grid, np.arange(len(grid.values))[:, None]).T
