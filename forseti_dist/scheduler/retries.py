"""When to try again, and when to stop trying."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from forseti_dist.scheduler import quarantine
from forseti_dist.scheduler.pools import Lost
from forseti_dist.scheduler.tasks import BatchResult, Round, TaskGroup

FAILURES_TO_GIVE_UP = 20
NOT_TRIED = f"not tried, after {FAILURES_TO_GIVE_UP} failures and no result"
_FAILURES_EACH_IF_ALL_FAIL = 3
_PIECES = 8
_ATTEMPTS = 3


class Attempt(NamedTuple):
    batch: TaskGroup
    number: int = 1
    group: int | None = None  # its place in the round, the first time that it is sent


class Retries:
    """A lost batch runs again in pieces, then in quarantine, then key by key. Only a task that is lost alone fails."""

    def __init__(self) -> None:
        self._waiting: deque[Attempt] = deque()
        self._solitary: deque[Attempt] = deque()
        self.reserves_pool = False

    def take(self, is_idle: bool) -> Attempt | None:
        self.reserves_pool = bool(self._solitary) or (self.reserves_pool and not is_idle)
        if self.reserves_pool:
            return self._solitary.popleft() if is_idle else None
        return self._waiting.popleft() if self._waiting else None

    def add(self, attempt: Attempt, lost: Lost) -> bool:
        """False if it has had all its chances."""
        if pieces := _pieces(attempt.batch):
            self._waiting += map(Attempt, pieces)
        elif attempt.number < _ATTEMPTS:
            # It may be a neighbour that took the memory, so the last attempt has the pool to itself.
            is_solitary = lost.lacked_memory and attempt.number + 1 == _ATTEMPTS
            (self._solitary if is_solitary else self._waiting).append(Attempt(attempt.batch, attempt.number + 1))
        else:
            return False
        return True


def _pieces(batch: TaskGroup) -> list[TaskGroup]:
    if len(items := batch.items) > 1:
        size = -(-len(items) // _PIECES)
        return [batch._replace(items=items[start : start + size]) for start in range(0, len(items), size)]
    if quarantine.IS_POSSIBLE and not batch.is_quarantined:
        return [batch._replace(is_quarantined=True)]
    return [batch._replace(keys=(key,)) for key in batch.keys] if len(batch.keys) > 1 else []


class FailingKeys:
    """Gives up on a key that keeps failing and has never given a result."""

    def __init__(self) -> None:
        self.given_up, self._proven, self._failures = set[str](), set[str](), Counter[str]()

    def begin(self, round: Round) -> None:
        self._proven.update(round.proven)
        self._families = defaultdict[int, set[str]](set)
        for group in round.groups:
            self._families[group.family].update(group.keys)

    def note(self, batch: TaskGroup, result: BatchResult) -> None:
        failed = Counter(failure.key for failure in result.failures)
        self._proven.update(key for key in batch.keys if failed[key] < len(batch.items))
        for failure in result.failures:
            self._failures[failure.key] += batch.kind.count([failure.item])
        if failed or not self.given_up.isdisjoint(batch.keys):
            family = self._families[batch.family]
            self.given_up = self.given_up - family | self._hopeless(family)

    def separate(self, batch: TaskGroup) -> tuple[TaskGroup, TaskGroup]:
        """The tasks that are given up, and the rest."""
        dropped = batch._replace(keys=tuple(key for key in batch.keys if key in self.given_up))
        return dropped, batch._replace(keys=tuple(key for key in batch.keys if key not in self.given_up))

    def _hopeless(self, keys: set[str]) -> set[str]:
        """When all of a family's keys fail, their failures count together: a wide sweep has few of each."""
        failures = {key: 0 if key in self._proven else self._failures[key] for key in keys}
        if sum(failures.values()) >= FAILURES_TO_GIVE_UP and min(failures.values()) >= _FAILURES_EACH_IF_ALL_FAIL:
            return keys
        return {key for key, times in failures.items() if times >= FAILURES_TO_GIVE_UP}
