"""Training on some rows and testing on others, by conditions."""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from forseti_dist.base.errors import DataValidationError, InputError
from forseti_dist.base.seeds import random_stream, seed_of
from forseti_dist.data.conditions import Condition
from forseti_dist.data.splits import Mask, Split
from forseti_dist.data.table import Column, Integers

ColumnFor = Callable[[str, Condition], Column]


def unseen_columns(split: Split) -> list[str]:
    """Those that part the rows by named values, of which models could learn nothing that holds for the test rows."""
    return [name for name, condition in split.conditions if not condition.needs_numbers]


def sides(split: Split, column_for: ColumnFor, unit: Integers | None) -> tuple[Mask, Mask]:
    """The rows that train, and those of the one test set. Rows that meet both conditions are parted once, at random."""

    def meeting(key: str, conditions: Mapping[str, Condition]) -> Mask:
        found = []
        for name, condition in conditions.items():
            try:
                found.append(condition.holds(column_for(name, condition)))
            except InputError as error:
                raise DataValidationError(str(error), "split", key, name) from None
        return reduce(np.logical_and, found)

    trains = meeting("train", split.train) if split.train else ~meeting("test", split.test)
    tests = meeting("test", split.test) if split.test else ~trains
    if (both := trains & tests).any():
        unit = np.arange(len(both)) if unit is None else unit
        is_held = (random_stream(seed_of("both sides")).random_sample(unit.max() + 1) < split.test_share)[unit]
        trains, tests = trains & ~(both & is_held), tests & ~(both & ~is_held)
    if split.tested:
        tests &= meeting("test", split.tested)
    for key, side in (("train", trains), ("test", tests)):
        if not side.any():
            raise DataValidationError(f"no row is left to {key} on", "split", key)
    return trains, tests
