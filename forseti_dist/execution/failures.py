"""An exception as a study records it: with its place in a user's code, and without anyone's values."""

import re

import numpy as np

from forseti_dist.data.privacy import is_common
from forseti_dist.data.splits import Splittable
from forseti_dist.data.table import Table
from forseti_dist.interop.code.places import with_place
from forseti_dist.job.planned import Planned, PlannedData

_SHORTEST_HIDDEN = 3


def described(error: BaseException, data: Planned | None = None) -> str:
    text = str(error)
    if isinstance(data, PlannedData) and isinstance(data.rows, Splittable):
        text = _without_rare_values(text, data.rows.table)
    return with_place(error, text)


def _without_rare_values(text: str, table: Table) -> str:
    """Libraries quote the cells that they cannot read."""
    for column in (column for column in table.features if column.levels):
        rare = np.array(column.levels, object)[~is_common(column)]
        for level in sorted((each for each in rare if len(each) >= _SHORTEST_HIDDEN and each in text), key=len)[::-1]:
            text = re.sub(rf"(?<!\w){re.escape(level)}(?!\w)", "…", text)
    return text
