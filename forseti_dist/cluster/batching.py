"""Feeding a pool: batches long enough to hide Ray's overhead, few enough to stream back, and retried if lost."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any, Generic, NamedTuple, TypeVar

from forseti_dist.cluster.pools import Lost, Pool

_Item = TypeVar("_Item")
# A batch takes this share of the work done so far: that is all an interruption costs a worker.
_SHARE_OF_WORK_DONE = 0.2
_FEWEST_SECONDS, _MOST_SECONDS = 0.25, 40.0
_MOST_GROWTH = 4
_PIECES = 8
_ATTEMPTS = 3


def stream(
    pool: Pool,
    items: Iterator[_Item],
    total: int,
    cost: Callable[[Any], float],
    divide: Callable[[_Item], list[_Item]] = lambda _: [],
) -> Iterator[tuple[list[_Item], Any]]:
    """Each batch of at most `total` items with its result, as they finish. `cost` is a result's seconds.

    A lost batch runs again in pieces, down to what `divide` makes of one item. So only an item that
    cannot be divided, and was lost several times by itself, comes back as `Lost`.
    """
    queue = _Queue(items, total, divide)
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
            if not isinstance(result, Lost):
                queue.measured(len(batch.items), cost(result))
            elif queue.retry(batch, result):
                continue
            yield batch.items, result


class _Batch(NamedTuple):
    items: list[Any]
    attempt: int = 1


class _Queue(Generic[_Item]):
    def __init__(self, items: Iterator[_Item], total: int, divide: Callable[[_Item], list[_Item]]) -> None:
        self._items, self._unsent, self._divide = items, total, divide
        self._size, self._seconds_done = 1, 0.0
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
        # Smaller towards the end, so that the workers finish together.
        items = list(islice(self._items, max(1, min(self._size, self._unsent // (2 * workers)))))
        self._unsent -= len(items)
        return _Batch(items) if items else None

    def measured(self, items: int, seconds: float) -> None:
        self._seconds_done += seconds
        aim = min(max(_SHARE_OF_WORK_DONE * self._seconds_done, _FEWEST_SECONDS), _MOST_SECONDS)
        self._size = min(_MOST_GROWTH * items, int(aim * items / seconds)) if seconds else 1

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
