"""The trials of a plan that are not stored whole yet, as a round for the scheduler."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched, chain, compress, pairwise

import numpy as np
from numpy.typing import NDArray

from forseti_dist.execution.trials.additions import Scored
from forseti_dist.execution.trials.calls import Calls
from forseti_dist.execution.trials.evaluate import KeptScores, Trials
from forseti_dist.job.manifest import DatasetRecord
from forseti_dist.job.planned import Addition, Planned, PlannedCalls, PlannedData
from forseti_dist.metrics.definitions import REFIT_PREFIX
from forseti_dist.scheduler.tasks import Keys, Round, TaskGroup
from forseti_dist.store.predictions import KeptPredictions

_MOST_TRIALS_TOGETHER = 100
_MOST_SCORES_TOGETHER = 2_000_000  # that a batch brings or takes
_PARTS_PER_WORKER = 8
_MOST_LIGHT_TRIALS, _MOST_LIGHT_CELLS = 300, 20_000_000
_Lacks = dict[str, NDArray[np.bool_]]  # by key and repetition


class _PendingDataset:
    """It holds no rows, so that only Ray does once it has them."""

    def __init__(self, data: Planned, repetitions: int, stored: Mapping[str, NDArray], claimed: set[str]) -> None:
        self._data = (data.record, data.test_rows) if isinstance(data, PlannedData) else None
        self._additions: dict[str, Addition] = {} if isinstance(data, PlannedCalls) else data.additions
        self._trial_of = {key: each.trial for key, each in self._additions.items()}
        self._shares = _shared_fits(data) if isinstance(data, PlannedData) else {}
        every, self._lacks = np.arange(repetitions), _Lacks()
        for key in (key for key in chain(data.trials, self._additions) if key not in claimed):
            wanted = every < self._additions[key].repetitions if key in self._additions else True
            self._lacks[key] = wanted & ~np.isin(every, stored.get(key, []))
        self.keys = set(self._lacks)
        self.by_trial = _Lacks()
        for key, lacks in self._lacks.items():
            trial = self._trial_of.get(key, key)
            self.by_trial[trial] = lacks | self.by_trial.get(trial, False)
        self.splits = int(np.count_nonzero(np.any(list(self.by_trial.values()), axis=0)))

    def groups(self, index: int, fewest: int, in_turn: bool, kept: KeptPredictions | None) -> Iterator[TaskGroup]:
        for keys, repetitions in _by_lack(self._lacks).items():
            by_trial = defaultdict(list)
            for key in keys:
                by_trial[self._trial_of.get(key, key)].append(key)
            most = _MOST_SCORES_TOGETHER // self._data[1] if self._data and self._moves_scores(keys) else 2**31
            together = min(max(most, 1), _MOST_TRIALS_TOGETHER)
            for trials in _parted(_bundles(by_trial, self._shares, together), fewest, together, in_turn):
                part = tuple(key for trial in trials for key in by_trial[trial])
                items = max(most // len(trials), 1)
                yield TaskGroup(self._kind(part, kept), index, part, repetitions, family=index, most_items=items)

    def _moves_scores(self, keys: Keys) -> bool:
        added = [self._additions[key] for key in keys if key in self._additions]
        return any(each.metric is None or each.trial not in keys for each in added)

    def _kind(self, keys: Keys, kept: KeptPredictions | None) -> Trials | Calls:
        if self._data is None:
            return Calls()
        trial_of = {key: self._trial_of[key] for key in keys if key in self._trial_of}
        unfitted = [trial for trial in dict.fromkeys(trial_of.values()) if trial not in keys]
        read = partial(_kept_scores, kept, self._data[0], trial_of, unfitted) if kept and unfitted else None
        return Trials(trial_of=trial_of, read_scores=read)


class PendingTrials:
    def __init__(self, planned: Sequence[Planned], repetitions: int, stored: Mapping[str, NDArray]) -> None:
        self._datasets: list[_PendingDataset] = []
        claimed: set[str] = set()
        for data in planned:
            self._datasets.append(_PendingDataset(data, repetitions, stored, claimed))
            claimed |= self._datasets[-1].keys
        self.trials = sum(count for by_key in self.counts() for count in by_key.values())
        self._proven = claimed & stored.keys()  # the keys that have given a result before
        self.stored = sum(len(each.by_trial) for each in self._datasets) * repetitions - self.trials

    def counts(self) -> list[dict[str, int]]:
        """For each dataset, how many repetitions each trial lacks."""
        return [
            {key: int(lacks.sum()) for key, lacks in each.by_trial.items() if lacks.any()} for each in self._datasets
        ]

    def is_light(self, planned: Sequence[Planned]) -> bool:
        """Whether they may be over before Ray had started. Users' own code never is: it may crash."""
        cells = 0
        for data, by_key in zip(planned, self.counts(), strict=True):
            if isinstance(data, PlannedCalls) or any(map(data.runs_own_code, by_key)):
                return False
            cells += data.cells * sum(by_key.values())
        return self.trials <= _MOST_LIGHT_TRIALS and cells <= _MOST_LIGHT_CELLS

    def round(self, workers: int, owns_cores: bool = False, kept: KeptPredictions | None = None) -> Round:
        """A repetition's trials are parted only to keep all workers busy, which any one dataset may have to.

        With `owns_cores`, trials that are still too few for that share out the idle cores as threads.
        """
        splits = [each.splits for each in self._datasets]
        is_even = all(each % workers == 0 for each in splits)
        fewest = 1 if is_even else math.ceil(_PARTS_PER_WORKER * workers / sum(splits))
        groups = [
            group
            for index, each in enumerate(self._datasets)
            if each.splits
            for group in each.groups(index, max(fewest, math.ceil(workers / each.splits)), each.splits < workers, kept)
        ]
        if owns_cores and 0 < sum(len(group.items) for group in groups) < 2 * workers:
            groups = [each._replace(kind=each.kind.with_threads(math.ceil(workers / sum(splits)))) for each in groups]
        return Round(groups, ("trial", "trials"), self.stored, self._proven)


def _kept_scores(
    kept: KeptPredictions,
    dataset: DatasetRecord,
    trial_of: Mapping[str, str],
    trials: Sequence[str],
    keys: Keys,
    repetitions: Sequence[int],
) -> KeptScores:
    """Of the trials that need no fit, as far as all their views are kept."""
    found: dict[str, dict[int, dict[str, Scored]]] = {}
    for trial in {trial_of.get(key, key) for key in keys}.intersection(trials):
        views = ("", REFIT_PREFIX) if dataset.design == "fixed" and trial in dataset.keys.values() else ("",)
        scores = defaultdict[int, dict[str, Scored]](dict)
        for view in views:
            for run in kept.read(dataset.predictions_key_of(trial, view), repetitions, Scored._fields):
                ends = np.cumsum(run.sizes)[:-1]
                score, decision = (np.split(run.table[name].to_numpy(), ends) for name in Scored._fields)
                for at, repetition in enumerate(run.repetitions):
                    scores[repetition][view] = Scored(score[at], decision[at] > 0)
        if whole := {repetition: each for repetition, each in scores.items() if len(each) == len(views)}:
            found[trial] = whole
    return found


def _by_lack(missing: _Lacks) -> dict[Keys, Sequence[int]]:
    """The repetitions that lack each set of keys. Neighbouring ones mostly lack the same."""
    lacks, found = np.array(list(missing.values())), dict[Keys, list[range]]()
    changes = np.flatnonzero((lacks[:, 1:] != lacks[:, :-1]).any(axis=0)) + 1
    for start, end in pairwise([0, *changes.tolist(), lacks.shape[1]]):
        if keys := tuple(compress(missing, lacks[:, start])):
            found.setdefault(keys, []).append(range(start, end))
    return {keys: ranges[0] if len(ranges) == 1 else list(chain(*ranges)) for keys, ranges in found.items()}


def _shared_fits(data: PlannedData) -> dict[str, Hashable]:
    found = ((key, trial.validates, trial.learner.shared_fits) for key, trial in data.trials.items())
    return {key: (validates, fits) for key, validates, fits in found if fits}


def _bundles(trials: Iterable[str], shares: Mapping[str, Hashable], most_together: int) -> list[Keys]:
    """Trials that share their fits: apart, each part would cost what all do together."""
    found = defaultdict(list)
    for trial in trials:
        found[shares.get(trial, trial)].append(trial)
    return [bundle for each in found.values() for bundle in batched(each, most_together, strict=False)]


def _parted(bundles: list[Keys], fewest: int, most_together: int, in_turn: bool) -> Iterator[Keys]:
    """Neighbouring settings share work, but also cost alike: taken in turn, the costly ones are spread."""
    count = min(len(bundles), max(fewest, math.ceil(sum(map(len, bundles)) / most_together)))
    for part in range(count):
        run = slice(part * len(bundles) // count, (part + 1) * len(bundles) // count)
        keys: Keys = ()
        for bundle in bundles[part::count] if in_turn else bundles[run]:
            if len(keys) + len(bundle) > most_together:
                yield keys
                keys = ()
            keys += bundle
        yield keys
