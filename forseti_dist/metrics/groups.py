"""The list of groups and intersections, and the rates that are given for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.effective import effective_terms, heaviest_kind

# Each rate's numerator and denominator, as the cells (tn, fp, fn, tp) that they add up.
RATES = {
    "base_rate": ((2, 3), (0, 1, 2, 3)),
    "positive_rate": ((1, 3), (0, 1, 2, 3)),
    "tpr": ((3,), (2, 3)),
    "fpr": ((1,), (0, 1)),
    "fnr": ((2,), (2, 3)),
    "precision": ((3,), (1, 3)),
    "accuracy": ((0, 3), (0, 1, 2, 3)),
}


def rate_terms(cells: NDArray, name: str) -> tuple[NDArray, NDArray]:
    part, whole = RATES[name]
    return cells[..., part].sum(axis=-1), cells[..., whole].sum(axis=-1)


def effective_rate_terms(cells: NDArray, squares: NDArray | None, name: str) -> tuple[NDArray, NDArray]:
    """As independent rows, given the same sums of the weights' squares."""
    if squares is None:
        return rate_terms(cells, name)
    heaviest = heaviest_kind(cells[..., RATES[name][1]], squares[..., RATES[name][1]], -1)
    return effective_terms(*rate_terms(cells, name), *rate_terms(squares, name), heaviest)


class GroupList:
    """Each attribute's groups, and then the intersections, in the order of their names."""

    def __init__(self, attributes: Sequence[str], names: NDArray) -> None:
        """`names` has each intersection's value of every attribute."""
        self.attributes: list[str] = []
        self.groups: list[str] = []
        self.stretches: dict[str | None, slice] = {}  # by attribute, with None for the intersections
        orders: list[NDArray] = []
        starts = []
        views: dict[str | None, NDArray] = dict(zip(attributes, names.T, strict=True))
        if len(attributes) > 1:
            views[None] = np.array(list(map(self.title, names)), object)
        for attribute, values in views.items():
            order = np.argsort(values, kind="stable")
            first = np.flatnonzero(np.append(True, (values[order][1:] != values[order][:-1]) | (attribute is None)))
            starts.append(first + len(names) * len(orders))
            orders.append(order)
            self.stretches[attribute] = slice(len(self), len(self) + len(first))
            self.attributes += [attribute or self.title(attributes)] * len(first)
            self.groups += values[order[first]].tolist()
        self._order, self._starts = np.concatenate(orders), np.concatenate(starts)

    @staticmethod
    def title(parts: Iterable[str]) -> str:
        """A part with an ampersand of its own is quoted, so that no two intersections share a title."""
        return " & ".join(f'"{part}"' if " & " in f" {part} " else part for part in parts)

    def __len__(self) -> int:
        return len(self.groups)

    def added_up(self, cells: NDArray) -> NDArray:
        """From [..., intersection, cell] to [..., listed group, cell]."""
        return np.add.reduceat(cells[..., self._order, :], self._starts, axis=-2)

    def counts(self, joint: GroupCounts) -> GroupCounts:
        return replace(joint.merged(self._order, self._starts), everyone=joint.total)

    def are_references(self, references: Mapping[str, str]) -> list[bool]:
        return [
            references.get(attribute) == group for attribute, group in zip(self.attributes, self.groups, strict=True)
        ]
