"""Batches as tasks on the Ray that this process is connected to."""

from typing import Any

import ray

from forseti_dist.cluster.pools import Lost, Work

_WAIT_SECONDS = 0.2


class RayPool:
    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        self.capacity = workers or 2 * self.workers
        self._tickets: dict[ray.ObjectRef, int] = {}

    def begin(self, work: Work, shared: Any) -> None:
        self._task: Any = ray.remote(num_cpus=1)(work)
        self._shared = ray.put(shared)

    def submit(self, ticket: int, batch: Any) -> None:
        self._tickets[self._task.remote(self._shared, batch)] = ticket

    def collect(self) -> list[tuple[int, Any]]:
        ready, _ = ray.wait(list(self._tickets), timeout=_WAIT_SECONDS)
        return [(self._tickets.pop(task), _result(task)) for task in ready]

    def cancel(self) -> None:
        for task in self._tickets:
            # Forced at once: compiled code ignores a soft cancel, which then spoils a forced one.
            ray.cancel(task, force=True)


def _result(task: ray.ObjectRef) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        return Lost(f"{type(cause).__name__}: {cause}")
