"""The trials of a plan that are not stored yet, cut into units of work."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain, compress, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.job.plan import PlainUnit, PlannedData

_MOST_TRIALS_PER_UNIT = 100
_UNITS_PER_WORKER = 8


class Series(NamedTuple):
    """The same models on one dataset, over repetitions: units that should cost about the same."""

    dataset: int
    keys: tuple[str, ...]
    repetitions: list[range]

    @property
    def total(self) -> int:
        return sum(map(len, self.repetitions))

    def units(self) -> Iterator[PlainUnit]:
        return zip(repeat(self.dataset), chain(*self.repetitions), repeat(self.keys))


class Pending:
    def __init__(self, planned: list[PlannedData], repetitions: int, stored: Mapping[str, NDArray]) -> None:
        self._missing: list[dict[str, NDArray[np.bool_]]] = []
        claimed: set[str] = set()
        for data in planned:
            fresh = [key for key in data.trials if key not in claimed]
            claimed.update(fresh)
            self._missing.append({key: ~np.isin(np.arange(repetitions), stored.get(key, [])) for key in fresh})
        sizes = [np.atleast_1d(np.sum(list(by_key.values()), axis=0, dtype=int)) for by_key in self._missing]
        self._splits = [int(np.count_nonzero(size)) for size in sizes]  # by dataset
        self.trials, self.splits = sum(int(size.sum()) for size in sizes), sum(self._splits)
        self.keys = [list(by_key) for by_key in self._missing]  # by dataset
        self.proven = claimed & stored.keys()  # the keys that have given a result before
        self.stored = len(claimed) * repetitions - self.trials

    def counts(self) -> list[dict[str, int]]:
        """For each dataset, how many repetitions each key lacks."""
        return [{key: int(lacks.sum()) for key, lacks in by_key.items() if lacks.any()} for by_key in self._missing]

    def series(self, workers: int) -> list[Series]:
        """A repetition's trials are parted only to keep all workers busy, which any one dataset may have to."""
        is_even = all(splits % workers == 0 for splits in self._splits)
        fewest_parts = 1 if is_even else math.ceil(_UNITS_PER_WORKER * workers / self.splits)
        return [
            Series(dataset, share, repetitions)
            for dataset, splits in enumerate(self._splits)
            if splits
            for keys, repetitions in _by_lack(self._missing[dataset]).items()
            for share in _shares(keys, max(fewest_parts, math.ceil(workers / splits)), is_dealt=splits < workers)
        ]


def _by_lack(missing: dict[str, NDArray[np.bool_]]) -> dict[tuple[str, ...], list[range]]:
    """The repetitions that lack each set of keys. Neighbouring ones mostly lack the same."""
    lacks, found = np.array(list(missing.values())), dict[tuple[str, ...], list[range]]()
    changes = np.flatnonzero((lacks[:, 1:] != lacks[:, :-1]).any(axis=0)) + 1
    for start, end in pairwise([0, *changes.tolist(), lacks.shape[1]]):
        if keys := tuple(compress(missing, lacks[:, start])):
            found.setdefault(keys, []).append(range(start, end))
    return found


def _shares(keys: tuple[str, ...], fewest: int, is_dealt: bool) -> list[tuple[str, ...]]:
    """Neighbouring settings share work, but also cost alike: dealt out in turn, the costly ones are spread."""
    count = min(len(keys), max(fewest, math.ceil(len(keys) / _MOST_TRIALS_PER_UNIT)))
    if is_dealt:
        return [keys[part::count] for part in range(count)]
    return [keys[part * len(keys) // count : (part + 1) * len(keys) // count] for part in range(count)]
