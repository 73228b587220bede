"""Which datasets share rows, and so are one piece of evidence and not several."""

import math
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from forseti_dist.data.table import Integers, Table

_ROWS_COMPARED = 20_000
_STANDARD_ERRORS = 4.5


class Cut(NamedTuple):
    """Some rows of a source. Without positions, they may be any."""

    source: Hashable
    positions: Integers | None = None
    table: Table | None = None


def first_sharing(cuts: Sequence[Cut]) -> list[int]:
    """For each, the first that it shares rows with, directly or through others."""
    first, contents = list(range(len(cuts))), _Contents(cuts)
    for one, other in combinations(range(len(cuts)), 2):
        if first[one] == first[other]:
            continue
        if _meet(cuts[one], cuts[other]) if cuts[one].source == cuts[other].source else contents.meet(one, other):
            kept, merged = sorted((first[one], first[other]))
            first = [kept if each == merged else each for each in first]
    return first


def _meet(one: Cut, other: Cut) -> bool:
    return one.positions is None or other.positions is None or bool(np.isin(one.positions, other.positions).any())


class _Contents:
    """For files or frames that were cut from one table before the job saw them."""

    def __init__(self, cuts: Sequence[Cut]) -> None:
        tables = [cut.table or Table((), (), np.empty(0, np.uint8)) for cut in cuts]
        self._columns = [{column.name: column for column in (*table.features, *table.sensitive)} for table in tables]
        self._rows = [len(table.label) for table in tables]
        self._hashes: dict[tuple[int, frozenset[str]], np.ndarray] = {}

    def meet(self, one: int, other: int) -> bool:
        """Of the rows that occur twice in all, chance puts a known share into both tables, however coarse they are."""
        if not (shared := frozenset(self._columns[one].keys() & self._columns[other].keys())):
            return False
        # Sampling by hash keeps or drops all of a row's occurrences.
        limit = np.uint64((2**64 - 2**12) * min(1.0, _ROWS_COMPARED / max(self._rows[one], self._rows[other])))
        ours, theirs = (each[: each.searchsorted(limit)] for each in (self._sorted(at, shared) for at in (one, other)))
        values, times = np.unique(np.concatenate([ours, theirs]), return_counts=True)
        twice = values[times == 2]
        in_both = int((ours.searchsorted(twice, "right") - ours.searchsorted(twice) == 1).sum())
        chance = 2 * self._rows[one] * self._rows[other] / (self._rows[one] + self._rows[other]) ** 2
        return in_both - chance * len(twice) > _STANDARD_ERRORS * math.sqrt(len(twice) * chance * (1 - chance)) + 2

    def _sorted(self, at: int, names: frozenset[str]) -> np.ndarray:
        from forseti_dist.data.row_hashes import row_hashes  # loads pandas, which synthetic data does without

        if (at, names) not in self._hashes:
            hashes = np.sort(row_hashes(self._columns[at][name] for name in names))
            self._hashes[at, names] = hashes[: 2 * _ROWS_COMPARED].copy()
        return self._hashes[at, names]
