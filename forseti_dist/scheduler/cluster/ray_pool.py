"""Batches as tasks on the Ray that this process is connected to."""

import sys
import time
from typing import Any

import ray

from forseti_dist.base.errors import ClusterError
from forseti_dist.base.one_core import WORKER_VARIABLES
from forseti_dist.scheduler.pools import Lost, Work

# On Windows, Ctrl-C cannot break into the caller's wait for the host's answer.
_MOST_SECONDS_TO_WAIT = 1.0 if sys.platform == "win32" else 60.0
_SECONDS_BETWEEN_COUNTS = min(5.0, _MOST_SECONDS_TO_WAIT)


class RayPool:
    def __init__(self, workers: int | None = None, is_shared: bool = True) -> None:
        """On a Ray that is not ours alone, `workers` caps the tasks. Without it the pool follows the cluster's size."""
        self._follows_cluster, self._is_shared = not workers, is_shared
        self._tickets: dict[ray.ObjectRef, int] = {}
        if workers:
            self.workers, self.capacity = workers, workers if is_shared else 2 * workers
        else:
            self._count_cores()

    def begin(self, work: Work, shared: Any) -> None:
        # The scheduler retries, in smaller pieces. Ray would repeat whole batches, for lack of memory without end.
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": 0, "name": work.__name__}  # its stubs lack `name`
        if self._is_shared:  # a private Ray was started with them
            options["runtime_env"] = {"env_vars": WORKER_VARIABLES}
        # A lambda travels by value, so a node that lacks a library says so in an exception and not in a log.
        self._task: Any = ray.remote(**options)(lambda begun, wrapped: begun[0](begun[1], *wrapped))
        self._shared = ray.put((work, shared))

    def submit(self, ticket: int, batch: Any) -> None:
        # In a tuple, which Ray pickles in one go. It would take a list apart, and call back for each item.
        self._tickets[self._task.remote(self._shared, (batch,))] = ticket

    def collect(self) -> list[tuple[int, Any]]:
        tasks = list(self._tickets)
        ready, _ = ray.wait(tasks, timeout=_SECONDS_BETWEEN_COUNTS if self._follows_cluster else _MOST_SECONDS_TO_WAIT)
        if ready:
            ready, _ = ray.wait(tasks, num_returns=len(tasks), timeout=0)
        if self._follows_cluster and time.monotonic() - self._counted >= _SECONDS_BETWEEN_COUNTS:
            self._count_cores()
        return [(self._tickets.pop(task), _result(task, self._is_shared)) for task in ready]

    def cancel(self) -> None:
        for task in self._tickets:
            # Forced at once: compiled code ignores a soft cancel, which then spoils a forced one.
            ray.cancel(task, force=True)

    def _count_cores(self) -> None:
        self.workers = max(1, int(ray.cluster_resources().get("CPU", 1)))
        # The tasks that wait keep workers busy, and are what makes an autoscaler add nodes.
        self.capacity, self._counted = 2 * self.workers, time.monotonic()


def _result(task: ray.ObjectRef, is_shared: bool) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        cause = getattr(cause, "client_exc", cause)  # from unpickling the task's arguments
        if is_shared and isinstance(cause, ModuleNotFoundError) and cause.name:
            # No task is to blame for this, and trying again would not help.
            raise ClusterError(
                f"a node of the cluster cannot import {cause.name.partition('.')[0]}. "
                "Every node needs the dependencies of forseti-dist, and the libraries that your models use."
            ) from None
        if isinstance(cause, ray.exceptions.OutOfMemoryError):
            return Lost("OutOfMemoryError: Ray ended it when its node ran out of memory", lacked_memory=True)
        return Lost(f"{type(cause).__name__}: {cause}", isinstance(cause, MemoryError))
