"""Decisions in the label's own words."""

import re

import numpy as np

from forseti_dist.data.spelling import folded, level_name
from forseti_dist.data.table import Bytes, Column

_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


def outcomes_of(written: Column, label: Bytes) -> tuple[str, str] | None:
    """The unfavourable value and the favourable one, unless either side has several."""
    names = []
    for side in (0, 1):
        values = written.values[label == side]
        if len(values) == 0 or (values != values[0]).any():
            return None
        names.append(level_name(values[0]) if written.levels is None else written.levels[values[0]])
    return names[0], names[1]


def typed_outcomes(outcomes: tuple[str, str] | None) -> np.ndarray:
    """As pandas would read them. Where there are none, whether the decision is favourable."""
    if outcomes is None:
        return np.array([False, True])
    if set(map(folded, outcomes)) == {"false", "true"}:
        return np.array([folded(each) == "true" for each in outcomes])
    return np.array(outcomes, np.int64 if all(map(_WHOLE.fullmatch, outcomes)) else object)
