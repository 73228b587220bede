"""Which tasks go next and how many: batches long enough to hide Ray's overhead, and short enough to stream back."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from forseti_dist.scheduler.tasks import TaskGroup

# A batch takes this share of the work done so far: that is all an interruption costs a worker.
_SHARE_OF_WORK_DONE = 0.2
_FEWEST_SECONDS, _MOST_SECONDS = 0.25, 40.0
_MOST_GROWTH = 4


@dataclass
class _Queue:
    """How far a group's items have got, and what they cost."""

    group: TaskGroup
    sent: int = 0
    ended: int = 0
    timed: int = 0
    seconds: float = 0.0  # of those that were timed
    most_at_once: int = 1

    @property
    def cost(self) -> float:
        return self.seconds / self.timed if self.timed else 0.0


class Batcher:
    """First one item of each group, so that no cost is guessed from another's."""

    def __init__(self) -> None:
        self.seconds_done, self._items_timed = 0.0, 0
        self._queues: list[_Queue] = []
        self._last_timed: dict[str, _Queue] = {}  # by key

    def begin(self, groups: Sequence[TaskGroup]) -> None:
        """A round. Keys keep the costs that earlier rounds measured, in whatever company they now are."""
        self._last_timed |= {key: queue for queue in self._queues if queue.timed for key in queue.group.keys}
        self._queues = [_Queue(group) for group in groups]
        self._turns = [(False, group.family, 0.0, index) for index, group in enumerate(groups) if group.items]
        heapq.heapify(self._turns)
        # Running sums over the groups, of which a wide sweep has thousands.
        self._seconds_unsent = self._seconds_left = 0.0
        self._items_left = self._untimed_items = self._untimed_groups = 0
        for queue in self._queues:
            if all(key in self._last_timed for key in queue.group.keys):
                earlier = [self._last_timed[key] for key in queue.group.keys]
                queue.timed, queue.seconds = 1, sum(each.cost / len(each.group.keys) for each in earlier)
                queue.most_at_once = min(each.most_at_once for each in earlier)
            self._count(queue, 1)

    def take(self, workers: int) -> tuple[int, TaskGroup] | None:
        """A group's place in the round, and its next batch."""
        if not self._turns:
            return None
        *_, index = heapq.heappop(self._turns)
        group = (queue := self._queues[index]).group
        items = group.items[queue.sent : queue.sent + self._size(queue, workers)]
        queue.sent += len(items)
        self._seconds_unsent -= queue.cost * len(items)
        if queue.sent < len(group.items):
            heapq.heappush(self._turns, (True, group.family, queue.sent / len(group.items), index))
        return index, group._replace(items=items)

    def note(self, index: int, items: int, seconds: float | None) -> None:
        """A batch's end. One that was lost has no seconds."""
        self._count(queue := self._queues[index], -1)
        queue.ended += items
        if seconds is not None:
            queue.timed, queue.seconds = queue.timed + items, queue.seconds + seconds
            queue.most_at_once = max(queue.most_at_once, _MOST_GROWTH * items)
            self._items_timed, self.seconds_done = self._items_timed + items, self.seconds_done + seconds
        self._count(queue, 1)

    def seconds_left(self, workers: int) -> float | None:
        """Unknown until each group has been timed. One with a single item can only be taken for an average one."""
        if self._untimed_groups or not self._items_timed:
            return None
        seconds = self._seconds_left + self._untimed_items * self.seconds_done / self._items_timed
        return max(seconds, 0.0) / max(1, min(workers, self._items_left))

    def _size(self, queue: _Queue, workers: int) -> int:
        aim = min(max(_SHARE_OF_WORK_DONE * self.seconds_done, _FEWEST_SECONDS), _MOST_SECONDS)
        # Smaller towards the end, so that the workers finish together.
        aim = min(aim, self._seconds_unsent / (2 * workers))
        return max(1, min(queue.most_at_once, queue.group.most_items, int(aim / queue.cost))) if queue.cost else 1

    def _count(self, queue: _Queue, sign: int) -> None:
        total = len(queue.group.items)
        left = total - queue.ended
        self._seconds_unsent += sign * queue.cost * (total - queue.sent)
        self._seconds_left += sign * queue.cost * left
        self._items_left += sign * left
        if left and not queue.timed:
            self._untimed_items += sign * left
            self._untimed_groups += sign * (total > 1)
