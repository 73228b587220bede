"""A base and its rule, fitted."""

import weakref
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


class Shared:
    """A model's predictions, kept for the other settings of a sweep for as long as the table's columns live."""

    def __init__(self, model: Any, method: str) -> None:
        self.model, self._method, self.saved_seconds = model, method, 0.0
        self._kept: dict[tuple[int, ...], tuple[NDArray, float, list[weakref.ref]]] = {}

    def __call__(self, table: Table, threads: int) -> NDArray:
        columns = (*table.features, *table.sensitive)
        if kept := self._kept.get(key := tuple(map(id, columns))):
            self.saved_seconds += kept[1]
            return kept[0]
        started, found = perf_counter(), getattr(self.model, self._method)(table, threads)
        forget = partial(_forget, weakref.ref(self), key)
        self._kept[key] = found, perf_counter() - started, [weakref.ref(column, forget) for column in columns]
        return found

    def __reduce__(self) -> tuple[Callable[..., Any], tuple]:
        return Shared, (self.model, self._method)


def _forget(owner: weakref.ref[Shared], key: tuple[int, ...], _: object) -> None:
    if shared := owner():
        shared._kept.pop(key, None)


@dataclass(frozen=True)
class FittedBase:
    """The base as it is, where it is fair enough."""

    scores: Shared
    withheld: tuple[str, ...]  # from the base, and so from the rest of the rule
    gives_probabilities = False  # moved scores are stretched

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
