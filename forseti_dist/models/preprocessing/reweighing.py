"""Weights under which the label is independent of the group (Kamiran and Calders 2012)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from forseti_dist.base.spec import mistake
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import Base, FitCache, Fitted, Wrapper, check_attribute, groups_of
from forseti_dist.models.linear.learner import Logistic


class Reweighing(Wrapper):
    """Any model, fitted with weights that give every group the same share of favourable labels."""

    base: Base = Field(Logistic(), description="the model, of any kind that takes weights")
    attribute: str | None = Field(None, description="the sensitive attribute, or null for the intersections")

    @model_validator(mode="after")
    def _weighs(self) -> Self:
        if not self.base.takes_weights:
            raise mistake(f"cannot take weights: {self.base.weights_obstacle or 'choose another model'}", "base")
        return self

    @property
    def trains_on_sensitive(self) -> bool:
        return True

    @property
    def predicts_from_sensitive(self) -> bool:
        return self.base.predicts_from_sensitive

    @property
    def only_attribute(self) -> str | None:
        return self.base.only_attribute

    def check(self, sensitive: Sequence[str]) -> None:
        check_attribute(self.attribute, sensitive)
        super().check(sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> Fitted:
        def weighed() -> FitCache:
            return train.altered(replace(train.table, weight=independent_weights(train.table, self.attribute)))

        return self.base.fit(train.derive(("reweighing", self.attribute), weighed), seed, threads)


def independent_weights(table: Table, attribute: str | None) -> Floats:
    """The rows' own, times P(group) P(label) / P(group, label)."""
    group, names = groups_of(table, attribute)
    cell = 2 * group + table.label
    mass = np.bincount(cell, table.weight, 2 * len(names)).reshape(-1, 2)
    factor = np.outer(mass.sum(axis=1), mass.sum(axis=0) / mass.sum()).take(cell) / mass.take(cell)
    return factor if table.weight is None else factor * table.weight
