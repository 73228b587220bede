"""Variable elimination for rows with unknown values, on all rows that lack the same nodes at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError

_MOST_FACTOR_CELLS = 2**23


class _Factor(NamedTuple):
    nodes: tuple[int, ...]  # ascending
    logs: NDArray[np.float64]  # [class, row, *nodes]


def sum_out(
    log_tables: Sequence[NDArray], families: Sequence[NDArray], codes: NDArray, unknown: NDArray
) -> NDArray[np.float64]:
    """For each row's known values: their log-likelihood ratio, and their log-likelihood in class 0."""
    found = np.zeros((2, codes.shape[1]))
    sizes = [table.shape[-1] for table in log_tables]
    rows_by_pattern: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(unknown.T):
        rows_by_pattern.setdefault(pattern.tobytes(), []).append(row)
    for rows in rows_by_pattern.values():
        hidden = set(np.flatnonzero(unknown[:, rows[0]]).tolist())
        needed = _with_ancestors(set(range(len(sizes))) - hidden, families)
        order, largest = _order([hidden.intersection(families[node].tolist()) for node in needed], sizes)
        step = _MOST_FACTOR_CELLS // largest
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            known = codes[:, block]
            factors = [_restrict(log_tables[node], families[node].tolist(), known, hidden) for node in needed]
            for node in order:
                factors = _eliminate(factors, node, sizes)
            found[0, block] = sum(factor.logs[1] - factor.logs[0] for factor in factors)
            found[1, block] = sum(factor.logs[0] for factor in factors)
    return found


def _with_ancestors(nodes: set[int], families: Sequence[NDArray]) -> list[int]:
    """The nodes whose tables matter: the others sum to one."""
    needed, waiting = set(nodes), list(nodes)
    while waiting:
        parents = set(families[waiting.pop()].tolist()) - needed
        needed |= parents
        waiting += parents
    return sorted(needed)


def _order(scopes: list[set[int]], sizes: list[int]) -> tuple[list[int], int]:
    """A greedy order of elimination, and the cells per row of the largest factor that it makes."""
    linked: dict[int, set[int]] = {}
    for scope in scopes:
        for node in scope:
            linked.setdefault(node, set()).update(scope)
    order, largest = [], 1
    while linked:
        cells, node = min((math.prod(sizes[n] for n in scope), node) for node, scope in linked.items())
        if cells > _MOST_FACTOR_CELLS:
            raise InputError(
                "a row has too many missing or unseen values in linked columns to sum them out. "
                "Fill them in, or lower max_parents."
            )
        neighbours = linked.pop(node) - {node}
        for neighbour in neighbours:
            linked[neighbour] = (linked[neighbour] | neighbours) - {node}
        order.append(node)
        largest = max(largest, cells)
    return order, largest


def _restrict(log_table: NDArray, family: list[int], codes: NDArray, hidden: set[int]) -> _Factor:
    known = [node for node in family if node not in hidden]
    free = sorted(hidden.intersection(family))
    arranged = log_table.transpose(0, *(1 + family.index(node) for node in known + free))
    return _Factor(tuple(free), arranged[:, *codes[known]] if known else arranged[:, None])


def _eliminate(factors: list[_Factor], node: int, sizes: list[int]) -> list[_Factor]:
    touching = [factor for factor in factors if node in factor.nodes]
    scope = sorted({member for factor in touching for member in factor.nodes})
    product = sum(
        logs.reshape(*logs.shape[:2], *(sizes[member] if member in nodes else 1 for member in scope))
        for nodes, logs in touching
    )
    summed = np.logaddexp.reduce(product, axis=2 + scope.index(node))
    scope.remove(node)
    return [*(factor for factor in factors if node not in factor.nodes), _Factor(tuple(scope), summed)]
