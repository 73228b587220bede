"""Tables as the explainers see them: one run of columns, whatever their roles."""

from collections.abc import Callable, Sequence

import numpy as np

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.data.table import Column, Floats, Table

# Each row's probability of the favourable outcome. It must not depend on the other rows.
Score = Callable[[Table], Floats]

_CELLS_PER_CALL = 2**20
_ROWS_PER_CALL = (2**13, 2**16)  # at least, since a call costs something per column too; and at most
MOST_SCORES_AT_ONCE = 2**22
NO_LABEL = np.empty(0, np.uint8)


def rows_per_call(columns: int) -> int:
    return min(max(_ROWS_PER_CALL[0], _CELLS_PER_CALL // columns), _ROWS_PER_CALL[1])


def columns_of(table: Table) -> tuple[Column, ...]:
    return (*table.features, *table.sensitive)


def positions_of(table: Table, names: Sequence[str], argument: str) -> list[int]:
    known = {column.name: position for position, column in enumerate(columns_of(table))}
    for name in names:
        if name not in known:
            raise InputError(f"{argument}: {unknown_name('column', name, known)}")
    return [known[name] for name in names]


def position_of(table: Table, name: str, argument: str) -> int:
    return positions_of(table, [name], argument)[0]


def laid_out_as(table: Table, columns: Sequence[Column]) -> Table:
    """Rows to be scored, whose columns have the roles of those in `table`."""
    features = len(table.features)
    return Table(tuple(columns[:features]), tuple(columns[features:]), NO_LABEL)


def as_matrix(table: Table) -> Floats:
    """[column, row], with categories as their positions."""
    return np.array([column.values for column in columns_of(table)], np.float64)


def from_matrix(like: Table, matrix: Floats) -> Table:
    return laid_out_as(
        like,
        [
            Column(column.name, values.astype(np.float64 if column.levels is None else np.int32), column.levels)
            for column, values in zip(columns_of(like), matrix, strict=True)
        ],
    )
