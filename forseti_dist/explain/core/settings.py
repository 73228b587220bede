"""What a search for counterfactuals may change, what it aims for and how long it looks."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from forseti_dist.base.errors import unknown_name
from forseti_dist.base.spec import Number, Place, Spec, Whole, mistake
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.privacy import common_levels
from forseti_dist.data.table import Column, Floats

Interval = tuple[Number, Number]
FAVOURABLE = (THRESHOLD, 1.0)
SIDE_BY_SIDE = 32


def within(scores: Floats, wanted: Interval) -> NDArray[np.bool_]:
    return (wanted[0] <= scores) & (scores <= wanted[1])


def searches_per_task(searches: int) -> int:
    """The root balances calls of the model shared against tasks to spread."""
    return min(SIDE_BY_SIDE, math.isqrt(searches) + 1)


class SearchSettings(Spec):
    fixed: tuple[str, ...] = Field((), description="columns that never change")
    bounds: dict[str, tuple[Number | None, Number | None]] = Field({}, description="a number's least and most")
    allowed: dict[str, tuple[str, ...]] = Field({}, description="the categories that a column may hold")
    directions: dict[str, Literal["up", "down"]] = Field({}, description="columns that move one way only")
    wanted: Interval = Field(FAVOURABLE, description="the scores that count as the outcome")
    population: Whole = Field(100, ge=4, le=10_000, description="candidates kept, and bred per generation")
    generations: Whole = Field(50, ge=0, le=100_000, description="rounds of breeding")
    populations: Whole = Field(1, ge=1, le=100_000, description="searches per row, merged into one front")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 0 <= self.wanted[0] <= self.wanted[1] <= 1:
            raise mistake(f"should be a lowest and a highest score from 0 to 1, not {self.wanted}", "wanted")
        for name, (low, high) in self.bounds.items():
            if low is not None and high is not None and low > high:
                raise mistake(f"the least, {low:g}, is above the most, {high:g}", "bounds", name)
        for name, levels in self.allowed.items():
            if not levels:
                raise mistake("should have at least one category", "allowed", name)
        for name in self.fixed:
            if name in self.bounds or name in self.allowed:
                raise mistake(f"{name!r} cannot be both fixed and given values to take", "fixed")
        return self

    def holding(self, names: Iterable[str]) -> Self:
        """With these fixed too, unless they are given values to take."""
        free = [name for name in names if name not in self.bounds and name not in self.allowed]
        return self.model_copy(update={"fixed": tuple(dict.fromkeys([*self.fixed, *free]))})

    def problems(self, columns: Sequence[Column], ordered: Collection[str] = ()) -> Iterator[tuple[Place, str]]:
        """Constraints that do not suit these columns, of which some have `ordered` categories."""
        levels = {column.name: column.levels for column in columns}
        for key in ("fixed", "bounds", "allowed", "directions"):
            yield from (((key,), unknown_name("column", n, levels)) for n in getattr(self, key) if n not in levels)
        for name in (name for name in self.bounds if levels.get(name) is not None):
            yield ("bounds",), f"{name!r} holds categories. List those that it may take with `allowed`."
        for name, categories in self.allowed.items():
            if (known := levels.get(name)) is None:
                yield ("allowed",), f"{name!r} holds numbers. Limit it with `bounds`."
            else:
                common = common_levels(next(column for column in columns if column.name == name))
                yield from (
                    (("allowed", name), unknown_name("category", c, common)) for c in categories if c not in known
                )
        for name in self.directions:
            if levels.get(name) is not None and name not in ordered:
                yield ("directions",), f"the categories of {name!r} have no order, so they cannot go up or down"
