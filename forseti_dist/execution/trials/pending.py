"""The trials of a plan that are not stored yet, as a round for the scheduler."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, compress, pairwise

import numpy as np
from numpy.typing import NDArray

from forseti_dist.execution.trials.evaluate import Trials
from forseti_dist.job.plan import PlannedData
from forseti_dist.scheduler.tasks import Keys, Round, TaskGroup

_MOST_TRIALS_TOGETHER = 100
_PARTS_PER_WORKER = 8
_MOST_LIGHT_TRIALS, _MOST_LIGHT_CELLS = 300, 20_000_000


class PendingTrials:
    def __init__(self, planned: list[PlannedData], repetitions: int, stored: Mapping[str, NDArray]) -> None:
        self._missing: list[dict[str, NDArray[np.bool_]]] = []
        claimed: set[str] = set()
        for data in planned:
            fresh = [key for key in data.trials if key not in claimed]
            claimed.update(fresh)
            self._missing.append({key: ~np.isin(np.arange(repetitions), stored.get(key, [])) for key in fresh})
        sizes = [np.atleast_1d(np.sum(list(by_key.values()), axis=0, dtype=int)) for by_key in self._missing]
        self._splits = [int(np.count_nonzero(size)) for size in sizes]  # by dataset
        self.trials = sum(int(size.sum()) for size in sizes)
        self._proven = claimed & stored.keys()  # the keys that have given a result before
        self.stored = len(claimed) * repetitions - self.trials

    def counts(self) -> list[dict[str, int]]:
        """For each dataset, how many repetitions each key lacks."""
        return [{key: int(lacks.sum()) for key, lacks in by_key.items() if lacks.any()} for by_key in self._missing]

    def is_light(self, planned: list[PlannedData]) -> bool:
        """Whether they may be over before Ray had started. Users' own models never are: they may crash."""
        by_data = zip(planned, self.counts(), strict=True)
        counts = [(data, key, count) for data, by_key in by_data for key, count in by_key.items()]
        return (
            self.trials <= _MOST_LIGHT_TRIALS
            and sum(data.cells * count for data, _, count in counts) <= _MOST_LIGHT_CELLS
            and all(data.trials[key].learner.is_built_in for data, key, _ in counts)
        )

    def round(self, workers: int, owns_cores: bool = False) -> Round:
        """A repetition's trials are parted only to keep all workers busy, which any one dataset may have to.

        With `owns_cores`, trials that are still too few for that share out the idle cores as threads.
        """
        is_even, all_splits = all(splits % workers == 0 for splits in self._splits), sum(self._splits)
        fewest_parts = 1 if is_even else math.ceil(_PARTS_PER_WORKER * workers / all_splits)
        parts = [
            (dataset, part, repetitions)
            for dataset, splits in enumerate(self._splits)
            if splits
            for keys, repetitions in _by_lack(self._missing[dataset]).items()
            for part in _parted(keys, max(fewest_parts, math.ceil(workers / splits)), in_turn=splits < workers)
        ]
        has_idle_cores = owns_cores and 0 < sum(len(repetitions) for *_, repetitions in parts) < 2 * workers
        kind = Trials(threads=math.ceil(workers / all_splits) if has_idle_cores else 1)
        groups = [TaskGroup(kind, dataset, keys, repetitions, family=dataset) for dataset, keys, repetitions in parts]
        return Round(groups, ("trial", "trials"), self.stored, self._proven)


def _by_lack(missing: dict[str, NDArray[np.bool_]]) -> dict[Keys, Sequence[int]]:
    """The repetitions that lack each set of keys. Neighbouring ones mostly lack the same."""
    lacks, found = np.array(list(missing.values())), dict[Keys, list[range]]()
    changes = np.flatnonzero((lacks[:, 1:] != lacks[:, :-1]).any(axis=0)) + 1
    for start, end in pairwise([0, *changes.tolist(), lacks.shape[1]]):
        if keys := tuple(compress(missing, lacks[:, start])):
            found.setdefault(keys, []).append(range(start, end))
    return {keys: ranges[0] if len(ranges) == 1 else list(chain(*ranges)) for keys, ranges in found.items()}


def _parted(keys: Keys, fewest: int, in_turn: bool) -> list[Keys]:
    """Neighbouring settings share work, but also cost alike: taken in turn, the costly ones are spread."""
    count = min(len(keys), max(fewest, math.ceil(len(keys) / _MOST_TRIALS_TOGETHER)))
    if in_turn:
        return [keys[part::count] for part in range(count)]
    return [keys[part * len(keys) // count : (part + 1) * len(keys) // count] for part in range(count)]
