"""Running many searches: in this process if they are quick, or else as Ray tasks."""

import pickle
import time
from collections.abc import Iterator
from functools import lru_cache

import cloudpickle

from forseti_dist.base.errors import ClusterError, InputError
from forseti_dist.base.one_core import hold_catboost
from forseti_dist.base.pipes import outlasting_readers
from forseti_dist.base.threads import cores
from forseti_dist.explain.core.settings import searches_per_task
from forseti_dist.explain.search.fronts import Candidates
from forseti_dist.explain.search.searcher import Searcher, Start
from forseti_dist.scheduler.batching import stream
from forseti_dist.scheduler.lanes import Lane, Schedule
from forseti_dist.scheduler.opening import open_pool
from forseti_dist.scheduler.pools import Lost
from forseti_dist.scheduler.progress import progress_bar

_SECONDS_WORTH_RAY = 15  # several times what it takes to start
_SECONDS_WORTH_A_BAR = 2

Chunk = tuple[int, list[Start]]  # the position of its first search, and its searches
Done = tuple[list[list[Candidates]], float]  # each chunk's fronts, and the seconds that they took


@outlasting_readers()
def search_all(
    searcher: Searcher, starts: list[Start], seed: int, workers: int | None, progress: bool
) -> list[Candidates]:
    # Which searches share a call never depends on the workers: some models round differently in other company.
    size = searches_per_task(len(starts))
    chunks = [(first, starts[first : first + size]) for first in range(0, len(starts), size)]
    done: dict[int, list[Candidates]] = {}
    seconds_left = float("inf")
    if not workers and chunks:
        (done[0],), seconds = _search((searcher, seed), chunks[:1])
        chunks, seconds_left = chunks[1:], seconds * (len(chunks) - 1)
    if chunks:
        packed = _packed(searcher, workers, seconds_left)
        with progress_bar(0, len(starts), progress and seconds_left > _SECONDS_WORTH_A_BAR, "searches") as advance:
            advance(len(done.get(0, ())), None)
            for first, fronts, left in _finished(packed or searcher, seed, chunks, workers if packed else 0):
                done[first] = fronts
                advance(len(fronts), left)
    return [front for first in sorted(done) for front in done[first]]


def _packed(searcher: Searcher, workers: int | None, seconds: float) -> bytes | None:
    """The searcher as workers get it, or None to stay in this process. Unlike pickle, this takes lambdas."""
    if workers == 0 or (workers is None and (seconds < _SECONDS_WORTH_RAY or cores() == 1)):
        return None
    try:
        return cloudpickle.dumps(searcher)
    except (pickle.PicklingError, TypeError) as error:
        if workers is None:
            return None
        raise InputError(f"the model cannot be sent to workers ({error}). Pass workers=0.") from error


def _finished(
    searcher: Searcher | bytes, seed: int, chunks: list[Chunk], workers: int | None
) -> Iterator[tuple[int, list[Candidates], float | None]]:
    """Each chunk's position and fronts, and the seconds that are left."""
    schedule = Schedule([Lane(iter(chunks), len(chunks))])
    with open_pool(workers) as pool:
        pool.begin(_search, (searcher, seed))
        for batch, result in stream(pool, schedule, lambda done: done[1]):
            if isinstance(result, Lost):
                raise ClusterError(f"a search failed on a worker: {result.cause}. workers=0 runs it in this process.")
            for (first, _), fronts in zip(batch, result[0], strict=True):
                yield first, fronts, schedule.seconds_left(pool.workers)


def _search(shared: tuple[Searcher | bytes, int], chunks: list[Chunk]) -> Done:
    given, seed = shared
    searcher = _unpacked(given) if isinstance(given, bytes) else given
    started = time.perf_counter()
    fronts = [searcher.search(starts, seed) for _, starts in chunks]
    return fronts, time.perf_counter() - started


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Searcher:
    searcher = pickle.loads(packed)
    hold_catboost()
    return searcher
