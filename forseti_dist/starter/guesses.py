"""A first guess at a table's label, favourable value and sensitive attributes, from names and values."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from forseti_dist.data.spelling import folded
from forseti_dist.data.table import Column
from forseti_dist.errors import InputError

_LABEL = r"label|target|class|outcome|result|decision|approv\w*|accept\w*|admit\w*|hired|granted|pass\w*|survived|y"
_ADVERSE = r"default\w*|recid\w*|churn\w*|fraud\w*|denied|reject\w*|attrition|risk|fail\w*|dropout|died|death|bad"
_SENSITIVE = (
    r"sex|gender|geschlecht|sexe|sexo|male|female|race|ethnic\w*|black|religio\w*|disab\w*",
    r"age|alter|marital|marriage|nationality|citizen\w*|foreign|migra\w*",
)
_GOOD = r"1|true|yes|y|ja|oui|s[ií]|good|high|pass\w*|approv\w*|accept\w*|admit\w*|hired|granted|paid|repaid|>.*"
_BAD = r"0|-1|false|no|n|nein|non|low|none|not .*|<.*"
_SEXES = {"male", "female", "m", "f", "man", "woman"}
_MOST_GROUPS = 20
_MOST_SENSITIVE = 2


def guess_label(columns: Mapping[str, Column], taken: Iterable[str]) -> str:
    """The likeliest of the columns, and of equally likely ones the last."""

    def likelihood(name: str) -> tuple[bool, ...]:
        values = _distinct(columns[name])
        is_usable = values > 1 and (columns[name].levels is None or values <= _MOST_GROUPS)
        is_named = _has_word(name, _LABEL) or _has_word(name, _ADVERSE)
        return is_usable, values == 2 and (is_named or name == names[-1]), _has_word(name, _LABEL), values == 2

    names = [name for name in columns if name not in taken and _sensitivity(columns[name]) is None] or list(columns)
    return max(reversed(names), key=likelihood)


def guess_positive(label: Column) -> Any:
    """As a job would say it."""
    is_adverse = _has_word(label.name, _ADVERSE)
    if label.levels is None:
        cut = _middle_cut(label)
        return {"at_most" if is_adverse else "above": cut}

    def goodness(level: str) -> int:
        if _has_word(level, _ADVERSE):
            return 2 if re.match(r"no[nt]?\b", folded(level)) else -2
        found = bool(re.fullmatch(_GOOD, folded(level))) - bool(re.fullmatch(_BAD, folded(level)))
        return -found if is_adverse else found

    best = max(reversed(label.levels), key=goodness)
    return best if len(label.levels) == 2 else [best]


def guess_sensitive(columns: Mapping[str, Column], label: str) -> list[str]:
    usable = [
        name
        for name, column in columns.items()
        if name != label and (values := _distinct(column)) > 1 and (column.levels is None or values <= _MOST_GROUPS)
    ]
    for level in range(3):
        if found := [name for name in usable if _sensitivity(columns[name]) == level]:
            return sorted(found, key=lambda name: _distinct(columns[name]))[:_MOST_SENSITIVE]
    if not usable:
        raise InputError("no column could hold groups. Name one with --sensitive.")
    return [min(usable, key=lambda name: (columns[name].levels is None, _distinct(columns[name])))]


def guess_cuts(column: Column) -> list[float] | None:
    """For a sensitive attribute that holds many numbers."""
    return [_middle_cut(column)] if column.levels is None and _distinct(column) > _MOST_GROUPS // 2 else None


def _middle_cut(column: Column) -> float:
    values = np.sort(column.values[np.isfinite(column.values)])
    cut = float(min(values[len(values) // 2], values[max(values.searchsorted(values[-1]) - 1, 0)]))
    return int(cut) if cut.is_integer() else cut


def _sensitivity(column: Column) -> int | None:
    """How likely it is to be a sensitive attribute, with 0 the likeliest."""
    if _has_word(column.name, _SENSITIVE[0]) and not guess_cuts(column):
        return 0
    if len(column.levels or ()) == 2 and _SEXES.issuperset(map(folded, column.levels or ())):
        return 1
    return 2 if any(_has_word(column.name, words) for words in _SENSITIVE) else None


def _has_word(name: str, words: str) -> bool:
    parts = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return any(re.fullmatch(words, part) for part in parts)


def _distinct(column: Column) -> int:
    return len(np.unique(column.values[~np.isnan(column.values)])) if column.levels is None else len(column.levels)
