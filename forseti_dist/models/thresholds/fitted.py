"""A base and its rule, fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from numpy.typing import NDArray

from forseti_dist.data.table import Floats, Integers, Table
from forseti_dist.models.learner import Fitted, Group, gives_scores, groups_of
from forseti_dist.models.thresholds.lottery import lottery
from forseti_dist.models.thresholds.rules import UNMOVED, CellValues, Cut, apply_cuts
from forseti_dist.models.without import less

_MOST_TABLES = 6  # on which a trial is asked


class Shared:
    """A model's predictions. Once a second setting of a sweep uses them, they are kept for the latest tables."""

    def __init__(self, model: Any, method: str) -> None:
        self.model, self._method = model, method
        self.saved_seconds, self._users = 0.0, 0
        self._kept: dict[tuple[int, ...], tuple[Table, NDArray, float]] = {}

    def used(self) -> "Shared":
        self._users += 1
        return self

    def __call__(self, table: Table, threads: int) -> NDArray:
        key = tuple(map(id, (*table.features, *table.sensitive)))  # their own for as long as the table is kept
        if kept := self._kept.get(key):
            self.saved_seconds += kept[2]
            return kept[1]
        started, found = perf_counter(), getattr(self.model, self._method)(table, threads)
        if self._users > 1:
            latest = [*self._kept.items(), (key, (table, found, perf_counter() - started))]
            self._kept = dict(latest[-_MOST_TABLES:])
        return found

    def __reduce__(self) -> tuple[Callable[..., "Shared"], tuple]:
        return Shared, (self.model, self._method)


@dataclass(frozen=True)
class FittedBase:
    """The base as it is, where it is fair enough."""

    scores: Shared
    withheld: tuple[str, ...]  # from the base, and so from the rest of the rule

    @property
    def base(self) -> Fitted:
        return self.scores.model

    @property
    def gives_scores(self) -> bool:
        return gives_scores(self.base)

    @property
    def saved_seconds(self) -> float:
        return self.scores.saved_seconds

    def score(self, table: Table, threads: int = 1) -> Floats:
        return self.scores(table, threads).copy()


@dataclass(frozen=True)
class FittedThresholds(FittedBase):
    attribute: str | None
    cuts: dict[Group, Cut]  # any other group keeps one half

    def score(self, table: Table, threads: int = 1) -> Floats:
        group, names = groups_of(table, self.attribute)
        cuts = [self.cuts.get(name, UNMOVED) for name in names]
        return apply_cuts(cuts, group, self.scores(table, threads), partial(draw, table, self.withheld))


@dataclass(frozen=True)
class FittedValues(FittedBase):
    membership: Shared
    rule: CellValues

    @property
    def saved_seconds(self) -> float:
        return self.scores.saved_seconds + self.membership.saved_seconds

    def score(self, table: Table, threads: int = 1) -> Floats:
        chances = self.membership(less(table, self.withheld), threads)
        return self.rule.apply(chances, self.scores(table, threads), partial(draw, table, self.withheld))


def draw(table: Table, withheld: tuple[str, ...], rows: Integers) -> Floats:
    return lottery([column.take(rows) for column in less(table, withheld).features])
