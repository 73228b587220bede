"""A generator, tried before any trial: it has to work, to repeat itself for one seed, and not to for two."""

import hashlib
from typing import NamedTuple

import numpy as np

from forseti_dist.base.errors import DataValidationError
from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.data.splits import Splittable
from forseti_dist.interop.code.places import with_place
from forseti_dist.job.planned import PlannedData

_DRAWS_TRIED = 5


class Draw(NamedTuple):
    rows: Splittable
    test_rows: int
    content: str  # part of the trials' keys, since a generator may read a file


@as_in_a_worker()
def first_draw(data: PlannedData) -> Draw:
    """One that fails only at times loses those repetitions alone."""
    draws, problems = dict[int, Draw](), []
    for repetition in range(_DRAWS_TRIED):
        try:
            draws |= {repetition: _draw(data, repetition)} if len(draws) < 2 else {}
        except Exception as error:
            problems.append(with_place(error).removeprefix("InputError: "))
    if not draws:
        raise DataValidationError(problems[0], "generator")
    (repetition, first), *others = draws.items()
    if not _repeats(data, repetition, first):
        problem = "draws another table from the same seed, so its models would not be paired. Draw from its `rng`."
        raise DataValidationError(problem, "generator")
    if any(_hash(first.rows, in_order=False) == _hash(other.rows, in_order=False) for _, other in others):
        problem = (
            "gives the same rows in every repetition. Draw from its `rng`, or give one table as `path` or `frame`."
        )
        raise DataValidationError(problem, "generator")
    return first


def _draw(data: PlannedData, repetition: int) -> Draw:
    rows, _, test, _ = data.positions(repetition)
    return Draw(rows, len(test), _hash(rows))


def _repeats(data: PlannedData, repetition: int, first: Draw) -> bool:
    try:
        return _draw(data, repetition).content == first.content
    except Exception:
        return False


def _hash(rows: Splittable, in_order: bool = True) -> str:
    """Of seven digits, since processors differ in the last ones."""
    table, content = rows.table, hashlib.sha256()
    columns = (table.label, rows.truth, table.weight, *(each.values for each in (*table.features, *table.sensitive)))
    for values in (each for each in columns if each is not None):
        with np.errstate(over="ignore"):
            content.update((values if in_order else np.sort(values)).astype(np.float32).data)
    return content.hexdigest()
