"""What each column of a table holds, in a line."""

from collections.abc import Mapping
from datetime import timedelta

import numpy as np

from forseti_dist.base.errors import counted
from forseti_dist.data.conditions import DAY_ZERO
from forseti_dist.data.privacy import listed
from forseti_dist.data.table import Column

_MOST_COLUMNS_PROFILED = 100


def column_lines(columns: Mapping[str, Column | None], dates: set[str]) -> list[str]:
    """None stands for a personal column."""
    width, shown = min(max(map(len, columns)), 28), list(columns.items())[:_MOST_COLUMNS_PROFILED]
    lines = [f"  {name:<{width}}  {_held(column, name in dates) if column else 'not shown'}" for name, column in shown]
    return lines + [f"  and {len(columns) - len(lines):,} more"] * (len(columns) > len(lines))


def _held(column: Column, is_dates: bool) -> str:
    """A range is rounded, since its ends are two people's own values."""
    present = column.values[~np.isnan(column.values) if column.levels is None else column.values >= 0]
    if len(present) == 0:
        return "empty"
    if column.levels is not None:
        held = f"{counted(len(column.levels), 'value')}: {listed(column, 3)}"
    elif is_dates:
        first, last = ((DAY_ZERO + timedelta(day)).year for day in (present.min(), present.max()))
        held = f"dates from {first} to {last}"
    else:
        low, high = (float(f"{end:.2g}") for end in (present.min(), present.max()))
        held = f"numbers from about {low:,.10g} to {high:,.10g}"
    gaps = len(column.values) - len(present)
    return held + f"; {gaps:,} missing" * bool(gaps)
