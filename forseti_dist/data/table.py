"""A labelled table as plain arrays, which is all that a trial needs."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forseti_dist.errors import InputError

Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

MISSING = "(missing)"


@dataclass(frozen=True)
class Column:
    """Numbers (NaN where missing) or, with `levels`, positions in them (-1 where missing)."""

    name: str
    values: NDArray
    levels: tuple[str, ...] | None = None

    def take(self, rows: Integers) -> "Column":
        return Column(self.name, self.values.take(rows), self.levels)

    def as_groups(self) -> "Column":
        """These categories as a sensitive attribute, in which missing values are a named group."""
        assert self.levels is not None
        if not (self.values < 0).any():
            return self
        levels = self.levels if MISSING in self.levels else (*self.levels, MISSING)
        return Column(self.name, np.where(self.values < 0, levels.index(MISSING), self.values), levels)


@dataclass(frozen=True)
class Table:
    features: tuple[Column, ...]
    sensitive: tuple[Column, ...]
    label: Bytes  # 1 is the favourable outcome; empty in rows that are only to be scored

    def take(self, rows: Integers) -> "Table":
        return Table(
            tuple(column.take(rows) for column in self.features),
            tuple(column.take(rows) for column in self.sensitive),
            self.label.take(rows),
        )

    def select(self, features: Sequence[str], sensitive: Sequence[str]) -> "Table":
        columns = {column.name: column for column in (*self.features, *self.sensitive)}
        return Table(tuple(columns[name] for name in features), tuple(columns[name] for name in sensitive), self.label)

    def content_hash(self) -> str:
        content = hashlib.sha256(self.label.data)
        for column in (*self.features, *self.sensitive):
            content.update(json.dumps([column.name, column.levels]).encode())
            content.update(np.ascontiguousarray(column.values).data)
        return content.hexdigest()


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


def split(table: Table, test_size: float, random: np.random.RandomState) -> tuple[Table, Table]:
    """Training and test rows, drawn at random with the same share of positives in both."""
    positives, negatives = np.flatnonzero(table.label), np.flatnonzero(table.label == 0)
    test_rows = round(test_size * len(table.label))
    test_positives = round(test_size * len(positives))
    in_test = np.zeros(len(table.label), bool)
    for rows, wanted in ((positives, test_positives), (negatives, test_rows - test_positives)):
        if not 0 < wanted < len(rows):
            raise InputError(
                f"a test_size of {test_size} on {len(table.label)} rows leaves the training or the test "
                "rows without one of the two outcomes"
            )
        in_test[random.permutation(rows)[:wanted]] = True
    return table.take(np.flatnonzero(~in_test)), table.take(np.flatnonzero(in_test))
