"""Naming the groups on which a gap cannot be measured well, or at all."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from forseti_dist.data.table import Bytes, Column
from forseti_dist.errors import some_of

SMALL_GROUP = 30
_MOST_NAMED = 8


def small_groups(sensitive: Sequence[Column]) -> Iterator[str]:
    for column in sensitive:
        yield from _named(
            column, np.bincount(column.values) < SMALL_GROUP, f"fewer than {SMALL_GROUP} rows, too few to judge"
        )


def undefined_rates(sensitive: Sequence[Column], label: Bytes) -> Iterator[str]:
    for column in sensitive:
        if (groups := len(column.levels or ())) < 2:
            yield f"{column.name!r} has one group only, so its metrics are undefined"
            continue
        negatives, positives = np.bincount(2 * column.values + label, minlength=2 * groups).reshape(-1, 2).T
        yield from _named(column, positives == 0, "no favourable label, so left out of eo and eodd")
        yield from _named(column, negatives == 0, "no unfavourable label, so left out of eodd")


def _named(column: Column, found: np.ndarray, problem: str) -> Iterator[str]:
    if found.any():
        groups = compress(column.levels or (), found)
        yield f"{column.name} {some_of(groups, _MOST_NAMED)}: {problem}."
