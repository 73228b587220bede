"""What the scheduler is given, and gives back. A task is a key and an item, such as a model and a repetition."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

from forseti_dist.base.seeds import global_generators_lent
from forseti_dist.scheduler.limits import Limit

Keys = tuple[str, ...]


class Failure(NamedTuple):
    key: str
    item: Any
    error: str


@dataclass
class BatchResult:
    results: Any = field(default_factory=list)  # as the tasks' kind has packed them
    failures: list[Failure] = field(default_factory=list)
    seconds: float = 0.0

    def add(self, other: BatchResult) -> None:
        self.results += other.results
        self.failures += other.failures
        self.seconds += other.seconds


class TaskKind(ABC):
    """How to run tasks. It is pickled with every batch, so whatever is large belongs in the scheduler's inputs."""

    keeps_to_one_core = True  # even in the user's own process

    @abstractmethod
    def run(self, data: Any, keys: Keys, item: Any, limit: Limit) -> Iterable[Any]:
        """The results, with a `Failure` for any key that failed alone. What may hang goes inside `limit()`."""

    def load(self, data: Any, keys: Keys) -> None:  # noqa: B027
        """Import and compile, which is no task's time."""

    def describe(self, error: Exception, data: Any) -> str:
        return f"{type(error).__name__}: {error}"

    def pack(self, results: list[Any], seconds: float) -> Any:
        """A batch's results, as they travel back."""
        return results

    def count(self, items: Sequence[Any]) -> int:
        """In the round's unit."""
        return len(items)

    def count_keys(self, keys: Keys) -> int:
        """Several may be the stages of one piece of work."""
        return len(keys)

    def with_threads(self, threads: int) -> TaskKind:
        """When cores would be idle. Most kinds have no use for them."""
        return self

    def for_batch(self, keys: Keys, items: Sequence[Any]) -> TaskKind:
        """As it is sent: with whatever these tasks need that only the driver can read."""
        return self


class TaskGroup(NamedTuple):
    """Each key on each item. An item's keys run together, and items cost about the same. A batch is a slice of one."""

    kind: TaskKind
    input: int  # which of the scheduler's inputs is their `data`
    keys: Keys
    items: Sequence[Any]
    family: int = 0  # a family's groups advance together, after those of earlier ones, and may be given up together
    is_quarantined: bool = False
    most_items: int = 2**31  # in one batch, where results are large

    @property
    def size(self) -> int:
        return self.kind.count_keys(self.keys) * self.kind.count(self.items)

    def as_sent(self) -> TaskGroup:
        return self._replace(kind=self.kind.for_batch(self.keys, self.items))

    def failed(self, error: str) -> BatchResult:
        return BatchResult(failures=[Failure(key, item, error) for item in self.items for key in self.keys])

    def run(self, data: Any, limit: Limit) -> BatchResult:
        """In this process. A task that raises becomes a failure, and spares the rest."""
        done = BatchResult()
        with global_generators_lent():
            for item in self.items:
                self._run_item(data, self.keys, item, limit, done)
        return done

    def _run_item(self, data: Any, keys: Keys, item: Any, limit: Limit, done: BatchResult) -> None:
        started, found = perf_counter(), None
        try:
            self.kind.load(data, keys)
            started = perf_counter()
            found = list(self.kind.run(data, keys, item, limit))
        except Exception as error:
            if len(keys) == 1:
                found = [Failure(keys[0], item, self.kind.describe(error, data))]
        done.seconds += perf_counter() - started
        if found is None:  # what the keys share has raised, so each runs by itself
            for key in keys:
                self._run_item(data, (key,), item, limit, done)
        for each in found or ():
            (done.failures if isinstance(each, Failure) else done.results).append(each)


class Round(NamedTuple):
    groups: Sequence[TaskGroup]
    unit: tuple[str, str] = ("task", "tasks")  # for the progress bar
    stored: int = 0  # by earlier runs
    proven: Collection[str] = ()  # the keys that have given a result in those
    may_be_brief: bool = False  # then no progress is shown unless it turns out long
