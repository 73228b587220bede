"""Feeding a pool: batches long enough to hide Ray's overhead, few enough to stream back, and retried if lost."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

from forseti_dist.scheduler.lanes import Lane, Schedule
from forseti_dist.scheduler.pools import Lost, Pool

_PIECES = 8
_ATTEMPTS = 3


def stream(
    pool: Pool, schedule: Schedule, cost: Callable[[Any], float], divide: Callable[[Any], list[Any]] = lambda _: []
) -> Iterator[tuple[list[Any], Any]]:
    """Each batch with its result, as they finish. `cost` is a result's seconds.

    A lost batch runs again in pieces, down to what `divide` makes of one item. So only an item that
    cannot be divided, and was lost several times by itself, comes back as `Lost`.
    """
    queue = _Queue(schedule, divide)
    in_flight: dict[int, _Batch] = {}
    tickets = count()
    while True:
        while len(in_flight) < pool.capacity and (batch := queue.next(pool.workers, is_idle=not in_flight)):
            in_flight[ticket := next(tickets)] = batch
            pool.submit(ticket, batch.items)
        if not in_flight:
            return
        for ticket, result in pool.collect():
            batch = in_flight.pop(ticket)
            if batch.lane:
                schedule.note(batch.lane, len(batch.items), None if isinstance(result, Lost) else cost(result))
            if not (isinstance(result, Lost) and queue.retry(batch, result)):
                yield batch.items, result


class _Batch(NamedTuple):
    items: list[Any]
    attempt: int = 1
    lane: Lane | None = None  # the first time that it is sent


class _Queue:
    def __init__(self, schedule: Schedule, divide: Callable[[Any], list[Any]]) -> None:
        self._schedule, self._divide = schedule, divide
        self._again: deque[_Batch] = deque()
        self._solitary: deque[_Batch] = deque()
        self._is_reserved = False

    def next(self, workers: int, is_idle: bool) -> _Batch | None:
        if is_idle:
            self._is_reserved = bool(self._solitary)
        if self._solitary or self._is_reserved:
            return self._solitary.popleft() if is_idle else None
        if self._again:
            return self._again.popleft()
        taken = self._schedule.take(workers)
        return taken and _Batch(taken[1], lane=taken[0])

    def retry(self, batch: _Batch, lost: Lost) -> bool:
        """Queue it again, unless it has had all its chances."""
        items = batch.items
        if len(items) > 1:
            size = -(-len(items) // _PIECES)
            self._again += (_Batch(items[start : start + size]) for start in range(0, len(items), size))
        elif smaller := self._divide(items[0]):
            self._again += (_Batch([item]) for item in smaller)
        elif batch.attempt < _ATTEMPTS:
            # It may be a neighbour that took the memory, so the last attempt has the pool to itself.
            is_solitary = lost.lacked_memory and batch.attempt + 1 == _ATTEMPTS
            (self._solitary if is_solitary else self._again).append(_Batch(items, batch.attempt + 1))
        else:
            return False
        return True
