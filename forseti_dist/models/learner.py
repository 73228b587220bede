"""What every kind of model provides."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from importlib import import_module, metadata
from time import perf_counter
from typing import Annotated, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator, ValidationInfo

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.base.spec import Spec, mistake
from forseti_dist.data.table import Column, Floats, Integers, Table, intersect

Group = tuple[str, ...]  # its value of each attribute

BELOW_HALF = math.nextafter(0.5, 0)  # the highest score that is a "no"


class FitCache:
    """A table, and what has been derived from it: models that bin or fit alike share the work."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._derived: dict[Hashable, tuple[Any, float]] = {}
        self._saved_seconds = [0.0]

    def altered(self, table: Table) -> FitCache:
        """For a wrapper's base: another table, on the same clock."""
        other = FitCache(table)
        other._saved_seconds = self._saved_seconds
        return other

    def clock(self) -> float:
        """Time as it would pass without sharing, so that a model's cost does not depend on its neighbours."""
        return perf_counter() + self._saved_seconds[0]

    def derive[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key in self._derived:
            self._saved_seconds[0] += self._derived[key][1]
        else:
            started = self.clock()
            self._derived[key] = compute(), self.clock() - started
        return self._derived[key][0]


class Fitted(Protocol):
    def score(self, table: Table, threads: int = 1) -> Floats:
        """Each row's probability of the favourable outcome."""


def gives_scores(fitted: Fitted) -> bool:
    """False for an outside model with only decisions, which have no AUC."""
    return getattr(fitted, "gives_scores", True)


def gives_probabilities(fitted: Fitted) -> bool:
    """False where a score only ranks and decides, which leaves the losses and calibration undefined."""
    return getattr(fitted, "gives_probabilities", True)


def saved_seconds(fitted: Fitted) -> float:
    """The time that it has been spared so far, by predictions that it shares with other models."""
    return getattr(fitted, "saved_seconds", 0.0)


def edges_of(fitted: Fitted, table: Table) -> list[tuple[str, str]]:
    """A model with a graph to draw has `edges(table)`, as pairs of parent and child."""
    return fitted.edges(table) if hasattr(fitted, "edges") else []


class Learner(Spec):
    """A model's settings. A subclass's docstring is shown by `forseti list`."""

    # Part of a stored trial's key: raise it whenever the same settings start to give other scores.
    version: ClassVar[int] = 1
    # Modules that `fit` imports, such as its kernels. They are loaded before a trial's clock starts.
    slow_imports: ClassVar[Sequence[str]] = ()
    is_dummy: ClassVar[bool] = False
    has_posterior: ClassVar[bool] = False  # whether the fitted model has `posterior_scores`

    @property
    def trains_on_sensitive(self) -> bool:
        return self.predicts_from_sensitive

    @property
    def predicts_from_sensitive(self) -> bool:
        return False

    @property
    def is_unconstrained(self) -> bool:
        """Whether it is a real model that makes no attempt at fairness."""
        return False

    @property
    def only_attribute(self) -> str | None:
        """If it predicts from one sensitive attribute, and not from all."""
        return None

    @property
    def is_built_in(self) -> bool:
        """Whether it runs no code of the user's."""
        return all(part.is_built_in for part in dict(self).values() if isinstance(part, Learner))

    @property
    def takes_weights(self) -> bool:
        """Whether `fit` counts each row as often as its table's `weight` says."""
        return False

    @property
    def weights_obstacle(self) -> str | None:
        """Which part of it cannot take weights and why, if there is more to say than the model's name."""
        return None

    @property
    def uses_seed(self) -> bool:
        """False only where every seed gives the same fit, which can then be shared."""
        return True

    @property
    def seeded_as(self) -> Learner:
        """The model whose settings give it its seed."""
        return self

    @property
    def shared_fits(self) -> Hashable:
        """Equal for settings that cost little more together than one does alone, if there are such."""
        return None

    def settings(self) -> dict[str, Any]:
        return dict(self)

    def code_identity(self) -> list[Any]:
        """Plain values for the code, besides its own, that decides its scores."""
        return []

    def own_sources(self) -> Sequence[Any]:
        """The user's files that it comes from."""
        return ()

    def libraries(self) -> dict[str, str]:
        """The versions of those that an outside model comes from."""
        return {}

    def check(self, sensitive: Sequence[str]) -> None:
        """Raise InputError if these settings do not suit data with these sensitive attributes."""

    def load(self) -> None:
        """Import, and the first time compile, what `fit` needs."""
        for module in self.slow_imports:
            import_module(module)

    @abstractmethod
    def fit(self, train: FitCache, seed: int, threads: int = 1) -> Fitted: ...

    def held_out_scores(self, train: FitCache, fold: Integers, seed: int, threads: int) -> Floats:
        """Each row's score from a fit to the other folds."""
        table, score = train.table, np.empty(len(fold))
        for held in np.unique(fold):
            rest, rows = np.flatnonzero(fold != held), np.flatnonzero(fold == held)
            score[rows] = self.fit(FitCache(table.take(rest)), seed, threads).score(table.take(rows), threads)
        return score


class Weighted(Learner):
    """A model that takes weights, whatever its settings."""

    @property
    def takes_weights(self) -> bool:
        return True


class Unconstrained(Learner):
    """A model that makes no attempt at fairness."""

    use_sensitive: bool = Field(False, description="read the sensitive attributes as features")

    @property
    def predicts_from_sensitive(self) -> bool:
        return self.use_sensitive

    @property
    def is_unconstrained(self) -> bool:
        return True

    @property
    def uses_seed(self) -> bool:
        return False


def _base(given: Any, info: ValidationInfo) -> Learner:
    base = info.context["parse"](given) if info.context else given
    if not isinstance(base, Learner) or base.is_dummy:
        raise mistake("should be a model that learns from the features, such as {kind: logistic}")
    return base


Base = Annotated[Learner, PlainValidator(_base)]


class Wrapper(Learner):
    """A model around another, of any kind."""

    base: Base

    @property
    def parts(self) -> Sequence[Learner]:
        """The models that it fits."""
        return [self.base]

    @property
    def takes_weights(self) -> bool:
        return all(part.takes_weights for part in self.parts)

    @property
    def weights_obstacle(self) -> str | None:
        return next(filter(None, (part.weights_obstacle for part in self.parts)), None)

    @property
    def uses_seed(self) -> bool:
        return any(part.uses_seed for part in self.parts)

    @property
    def seeded_as(self) -> Learner:
        """So a sweep can share its base's fits, and differs from the plain base by no luck."""
        return self.base.seeded_as

    @property
    def shared_fits(self) -> Hashable:
        return self.base.shared_fits

    def attribute_beside_base(self, attribute: str | None) -> str | None:
        """`only_attribute`, for a wrapper that itself reads this one."""
        return None if self.base.predicts_from_sensitive and self.base.only_attribute != attribute else attribute

    def libraries(self) -> dict[str, str]:
        return {name: version for part in self.parts for name, version in part.libraries().items()}

    def code_identity(self) -> list[Any]:
        return [each for part in self.parts for each in (part.version, *part.code_identity())]

    def own_sources(self) -> Sequence[Any]:
        return [source for part in self.parts for source in part.own_sources()]

    def check(self, sensitive: Sequence[str]) -> None:
        try:
            self.base.check(sensitive)
        except InputError as error:
            raise InputError(f"base.{error}") from None

    def load(self) -> None:
        super().load()
        for part in self.parts:
            part.load()


@cache
def installed_version(distribution: str) -> str:
    """Without importing it."""
    return metadata.version(distribution)


def inputs(table: Table, use_sensitive: bool) -> tuple[Column, ...]:
    return (*table.features, *table.sensitive) if use_sensitive else table.features


def check_attribute(attribute: str | None, sensitive: Sequence[str]) -> None:
    if attribute is not None and attribute not in sensitive:
        raise InputError(f"attribute: {unknown_name('sensitive attribute', attribute, sensitive)}")


def chosen_attributes(table: Table, attribute: str | None) -> tuple[Column, ...]:
    """The sensitive attribute of that name, or all of them."""
    check_attribute(attribute, [column.name for column in table.sensitive])
    return tuple(column for column in table.sensitive if attribute in (None, column.name))


def groups_of(table: Table, attribute: str | None) -> tuple[Integers, list[Group]]:
    """Each row's group by that attribute or by all, and the groups that occur."""
    columns = chosen_attributes(table, attribute)
    group, levels = intersect(columns, table.features[0].rows)
    names = [tuple((c.levels or ())[level] for c, level in zip(columns, row, strict=True)) for row in levels.tolist()]
    return group, names


def split_by_group(values: NDArray, group: NDArray) -> tuple[Integers, list[NDArray]]:
    """The groups that occur, and the values of each."""
    sizes = np.bincount(group)
    present = np.flatnonzero(sizes)
    return present, np.split(values.take(order_by_group(group)), np.cumsum(sizes[present])[:-1])


def order_by_group(group: NDArray) -> Integers:
    # A narrow type makes it a radix sort.
    return np.argsort(group.astype(np.min_scalar_type(group.max(initial=0))), kind="stable")
