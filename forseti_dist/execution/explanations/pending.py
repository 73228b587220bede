"""The explanations that are not stored yet, as a round for the scheduler."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby, product

from numpy.typing import NDArray

from forseti_dist.execution.explanations.compute import Entries, Explanation
from forseti_dist.execution.explanations.tasks import ExplanationTask
from forseti_dist.explain.core.settings import searches_per_task
from forseti_dist.job.manifest import ExplanationRecord, Manifest
from forseti_dist.scheduler.tasks import Round, TaskGroup
from forseti_dist.store import Store


class PendingExplanations:
    def __init__(self, tasks: list[ExplanationTask], stored: Mapping[str, NDArray]) -> None:
        by_key = {task.record.key: task for task in tasks}  # equal models are one
        self._missing = {key: list(_missing(task.record, stored)) for key, task in by_key.items()}
        self._tasks = [task for key, task in by_key.items() if self._missing[key]]
        self._proven = {key for key, task in by_key.items() if stored.keys() & task.record.keys}
        self.entries = sum(len(entries) for missing in self._missing.values() for entries in missing)
        self._stored = sum(task.record.entries for task in by_key.values()) - self.entries

    def round(self, manifest: Manifest, store: Store) -> Round:
        """Once the trials are stored."""
        groups = [
            TaskGroup(Explanation(task), task.dataset, (task.record.key,), self._missing[task.record.key], family=index)
            for index, task in enumerate(_with_choices(self._tasks, manifest, store))
        ]
        return Round(groups, ("explanation", "explanations"), self._stored, self._proven)


def _missing(record: ExplanationRecord, stored: Mapping[str, NDArray]) -> Iterator[Entries]:
    """In chunks that do not depend on the workers: some models round differently in other company."""
    done = [set(stored.get(key, ())) for key in record.keys]
    size = searches_per_task(record.entries)
    lacking = (
        entry for entry in product(range(record.rows), range(record.populations)) if entry[0] not in done[entry[1]]
    )
    for _, entries in groupby(lacking, lambda entry: (entry[0] * record.populations + entry[1]) // size):
        yield list(entries)


def _with_choices(tasks: list[ExplanationTask], manifest: Manifest, store: Store) -> list[ExplanationTask]:
    """Each selection's tasks get the chosen trial, unless a trial that is missing could yet change the choice."""
    if not any(task.candidates for task in tasks):
        return tasks
    from forseti_dist.analysis.own_metrics import whole_trials
    from forseti_dist.analysis.results import assemble

    trials = whole_trials(manifest, store, 1, manifest.trial_keys)
    stored, (results, keys) = set(trials["key"]), assemble(manifest, trials)
    chosen = dict(zip(results[["dataset", "model", "setting"]].itertuples(index=False), keys, strict=True))
    return [
        replace(task, trial=chosen.get(task.record.subject))
        if task.candidates and stored >= set(task.candidates)
        else task
        for task in tasks
    ]
