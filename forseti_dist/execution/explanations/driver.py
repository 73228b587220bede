"""The driver's side: pending explanations out, and results or failures back."""

from collections.abc import Iterator, Mapping
from itertools import groupby, product, takewhile

from numpy.typing import NDArray

from forseti_dist.execution.explanations.choices import with_choices
from forseti_dist.execution.explanations.tasks import ExplanationTask
from forseti_dist.execution.explanations.worker import Assignment, Share, forget, size_of, work
from forseti_dist.execution.trials.evaluate import Failure
from forseti_dist.execution.trials.worker import BatchResult
from forseti_dist.explain.core.settings import searches_per_task
from forseti_dist.job.manifest import ExplanationRecord, Manifest
from forseti_dist.scheduler.batching import stream
from forseti_dist.scheduler.lanes import Lane, Schedule
from forseti_dist.scheduler.pools import InProcessPool, Lost, Pool
from forseti_dist.store import Store


class PendingExplanations:
    """The entries of a job's explanations that are not stored yet."""

    def __init__(self, tasks: list[ExplanationTask], stored: Mapping[str, NDArray]) -> None:
        self._tasks = list({task.record.key: task for task in tasks}.values())  # equal models are one
        self._shares = [
            Share(index, entries) for index, task in enumerate(self._tasks) for entries in _missing(task.record, stored)
        ]
        self.entries = size_of(self._shares)
        self.stored = sum(task.record.entries for task in self._tasks) - self.entries

    def run(self, pool: Pool, time_limit: float | None, manifest: Manifest, store: Store) -> Iterator[BatchResult]:
        """After the trials."""
        if not self._shares:
            return
        tasks = with_choices(self._tasks, manifest, store)
        pool.begin(work, Assignment(tasks, time_limit, not isinstance(pool, InProcessPool)))
        crashed: set[int] = set()
        # A model that kills its workers would do so for every further share.
        by_task = {task: list(shares) for task, shares in groupby(self._shares, lambda share: share.task)}
        schedule = Schedule(
            Lane(takewhile(lambda share: share.task not in crashed, shares), len(shares), task)
            for task, shares in by_task.items()
        )
        try:
            for batch, result in stream(pool, schedule, lambda found: found.seconds):
                if isinstance(result, Lost):
                    crashed.add(batch[0].task)
                    failure = Failure(self._tasks[batch[0].task].record.key, 0, result.cause)
                    result = BatchResult([], None, [failure], set(), size_of(batch), 0.0)
                yield result._replace(seconds_left=schedule.seconds_left(pool.workers))
        finally:
            forget()


def _missing(record: ExplanationRecord, stored: Mapping[str, NDArray]) -> Iterator[list[tuple[int, int]]]:
    """In groups that do not depend on the workers: some models round differently in other company."""
    done = [set(stored.get(key, ())) for key in record.keys]
    size = searches_per_task(record.entries)
    lacking = (
        entry for entry in product(range(record.rows), range(record.populations)) if entry[0] not in done[entry[1]]
    )
    for _, entries in groupby(lacking, lambda entry: (entry[0] * record.populations + entry[1]) // size):
        yield list(entries)
