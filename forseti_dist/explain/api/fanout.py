"""Many searches as a kind of task: in this process if they are quick, or else on Ray."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import cloudpickle

from forseti_dist.base.errors import ClusterError, InputError
from forseti_dist.base.one_core import hold_catboost
from forseti_dist.base.pipes import outlasting_readers
from forseti_dist.base.threads import cores
from forseti_dist.explain.core.settings import searches_per_task
from forseti_dist.explain.search.fronts import Candidates
from forseti_dist.explain.search.searcher import Searcher, Start
from forseti_dist.scheduler.dispatch import Scheduler
from forseti_dist.scheduler.limits import Limit
from forseti_dist.scheduler.tasks import BatchResult, Keys, Round, TaskGroup, TaskKind

_SECONDS_WORTH_RAY = 15  # several times what it takes to start


@outlasting_readers()
def search_all(
    searcher: Searcher, starts: list[Start], seed: int, workers: int | None, progress: bool
) -> list[Candidates]:
    portable, fronts = _Portable(searcher), dict[int, Candidates]()
    if workers and starts and isinstance(error := portable.packed, Exception):
        raise InputError(f"the model cannot be sent to workers ({error}). Pass workers=0.") from error

    def repays_ray(seconds_left: float | None) -> bool:
        return (seconds_left or 0) > _SECONDS_WORTH_RAY and cores() > 1 and isinstance(portable.packed, bytes)

    def receive(batch: BatchResult) -> None:
        for failure in batch.failures:
            raise ClusterError(f"a search failed on a worker: {failure.error}. workers=0 runs it in this process.")
        fronts.update(batch.results)

    # Which searches share a call never depends on the workers: some models round differently in other company.
    size = searches_per_task(len(starts))
    chunks = [dict(enumerate(starts[first : first + size], first)) for first in range(0, len(starts), size)]
    searches = Round(
        [TaskGroup(_Searches(seed), 0, ("search",), chunks)], ("search", "searches"), may_be_brief=not workers
    )
    with Scheduler(
        [portable], workers if starts else 0, repays_ray=repays_ray if workers is None else None
    ) as scheduler:
        scheduler.run([searches], receive, progress)
    return [fronts[position] for position in range(len(starts))]


@dataclass
class _Portable:
    """Reaches other processes as bytes from cloudpickle, which unlike pickle takes lambdas."""

    searcher: Searcher

    @cached_property
    def packed(self) -> bytes | Exception:
        try:
            return cloudpickle.dumps(self.searcher)
        except (pickle.PicklingError, TypeError) as error:
            return error

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (self.packed,)


@dataclass(frozen=True)
class _Searches(TaskKind):
    """An item is searches by their positions, and a result is a position and its front."""

    seed: int
    keeps_to_one_core = False

    def run(self, data: _Portable | bytes, keys: Keys, item: dict[int, Start], limit: Limit) -> Iterator[Any]:
        searcher = _unpacked(data) if isinstance(data, bytes) else data.searcher
        return zip(item, searcher.search(list(item.values()), self.seed), strict=True)

    def describe(self, error: Exception, data: _Portable | bytes) -> str:
        if isinstance(data, _Portable):
            raise error  # in the caller's own process, it is the caller's to see
        return super().describe(error, data)

    def count(self, items: Sequence[dict[int, Start]]) -> int:
        return sum(map(len, items))


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Searcher:
    searcher = pickle.loads(packed)
    hold_catboost()
    return searcher
