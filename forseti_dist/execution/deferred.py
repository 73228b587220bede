"""A job that would be over before Ray had started begins in this process. If it drags on, Ray takes the rest."""

from collections.abc import Callable, Sequence
from typing import Any

from forseti_dist.execution.trials.pending import Pending
from forseti_dist.job.plan import PlannedData
from forseti_dist.scheduler.pools import InProcessPool, Pool, Work

_MOST_TRIALS, _MOST_CELLS = 300, 20_000_000
_MOST_SECONDS = 2.0  # about what Ray takes to start and stop


def is_light(planned: Sequence[PlannedData], pending: Pending) -> bool:
    """Users' own models never are, since only a worker survives their crashes."""
    counts = [
        (data, key, count)
        for data, by_key in zip(planned, pending.counts(), strict=True)
        for key, count in by_key.items()
    ]
    return (
        pending.trials <= _MOST_TRIALS
        and sum(data.cells * count for data, _, count in counts) <= _MOST_CELLS
        and all(data.trials[key].learner.is_built_in for data, key, _ in counts)
    )


class DeferredPool:
    def __init__(self, start_ray: Callable[[], Pool]) -> None:
        self._pool: Pool = InProcessPool()
        self._start_ray, self._seconds = start_ray, 0.0
        self.workers = self.capacity = 1

    def begin(self, work: Work, shared: Any) -> None:
        self._work, self._shared = work, shared
        self._pool.begin(work, shared)

    def submit(self, ticket: int, batch: Any) -> None:
        if self._seconds > _MOST_SECONDS and isinstance(self._pool, InProcessPool):
            self._pool = self._start_ray()
            self._pool.begin(self._work, self._shared)
            self.workers, self.capacity = self._pool.workers, self._pool.capacity
        self._pool.submit(ticket, batch)

    def collect(self) -> list[tuple[int, Any]]:
        finished = self._pool.collect()
        if isinstance(self._pool, InProcessPool):
            self._seconds += sum(result.seconds for _, result in finished)
        return finished
