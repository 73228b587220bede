"""Scores of rows with one column's values replaced. The model is asked about each distinct row once."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.explain.core.tables import Score, columns_of, laid_out_as, rows_per_call

_MOST_CELLS_PER_KEY = 8  # beyond this, sorting keys beats a table of all possible ones
_NEARLY_ALL = 0.9  # when this share is distinct, looking for repeats costs more than it saves


class Variations:
    def __init__(self, score: Score, table: Table, unread: Collection[str] = ()) -> None:
        """`unread` are columns that the model is known not to read."""
        self._score, self._table, self._unread = score, table, unread
        self._columns = columns_of(table)

    @cached_property
    def own_scores(self) -> Floats:
        examples, kind = _distinct(self._row_hashes)
        return self._ask(examples, 0, self._columns[0].take(examples))[kind]

    def scores(self, position: int, values: Column, chosen: Integers) -> Floats:
        """[variation, row]: each row's score when that column holds `values` at `chosen[variation, row]`.

        A last axis of 1 in `chosen` gives every row the same value.
        """
        if values.name in self._unread:
            return np.tile(self.own_scores, (len(chosen), 1))
        return self._asked_once(position, values, chosen)

    @cached_property
    def _row_hashes(self) -> NDArray[np.uint64]:
        """Rows are told apart by 64-bit hashes: among a million, two collide once in 30 million tables."""
        read = (position for position, column in enumerate(self._columns) if column.name not in self._unread)
        return sum(map(self._hashes, read), np.zeros(len(self._columns[0].values), np.uint64))

    def _hashes(self, position: int) -> NDArray[np.uint64]:
        return _hashed(_keys(self._columns[position]), position)

    def _asked_once(self, position: int, values: Column, chosen: Integers) -> Floats:
        rests, rest = _distinct(self._row_hashes - self._hashes(position))
        kinds, kind = _distinct(_keys(values))
        if len(rests) > _NEARLY_ALL * len(rest) and len(kinds) > _NEARLY_ALL * len(kind):
            chosen = np.broadcast_to(chosen, (len(chosen), len(rest)))
            rows = np.tile(np.arange(len(rest)), len(chosen))
            return self._ask(rows, position, values.take(chosen.ravel())).reshape(chosen.shape)
        asked, pair = _occurring(kind.take(chosen) + rest * len(kinds), len(rests) * len(kinds))
        rows, which = np.divmod(asked, len(kinds))
        return self._ask(rests.take(rows), position, values.take(kinds.take(which))).take(pair)

    def _ask(self, rows: Integers, position: int, replacement: Column) -> Floats:
        scores, step = np.empty(len(rows)), rows_per_call(len(self._columns))
        values = replacement.values
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            columns = [column.take(rows[part]) for column in self._columns]
            columns[position] = Column(replacement.name, values[part], replacement.levels)
            scores[part] = self._score(laid_out_as(self._table, columns))
        return scores


def _keys(column: Column) -> NDArray[np.uint64]:
    if column.levels is not None:
        return (column.values + 1).astype(np.uint64)
    return column.values.astype(np.float64).view(np.uint64)


def _hashed(keys: NDArray[np.uint64], position: int) -> NDArray[np.uint64]:
    bits = keys + np.uint64((position + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(32))


def _occurring(keys: NDArray, bound: int) -> tuple[NDArray, Integers]:
    """As `np.unique` with its inverse, for keys below `bound`."""
    if bound > _MOST_CELLS_PER_KEY * keys.size:
        distinct, inverse = np.unique(keys, return_inverse=True)
        return distinct, inverse.reshape(keys.shape)
    keys, occurs, position = keys.view(np.int64), np.zeros(bound, bool), np.empty(bound, np.int64)
    occurs[keys] = True
    distinct = np.flatnonzero(occurs)
    position[distinct] = np.arange(len(distinct))
    return distinct, position.take(keys)


def _distinct(keys: NDArray[np.uint64]) -> tuple[Integers, Integers]:
    """A position of each distinct key, and which of those each key is."""
    distinct, kind = _occurring(keys, int(keys.max()) + 1)
    examples = np.empty(len(distinct), np.int64)
    examples[kind] = np.arange(len(keys))
    return examples, kind
