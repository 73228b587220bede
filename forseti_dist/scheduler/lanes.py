"""Which items go next and how many, by what their like have cost so far."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

# A batch takes this share of the work done so far: that is all an interruption costs a worker.
_SHARE_OF_WORK_DONE = 0.2
_FEWEST_SECONDS, _MOST_SECONDS = 0.25, 40.0
_MOST_GROWTH = 4


@dataclass(eq=False)
class Lane:
    """Items that should cost about the same each. A batch is from one lane."""

    items: Iterator[Any]
    total: int  # at most
    stage: int = 0  # lanes of one stage advance together, after those of earlier ones
    sent: int = 0
    ended: int = 0
    timed: int = 0
    seconds: float = 0.0  # of those that were timed
    most_at_once: int = 1

    @property
    def cost(self) -> float:
        return self.seconds / self.timed if self.timed else 0.0


class Schedule:
    """First one item of each lane, so that no cost is guessed from another's."""

    def __init__(self, lanes: Iterable[Lane]) -> None:
        self._turns = [(False, lane.stage, 0.0, index, lane) for index, lane in enumerate(lanes)]
        heapq.heapify(self._turns)
        self._seconds_done, self._items_timed = 0.0, 0
        # Running sums over the lanes, of which a wide sweep has thousands.
        self._seconds_unsent = self._seconds_left = 0.0
        self._items_left = self._untimed_items = self._untimed_series = 0
        for *_, lane in self._turns:
            self._count(lane, 1)

    def take(self, workers: int) -> tuple[Lane, list[Any]] | None:
        while self._turns:
            *_, index, lane = heapq.heappop(self._turns)
            items = list(islice(lane.items, wanted := self._size(lane, workers)))
            self._count(lane, -1)
            lane.sent += len(items)
            if len(items) < wanted:
                lane.total = lane.sent
            self._count(lane, 1)
            if lane.sent < lane.total:
                heapq.heappush(self._turns, (True, lane.stage, lane.sent / lane.total, index, lane))
            if items:
                return lane, items
        return None

    def note(self, lane: Lane, items: int, seconds: float | None) -> None:
        """A batch's end. One that was lost has no seconds."""
        self._count(lane, -1)
        lane.ended += items
        if seconds is not None:
            lane.timed, lane.seconds = lane.timed + items, lane.seconds + seconds
            lane.most_at_once = max(lane.most_at_once, _MOST_GROWTH * items)
            self._items_timed, self._seconds_done = self._items_timed + items, self._seconds_done + seconds
        self._count(lane, 1)

    def seconds_left(self, workers: int) -> float | None:
        """Unknown until each lane has been timed. One with a single item can only be taken for an average one."""
        if self._untimed_series or not self._items_timed:
            return None
        seconds = self._seconds_left + self._untimed_items * self._seconds_done / self._items_timed
        return max(seconds, 0.0) / max(1, min(workers, self._items_left))

    def _size(self, lane: Lane, workers: int) -> int:
        aim = min(max(_SHARE_OF_WORK_DONE * self._seconds_done, _FEWEST_SECONDS), _MOST_SECONDS)
        # Smaller towards the end, so that the workers finish together.
        aim = min(aim, self._seconds_unsent / (2 * workers))
        return max(1, min(lane.most_at_once, int(aim / lane.cost))) if lane.cost else 1

    def _count(self, lane: Lane, sign: int) -> None:
        left = lane.total - lane.ended
        self._seconds_unsent += sign * lane.cost * (lane.total - lane.sent)
        self._seconds_left += sign * lane.cost * left
        self._items_left += sign * left
        if left and not lane.timed:
            self._untimed_items += sign * left
            self._untimed_series += sign * (lane.total > 1)
