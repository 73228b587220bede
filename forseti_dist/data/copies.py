"""Rows that are in a table more than once, as opposed to those that are alike because its columns are coarse."""

import numpy as np
import pandas as pd

from forseti_dist.data.row_hashes import cell_hashes, row_hashes
from forseti_dist.data.table import Column, Integers, Table

_SMALLEST_SHARE = 0.005  # fewer copies than this move no metric
_IMPROBABLE = 0.01  # twins that chance would give a row, if the columns were independent
_MOST_AGREEMENT = 0.9  # a column that is nearly constant tells nothing
_TIMES_CHANCE = 5


def copy_units(table: Table) -> Integers | None:
    """A number for each row, the same for its copies; or None if the table has none.

    Coincidence leaves near misses: rows that agree in all columns but one. Copying does not. So a table has copies if,
    for every column, its improbable rows have far more twins than their near misses there would explain.
    """
    columns = [*table.features, *table.sensitive, Column("", table.label)]
    kind, hashes = pd.factorize(row_hashes(columns))
    if len(kind) - len(hashes) < (fewest := _SMALLEST_SHARE * len(kind)):
        return None
    one_of_each = np.empty(len(hashes), np.int64)
    one_of_each[kind] = np.arange(len(kind))
    columns = [column.take(one_of_each) for column in columns]
    expected, agreements = _by_chance(columns)
    times = np.bincount(kind)
    is_improbable = expected < _IMPROBABLE
    if (times[is_improbable] - 1).sum() < fewest:
        return None
    twins = np.count_nonzero(times[is_improbable] > 1)
    for column, agreement in zip(columns, agreements, strict=True):
        if agreement <= _MOST_AGREEMENT:
            near_misses = pd.Index(hashes - cell_hashes(column)).duplicated(keep=False)[is_improbable].sum()
            if twins < _TIMES_CHANCE * near_misses * agreement / (1 - agreement):
                return None
    return pd.factorize(np.where(expected[kind] < 1, kind, -1 - np.arange(len(kind))))[0]


def _by_chance(columns: list[Column]) -> tuple[np.ndarray, list[float]]:
    """Each row's expected twins, and how often two rows agree in each column."""
    rows = columns[0].rows
    expected, agreements = np.full(rows, float(rows)), []
    for column in columns:
        value = pd.factorize(column.values, use_na_sentinel=False)[0]
        shares = ((np.bincount(value) - 1) / rows)[value]  # of the other rows
        expected *= shares
        agreements.append(shares.mean())
    return expected, agreements
