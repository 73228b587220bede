"""A labelled table as plain arrays, which is all that a trial needs."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.threads import in_threads

Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

MISSING = "(missing)"
_MOST_ROWS_COPIED = 100_000
_FEWEST_ROWS_IN_THREADS = 20_000


@dataclass(frozen=True)
class Column:
    """Numbers (NaN where missing) or, with `levels`, positions in them (-1 where missing)."""

    name: str
    values: NDArray
    levels: tuple[str, ...] | None = None

    @property
    def rows(self) -> int:
        return len(self.values)

    def take(self, rows: Integers) -> Column:
        if len(rows) > _MOST_ROWS_COPIED:
            return _Taken(self, rows)
        return Column(self.name, self.values.take(rows), self.levels)

    def part(self, rows: slice) -> Column:
        return Column(self.name, self.values[rows], self.levels)

    def as_groups(self) -> Column:
        """These categories as a sensitive attribute, in which missing values are a named group."""
        assert self.levels is not None
        if not (self.values < 0).any():
            return self
        levels = self.levels if MISSING in self.levels else (*self.levels, MISSING)
        return Column(self.name, np.where(self.values < 0, levels.index(MISSING), self.values), levels)


class _Taken(Column):
    """Rows of a large column, copied out at each use, so that no worker keeps a table of its own."""

    _whole: Column
    _rows: Integers

    def __init__(self, whole: Column, rows: Integers) -> None:
        self.__dict__.update(name=whole.name, levels=whole.levels, _whole=whole, _rows=rows)

    @property
    def values(self) -> NDArray:
        return self._whole.values.take(self._rows)

    @property
    def rows(self) -> int:
        return len(self._rows)

    def take(self, rows: Integers) -> Column:
        return self._whole.take(self._rows.take(rows))

    def part(self, rows: slice) -> Column:
        return self._whole.take(self._rows[rows])


@dataclass(frozen=True)
class Table:
    features: tuple[Column, ...]
    sensitive: tuple[Column, ...]
    label: Bytes  # 1 is the favourable outcome; empty in rows that are only to be scored
    weight: Floats | None = None  # above 0: a row counts as that many. None where each counts once

    def take(self, rows: Integers) -> Table:
        return Table(
            tuple(column.take(rows) for column in self.features),
            tuple(column.take(rows) for column in self.sensitive),
            self.label.take(rows),
            None if self.weight is None else self.weight.take(rows),
        )

    def select(self, features: Sequence[str], sensitive: Sequence[str]) -> Table:
        columns = {column.name: column for column in (*self.features, *self.sensitive)}
        chosen = (tuple(columns[name] for name in names) for names in (features, sensitive))
        return Table(next(chosen), next(chosen), self.label, self.weight)

    def content_hash(self) -> str:
        content = hashlib.sha256(self.label.data)
        for column in (*self.features, *self.sensitive):
            content.update(json.dumps([column.name, column.levels]).encode())
            content.update(np.ascontiguousarray(column.values).data)
        if self.weight is not None:
            content.update(np.ascontiguousarray(self.weight).data)
        return content.hexdigest()


def by_column[Result](
    threads: int, work: Callable[..., Result], columns: Sequence[Column], *more: Iterable
) -> list[Result]:
    """As `map`, in threads if the columns are long enough to repay them."""
    is_long = threads > 1 and bool(columns) and columns[0].rows >= _FEWEST_ROWS_IN_THREADS
    return in_threads(threads if is_long else 1, work, columns, *more)


def intersect(attributes: Sequence[Column], rows: int) -> tuple[Integers, Integers]:
    """Each row's intersectional group, and each group's level of every attribute.

    Only combinations that occur get a group, so there are never more groups than rows.
    """
    group = np.zeros(rows, np.int64)
    members = np.zeros((1, 0), np.int64)
    for attribute in attributes:
        size = len(attribute.levels or ())
        combined = group * size + attribute.values
        if len(members) * size <= 4 * rows:
            occurs = np.bincount(combined) > 0
            present, group = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[combined]
        else:
            present, group = np.unique(combined, return_inverse=True)
        members = np.column_stack([members[present // size], present % size])
    return group, members
