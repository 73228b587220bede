"""Which of a table's values may be written out. One that few rows share may be someone's name or number."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import counted, some_of
from forseti_dist.data.personal import is_personal
from forseti_dist.data.table import Column

FEWEST_SHARING = 5


def is_common(column: Column) -> NDArray[np.bool_]:
    """For each of its levels. A name is private also if its bearer has many rows."""
    return (_rows_by_level(column) >= FEWEST_SHARING) & (not is_personal(column))


def common_levels(column: Column) -> list[str]:
    """The commonest first."""
    rows, levels = _rows_by_level(column), column.levels or ()
    return [levels[code] for code in np.argsort(-rows, kind="stable")[: np.count_nonzero(is_common(column))]]


def listed(column: Column, most: int = 5) -> str:
    """Its common values, and how many others occur."""
    common = common_levels(column)
    rare = int(np.count_nonzero(_rows_by_level(column))) - len(common)
    if len(common) > most or not rare:
        return some_of(common, most)
    return f"{some_of(common, most)} and " * bool(common) + counted(rare, "rare value")


def _rows_by_level(column: Column) -> NDArray[np.intp]:
    return np.bincount(column.values[column.values >= 0], minlength=len(column.levels or ()))
