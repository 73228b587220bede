"""What a table's names and values say of its label, favourable value and protected attributes."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from forseti_dist.data.spelling import folded
from forseti_dist.data.table import Column
from forseti_dist.data.vocabulary import (
    FIRST_PROTECTED,
    goodness,
    has_word,
    protected_by_values,
    protected_columns,
    suggests_harm,
)

_LABEL = r"label|target|class|outcome|result|decision|action_taken|y"
_FAVOURED = r"approv\w*|accept\w*|admit\w*|hired|granted|pass\w*|survived|repaid|promoted"
_MORE = r"1|true|yes|y|ja|oui|s[ií]|>.*k"
_LESS = r"0|-1|false|no|n|nein|non|none|<.*k"
_HIGHER, _LOWER = r"high|>.*", r"low|<.*"
_MOST_GROUPS = 20
_MOST_INTERSECTIONS = 200


def guess_label(columns: Mapping[str, Column], taken: Iterable[str]) -> str:
    """The likeliest of the columns, and of equally likely ones the last."""

    def likelihood(name: str) -> tuple[bool, ...]:
        values, is_outcome = _distinct(columns[name]), has_word(name, f"{_LABEL}|{_FAVOURED}")
        is_usable = values > 1 and (columns[name].levels is None or values <= _MOST_GROUPS)
        is_named = is_outcome or suggests_harm(name)
        return is_usable, values == 2 and (is_named or name == names[-1]), is_outcome, values == 2

    taken = {*taken, *protected_columns(columns.values())}
    names = [name for name in columns if name not in taken] or list(columns)
    return max(reversed(names), key=likelihood)


def guess_positive(label: Column) -> Any:
    """As a job would say it, or None without evidence."""
    of_name = goodness(label.name)
    if label.levels is None:
        return {"above" if of_name > 0 else "at_most": _middle_cut(label)} if of_name else None
    # Under a name that says nothing, a 1 or a yes is favourable by convention.
    of_yes = of_name or (has_word(label.name, _LABEL) and not suggests_harm(label.name))

    def evidence(level: str) -> int:
        def side(more: str, less: str) -> int:
            return bool(re.fullmatch(more, folded(level))) - bool(re.fullmatch(less, folded(level)))

        return 2 * goodness(level) or of_yes * side(_MORE, _LESS) or of_name * side(_HIGHER, _LOWER)

    found = {level: evidence(level) for level in label.levels}
    # In 1 and 2, or 0, 1 and 2, the numbers are codes, and nothing says for what.
    is_coded = any(level.lstrip("-").isdigit() and not found[level] for level in found)
    best = [level for level in found if found[level] == max(found.values())]
    if is_coded or len(best) == len(found) or (len(found) > 2 and found[best[0]] <= 0):
        return None
    return best[0] if len(found) == 2 else best


def guess_sensitive(columns: Mapping[str, Column], protected: Mapping[str, str]) -> list[str]:
    """The best column for each attribute that a first job measures, or else for any that is protected."""

    def preference(name: str) -> tuple:
        return not protected_by_values(columns[name]), columns[name].levels is None, len(name)

    best: dict[str, str] = {}
    for name in sorted(filter(lambda name: can_hold_groups(columns[name]), protected), key=preference):
        best.setdefault(protected[name], name)
    # Many numbers under such a name are a district's shares, and no person's group.
    first = [best[kind] for kind in FIRST_PROTECTED if kind in best and not guess_cuts(columns[best[kind]])]
    chosen: list[str] = []
    for name in first or list(best.values())[:2]:
        sizes = (2 if guess_cuts(columns[each]) else _distinct(columns[each]) for each in (*chosen, name))
        chosen += [name] * (math.prod(sizes) <= _MOST_INTERSECTIONS)
    return chosen


def can_hold_groups(column: Column) -> bool:
    return (values := _distinct(column)) > 1 and (column.levels is None or values <= _MOST_GROUPS)


def guess_cuts(column: Column) -> list[float] | None:
    """For a sensitive attribute that holds many numbers."""
    return [_middle_cut(column)] if column.levels is None and _distinct(column) > _MOST_GROUPS // 2 else None


def _middle_cut(column: Column) -> float:
    """As round a number as lies near the median, which is someone's own value."""
    values = np.sort(column.values[np.isfinite(column.values)])
    middle = float(min(values[len(values) // 2], values[max(values.searchsorted(values[-1]) - 1, 0)]))
    rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    place = values.searchsorted(middle, "right")
    cut = next(each for each in rounded if abs(values.searchsorted(each, "right") - place) <= len(values) / 50)
    return int(cut) if cut.is_integer() else cut


def _distinct(column: Column) -> int:
    return len(np.unique(column.values[~np.isnan(column.values)])) if column.levels is None else len(column.levels)
