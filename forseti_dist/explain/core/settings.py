"""What a search for counterfactuals may change, what it aims for and how long it looks."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats
from forseti_dist.spec import Number, Spec, Whole, mistake

Interval = tuple[Number, Number]
FAVOURABLE = (THRESHOLD, 1.0)


def within(scores: Floats, wanted: Interval) -> NDArray[np.bool_]:
    return (wanted[0] <= scores) & (scores <= wanted[1])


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
