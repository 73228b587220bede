"""What every kind of model provides."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from importlib import import_module
from typing import Any, ClassVar, Protocol, TypeVar

from forseti_dist.data.table import Floats, Table
from forseti_dist.spec import Spec

_Value = TypeVar("_Value")


class Rows:
    """A table, and what has been derived from it: models that bin alike share the work."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._derived: dict[Hashable, Any] = {}

    def derive(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]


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
