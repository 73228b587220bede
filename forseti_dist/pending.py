"""The trials of a plan that are not stored yet, cut into units of work."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain, compress, pairwise, product

import numpy as np
from numpy.typing import NDArray

from forseti_dist.plan import PlainUnit, PlannedData

_MOST_TRIALS_PER_UNIT = 100
_UNITS_PER_WORKER = 8


class Pending:
    def __init__(self, planned: list[PlannedData], repetitions: int, stored: Mapping[str, NDArray]) -> None:
        self._missing: list[dict[str, NDArray[np.bool_]]] = []
        claimed: set[str] = set()
        for data in planned:
            fresh = [key for key in data.trials if key not in claimed]
            claimed.update(fresh)
            self._missing.append({key: ~np.isin(np.arange(repetitions), stored.get(key, [])) for key in fresh})
        self._sizes = [np.atleast_1d(np.sum(list(by_key.values()), axis=0, dtype=int)) for by_key in self._missing]
        self.trials = sum(int(size.sum()) for size in self._sizes)
        self.splits = sum(int(np.count_nonzero(size)) for size in self._sizes)
        self.keys = [list(by_key) for by_key in self._missing]  # by dataset
        self.proven = claimed & stored.keys()  # the keys that have given a result before
        self.stored = len(claimed) * repetitions - self.trials

    def counts(self) -> list[dict[str, int]]:
        """For each dataset, how many repetitions each key lacks."""
        return [{key: int(lacks.sum()) for key, lacks in by_key.items() if lacks.any()} for by_key in self._missing]

    def units(self, workers: int) -> tuple[Iterator[PlainUnit], int]:
        """The units, and their number. A repetition's trials are parted only to keep all workers busy."""
        fewest_parts = 1 if self.splits % workers == 0 else math.ceil(_UNITS_PER_WORKER * workers / self.splits)
        parts = [np.minimum(size, np.maximum(fewest_parts, -(-size // _MOST_TRIALS_PER_UNIT))) for size in self._sizes]
        stretches = chain.from_iterable(map(_stretches, range(len(parts)), self._missing, parts))
        return chain.from_iterable(stretches), sum(int(count.sum()) for count in parts)


def _stretches(dataset: int, missing: dict[str, NDArray[np.bool_]], parts: NDArray) -> Iterator[Iterator[PlainUnit]]:
    """Neighbouring repetitions mostly lack the same keys, and then share the work of parting them."""
    if not missing:
        return
    lacks = np.array(list(missing.values()))
    changes = np.flatnonzero((lacks[:, 1:] != lacks[:, :-1]).any(axis=0)) + 1
    for start, end in pairwise([0, *changes.tolist(), len(parts)]):
        keys, count = list(compress(missing, lacks[:, start])), int(parts[start])
        shares = [tuple(keys[part * len(keys) // count : (part + 1) * len(keys) // count]) for part in range(count)]
        yield product([dataset], range(start, end), shares)
