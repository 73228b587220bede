"""The scheduler: rounds of tasks out to a pool, and each task back once, as a result or a failure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from typing import Any

from forseti_dist.scheduler.batching import Batcher
from forseti_dist.scheduler.opening import open_pool
from forseti_dist.scheduler.pools import InProcessPool, Lost
from forseti_dist.scheduler.progress import progress_bar
from forseti_dist.scheduler.retries import NOT_TRIED, Attempt, FailingKeys, Retries
from forseti_dist.scheduler.tasks import BatchResult, Round, TaskGroup
from forseti_dist.scheduler.worker import Shared, work

_MOST_SECONDS_HERE = 2.0  # about what Ray takes to start and stop


class Scheduler(ExitStack):
    """A context that holds the pool. Ray starts in the background as it is entered.

    With `repays_ray`, work begins in this process instead. If it drags on, that is asked whether Ray should take
    the rest, given the seconds left if they are known.
    """

    def __init__(
        self,
        inputs: Sequence[Any],
        workers: int | None,
        address: str | None = None,
        time_limit: float | None = None,
        repays_ray: Callable[[float | None], bool] | None = None,
    ) -> None:
        super().__init__()
        self._where, self._repays_ray = (workers, address), repays_ray
        self._unsent: Shared | None = Shared(list(inputs), time_limit, is_expendable=False)
        self._batcher, self._retries, self._failing = Batcher(), Retries(), FailingKeys()

    def __enter__(self) -> Scheduler:
        self._pool = InProcessPool() if self._repays_ray else self.enter_context(open_pool(*self._where))
        return self

    @property
    def workers(self) -> int:
        return self._pool.workers

    def run(self, rounds: Iterable[Round], receive: Callable[[BatchResult], None], progress: bool = False) -> None:
        """Each round is asked for only once all of the last has been received, so a generator can decide on it."""
        self._share()
        for round in rounds:
            self._batcher.begin(round.groups)
            self._failing.begin(round)
            with progress_bar(round, progress) as advance:
                for batch, result in self._finished():
                    receive(result)
                    advance(batch.size, self._batcher.seconds_left(self.workers))

    def _finished(self) -> Iterator[tuple[TaskGroup, BatchResult]]:
        in_flight: dict[int, Attempt] = {}
        tickets = count()
        while True:
            while len(in_flight) < self._pool.capacity and (attempt := self._next(is_idle=not in_flight)):
                if attempt.group is not None and not self._failing.given_up.isdisjoint(attempt.batch.keys):
                    dropped, rest = self._failing.separate(attempt.batch)
                    yield dropped, dropped.failed(NOT_TRIED)
                    if not rest.keys:
                        self._batcher.note(attempt.group, len(rest.items), 0.0)
                        continue
                    attempt = attempt._replace(batch=rest)
                self._move_to_ray_if_due()
                in_flight[ticket := next(tickets)] = attempt
                self._pool.submit(ticket, attempt.batch.as_sent())
            if not in_flight:
                return
            for ticket, answer in self._pool.collect():
                attempt = in_flight.pop(ticket)
                if result := self._settled(attempt, answer):
                    yield attempt.batch, result

    def _next(self, is_idle: bool) -> Attempt | None:
        if (again := self._retries.take(is_idle)) or self._retries.reserves_pool:
            return again
        taken = self._batcher.take(self.workers)
        return taken and Attempt(taken[1], group=taken[0])

    def _settled(self, attempt: Attempt, answer: BatchResult | Lost) -> BatchResult | None:
        """None if it is to run again."""
        if attempt.group is not None:
            seconds = None if isinstance(answer, Lost) else answer.seconds
            self._batcher.note(attempt.group, len(attempt.batch.items), seconds)
        if isinstance(answer, Lost):
            if self._retries.add(attempt, answer):
                return None
            answer = attempt.batch.failed(answer.cause)
        self._failing.note(attempt.batch, answer)
        return answer

    def _move_to_ray_if_due(self) -> None:
        is_due = self._batcher.seconds_done > _MOST_SECONDS_HERE
        if self._repays_ray and is_due and self._repays_ray(self._batcher.seconds_left(1)):
            self._pool, self._repays_ray = self.enter_context(open_pool(*self._where)), None
            self._share()

    def _share(self) -> None:
        if self._unsent:
            self._pool.begin(work, self._unsent._replace(is_expendable=not isinstance(self._pool, InProcessPool)))
            if not self._repays_ray:
                self._unsent = None  # the pool holds the inputs now, once for each node
