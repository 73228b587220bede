"""Rows that are in a table more than once, as opposed to those that are alike because its columns are coarse."""

import math

import numpy as np
import pandas as pd

from forseti_dist.data.row_hashes import Hashes, cell_hashes, row_hashes
from forseti_dist.data.table import Column, Integers, Table

_SMALLEST_SHARE = 0.005  # fewer copies than this move no metric
_IMPROBABLE = 0.3  # twins that chance would give a row, if the columns were independent
_MOST_AGREEMENT = 0.9  # a column that is nearly constant tells nothing
_TIMES_CHANCE, _STANDARD_ERRORS = 2.5, 3
_MOST_ALIKE = 30  # a row that more people share teaches a model nothing by being copied
_ROWS_SAMPLED, _MOST_TRIED = 50_000, 3


def copy_units(table: Table) -> Integers | None:
    """A number for each row, the same for its copies; or None if the table has none.

    Copies may differ in one column, such as a running number or the batch that they came with.
    """
    label, columns = Column("", table.label), [*table.features, *table.sensitive]
    hashes = row_hashes([*columns, label])
    fewest = (as_it_is := _share_repeated(hashes)) + _SMALLEST_SHARE
    shares = np.array([_share_repeated(hashes - cell_hashes(column)) for column in columns])
    telling = [columns[at] for at in np.argsort(-shares)[:_MOST_TRIED] if shares[at] >= fewest and len(columns) > 2]
    for left_out in [None] * (as_it_is >= _SMALLEST_SHARE) + telling:
        kept = [column for column in columns if column is not left_out]
        if (
            is_improbable := _if_copied([*kept, label], hashes if left_out is None else hashes - cell_hashes(left_out))
        ) is not None:
            # Without the label, or a model would only ever meet a row's twins that have the other one.
            alike = pd.factorize(row_hashes(kept))[0]
            is_tied = (np.bincount(alike) <= _MOST_ALIKE) | (np.bincount(alike, is_improbable) > 0)
            return pd.factorize(np.where(is_tied[alike], alike, -1 - np.arange(len(alike))))[0]
    return None


def _share_repeated(hashes: Hashes) -> float:
    """Sampling by hash keeps or drops all of a row's occurrences."""
    sample = (
        hashes if len(hashes) <= _ROWS_SAMPLED else hashes[hashes < np.uint64(2**64 * _ROWS_SAMPLED // len(hashes))]
    )
    return 1 - len(pd.unique(sample)) / max(len(sample), 1)


def _if_copied(columns: list[Column], hashes: Hashes) -> np.ndarray | None:
    """Which rows chance would hardly repeat, if too many of them are repeated.

    Coincidence leaves near misses: rows that agree in all columns but one. Copying does not. So a table has copies if,
    for every column, its improbable rows have far more twins than their near misses there would explain.
    """
    kind, hashes = pd.factorize(hashes)
    one_of_each = np.empty(len(hashes), np.int64)
    one_of_each[kind] = np.arange(len(kind))
    columns = [column.take(one_of_each) for column in columns]
    expected, agreements = _by_chance(columns)
    times, is_improbable = np.bincount(kind), expected < _IMPROBABLE
    if (times[is_improbable] - 1).sum() < _SMALLEST_SHARE * len(kind):
        return None
    twins = np.count_nonzero(times[is_improbable] > 1)
    for column, agreement in zip(columns, agreements, strict=True):
        if agreement <= _MOST_AGREEMENT:
            near_misses = pd.Index(hashes - cell_hashes(column)).duplicated(keep=False)[is_improbable].sum()
            by_chance = near_misses * agreement / (1 - agreement)
            if twins < _TIMES_CHANCE * by_chance + _STANDARD_ERRORS * math.sqrt(by_chance):
                return None
    return is_improbable[kind]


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
