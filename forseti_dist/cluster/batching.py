"""Feeding a pool: batches long enough to hide Ray's overhead, and few enough to stream back."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any, TypeVar

from forseti_dist.cluster.pools import Pool

_Item = TypeVar("_Item")
_SECONDS_PER_BATCH = 0.25


def stream(
    pool: Pool, items: Iterator[_Item], total: int, cost: Callable[[Any], float]
) -> Iterator[tuple[list[_Item], Any]]:
    """Each batch of the `total` items with its result, as they finish. `cost` is a result's seconds."""
    in_flight: dict[int, list[_Item]] = {}
    tickets = count()
    size, unsent = 1, total
    while unsent or in_flight:
        while unsent and len(in_flight) < pool.capacity:
            # Smaller towards the end, so that the workers finish together.
            batch = list(islice(items, max(1, min(size, unsent // (2 * pool.workers)))))
            unsent -= len(batch)
            in_flight[ticket := next(tickets)] = batch
            pool.submit(ticket, batch)
        for ticket, result in pool.collect():
            batch = in_flight.pop(ticket)
            seconds = cost(result)
            size = min(4 * len(batch), int(_SECONDS_PER_BATCH * len(batch) / seconds)) if seconds else 1
            yield batch, result
