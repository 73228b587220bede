"""What each column of a table holds, in a line."""

from collections.abc import Mapping
from datetime import timedelta

import numpy as np

from forseti_dist.data.conditions import DAY_ZERO
from forseti_dist.data.table import Column
from forseti_dist.errors import counted, some_of

_MOST_COLUMNS_PROFILED = 100


def column_lines(columns: Mapping[str, Column], dates: set[str]) -> list[str]:
    width = min(max(map(len, columns)), 28)
    lines = []
    for name, column in list(columns.items())[:_MOST_COLUMNS_PROFILED]:
        present = column.values[~np.isnan(column.values) if column.levels is None else column.values >= 0]
        if len(present) == 0:
            held = "empty"
        elif column.levels is None and name in dates:
            first, last = ((DAY_ZERO + timedelta(day)).date() for day in (present.min(), present.max()))
            held = f"dates from {first} to {last}"
        elif column.levels is None:
            held = f"numbers from {present.min():g} to {present.max():g}"
        else:
            commonest = np.argsort(-np.bincount(present), kind="stable")
            held = f"{counted(len(column.levels), 'value')}: {some_of((column.levels[code] for code in commonest), 3)}"
        gaps = len(column.values) - len(present)
        lines.append(f"  {name:<{width}}  {held}" + f"; {gaps:,} missing" * bool(gaps and len(present)))
    return lines + [f"  and {len(columns) - len(lines):,} more"] * (len(columns) > len(lines))
