"""Numbers moved until every group has the same distribution of each (Feldman and others 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import Number
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.models.learner import (
    Base,
    FitCache,
    Fitted,
    Group,
    Wrapper,
    check_attribute,
    gives_probabilities,
    gives_scores,
    groups_of,
    split_by_group,
)
from forseti_dist.models.linear.learner import Logistic

_MOST_KNOTS = 1000
_ROUNDING = 1e-12


class _Distribution(NamedTuple):
    values: Floats  # distinct and rising
    ends: Floats  # the share that is at most each

    @classmethod
    def of(cls, values: Floats, weight: Floats) -> "_Distribution":
        distinct, place = np.unique(values, return_inverse=True)
        mass = np.bincount(place, weight).cumsum()
        return cls(distinct, mass / mass[-1])

    def positions(self, shares: Floats) -> Integers:
        return np.searchsorted(self.ends, shares - _ROUNDING)

    def map_to(self, targets: Sequence["_Distribution"]) -> tuple[Floats, Floats]:
        """Some values, and the median of the targets' values at their ranks. Ties take their middle rank."""
        knots = np.arange(len(self.values))
        if len(knots) > _MOST_KNOTS:
            knots = np.unique(self.positions(np.linspace(0, 1, _MOST_KNOTS)))
        ranks = (self.ends[knots] + np.append(0, self.ends)[knots]) / 2
        halves = [target.values[target.positions(ranks)] / 2 for target in targets]  # no sum overflows
        return self.values[knots], 2 * np.median(halves, axis=0)


@dataclass(frozen=True)
class _Repairs:
    attribute: str | None
    maps: dict[int, dict[Group | None, tuple[Floats, Floats]]]  # by feature and group. None is for all other groups

    @classmethod
    def learn(cls, table: Table, attribute: str | None) -> "_Repairs":
        (group, names), maps = groups_of(table, attribute), {}
        weight = np.ones(len(group)) if table.weight is None else table.weight
        for position, column in enumerate(table.features):
            if column.levels is None and len(known := np.flatnonzero(np.isfinite(values := column.values))):
                by_group: dict[Group | None, _Distribution] = {
                    names[each]: _Distribution.of(values[rows], weight[rows])
                    for each, rows in zip(*split_by_group(known, group[known]), strict=True)
                    if weight[rows].sum() >= SMALL_GROUP
                }
                if len(targets := list(by_group.values())) > 1:
                    by_group[None] = _Distribution.of(values[known], weight[known])
                    maps[position] = {name: own.map_to(targets) for name, own in by_group.items()}
        return cls(attribute, maps)

    def apply(self, table: Table, amount: float) -> Table:
        group, names = groups_of(table, self.attribute)
        members, features = list(zip(*split_by_group(np.arange(len(group)), group), strict=True)), list(table.features)
        for position, by_group in self.maps.items():
            values = features[position].values.astype(float)
            for each, rows in members:
                rows = rows[np.isfinite(values[rows])]
                knots, targets = by_group.get(names[each], by_group[None])
                repaired = 4 * np.interp(values[rows] / 4, knots / 4, targets / 4)  # no difference overflows
                values[rows] = (1 - amount) * values[rows] + amount * repaired
            features[position] = Column(features[position].name, values)
        return replace(table, features=tuple(features))


@dataclass(frozen=True)
class FittedRepair:
    base: Fitted
    repairs: _Repairs
    amount: float

    @property
    def gives_scores(self) -> bool:
        return gives_scores(self.base)

    @property
    def gives_probabilities(self) -> bool:
        return gives_probabilities(self.base)

    def score(self, table: Table, threads: int = 1) -> Floats:
        return self.base.score(self.repairs.apply(table, self.amount), threads)


class Repair(Wrapper):
    """Any model, on numbers that keep each row's rank in its group but no longer tell the groups apart."""

    base: Base = Field(Logistic(), description="the model, of any kind")
    amount: Number = Field(1.0, ge=0, le=1, description="share of the way that each number is moved")
    attribute: str | None = Field(None, description="the sensitive attribute, or null for the intersections")

    @property
    def predicts_from_sensitive(self) -> bool:
        return True

    @property
    def only_attribute(self) -> str | None:
        return self.attribute_beside_base(self.attribute)

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)
        super().check(sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedRepair:
        table = train.table
        if all(column.levels is not None for column in table.features):
            raise InputError("repair moves numbers, and every feature here is a category. Use reweighing.")
        repairs = train.derive(("repairs", self.attribute), lambda: _Repairs.learn(table, self.attribute))

        def repair() -> FitCache:
            return train.altered(repairs.apply(table, self.amount))

        # Each is a copy of the table, so it is kept only for a base that gains by it.
        repaired = train.derive(("repaired", self.attribute, self.amount), repair) if self.shared_fits else repair()
        return FittedRepair(self.base.fit(repaired, seed, threads), repairs, self.amount)
