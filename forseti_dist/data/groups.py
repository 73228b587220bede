"""Which groups a gap is measured from, and on which it cannot be measured well, or at all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError, some_of, unknown_name
from forseti_dist.data.spelling import folded, spelled_as
from forseti_dist.data.table import MISSING, Bytes, Column, Floats

SMALL_GROUP = 30
MOST_NAMED = 8
_UNKNOWN = re.compile(
    r"\?+|-+|n/?a|nan|null|unk|(other[ /]+(or )?)?(unknown|missing|undisclosed|unspecified|unreported|declined|refused)"
    r".*|.*\b(not|no) (known|stated|given|provided|reported|specified|disclosed|available|applicable|answer|to say"
    r"|to answer|data)\b.*"
)


@lru_cache(maxsize=4096)
def is_unknown(group: str) -> bool:
    """Whether a group's name says only that nobody knows."""
    return group == MISSING or _UNKNOWN.fullmatch(folded(group).replace("_", " ")) is not None


def reference_group(groups: Sequence[str], rows: NDArray) -> str:
    """The commonest that is not the unknowns; of equally large ones, the last."""
    commonest_first = [groups[index] for index in np.argsort(rows, kind="stable")[::-1] if rows[index]]
    return next((group for group in commonest_first if not is_unknown(group)), commonest_first[0])


def reference_groups(sensitive: Sequence[Column], named: object = None, weight: Floats | None = None) -> dict[str, str]:
    """By attribute, the group that gaps are measured from. With one attribute, `named` may be just the group."""
    columns = {column.name: column for column in sensitive}
    found = {
        name: reference_group(each.levels or (), np.bincount(each.values, weight)) for name, each in columns.items()
    }
    if named is not None and not isinstance(named, Mapping):
        if len(columns) > 1:
            raise InputError(f"reference: say of which attribute {named!r} is a group, among {some_of(columns)}")
        named = dict.fromkeys(columns, named)
    for attribute, group in (named or {}).items():
        if (name := spelled_as(attribute, columns)) is None:
            raise InputError(f"reference: {unknown_name('sensitive attribute', attribute, columns)}")
        if (level := spelled_as(group, groups := columns[name].levels or ())) is None:
            raise InputError(f"reference: {unknown_name(f'group of {name}', str(group), groups)}")
        found[name] = level
    return found


def references_note(references: Mapping[str, str]) -> str:
    named = "; ".join(f"{attribute} {group!r}" for attribute, group in references.items())
    return f"Reference groups, from which sp, eo, eodd and kl are measured: {named}."


def sizeable(rows: NDArray, share: float) -> NDArray[np.bool_]:
    """All groups but those that are both small and under this share of the largest. The two largest always count."""
    second, largest = np.sort(np.append(rows, 0))[-2:]
    return rows >= min(SMALL_GROUP, share * largest, second)


def small_groups(sensitive: Sequence[Column], weight: Floats | None = None) -> Iterator[str]:
    for column in sensitive:
        rows, kind = np.bincount(column.values, weight), "rows"
        if weight is not None:
            squares, kind = np.bincount(column.values, weight**2), "effective rows"
            rows = np.round(rows**2 / np.where(squares > 0, squares, 1), 9)
        yield from _named(column, rows < SMALL_GROUP, f"fewer than {SMALL_GROUP} {kind}, too few to judge")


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
        yield f"{column.name} {some_of(groups, MOST_NAMED)}: {problem}."
