"""What every kind of model provides."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from importlib import import_module
from time import perf_counter
from typing import Any, ClassVar, Protocol, TypeVar

from forseti_dist.data.table import Floats, Table
from forseti_dist.spec import Spec

_Value = TypeVar("_Value")


class Rows:
    """A table, and what has been derived from it: models that bin or fit alike share the work."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._derived: dict[Hashable, tuple[Any, float]] = {}
        self._saved_seconds = 0.0

    def clock(self) -> float:
        """Time as it would pass without sharing, so that a model's cost does not depend on its neighbours."""
        return perf_counter() + self._saved_seconds

    def derive(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        if key in self._derived:
            self._saved_seconds += self._derived[key][1]
        else:
            started = self.clock()
            self._derived[key] = compute(), self.clock() - started
        return self._derived[key][0]


class Fitted(Protocol):
    def score(self, table: Table, threads: int = 1) -> Floats:
        """Each row's probability of the favourable outcome."""


class Learner(Spec):
    """A model's settings. A subclass's docstring is shown by `forseti list`."""

    # Part of a stored trial's key: raise it whenever the same settings start to give other scores.
    version: ClassVar[int] = 1
    compiled_core: ClassVar[str | None] = None

    @property
    def trains_on_sensitive(self) -> bool:
        return self.predicts_from_sensitive

    @property
    def predicts_from_sensitive(self) -> bool:
        return False

    def load(self) -> None:
        """Import, and the first time compile, the loops that `fit` needs."""
        if self.compiled_core:
            import_module(self.compiled_core)

    @abstractmethod
    def fit(self, train: Rows, seed: int, threads: int = 1) -> Fitted: ...
