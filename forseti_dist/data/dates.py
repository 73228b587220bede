"""Dates as people write them, as a spreadsheet's day numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.data.conditions import DAY_ZERO
from forseti_dist.data.table import Floats

_TIME = r"(?:[ t]+(.*\d:\d.*))?$"
_YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)" + _TIME
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})" + _TIME
_MONTH_NAMED = r"^(\d\d?[- ][a-z]{3,9}[- ,]+|[a-z]{3,9} \d\d?,? )\d{4}" + _TIME
_SHORT_YEAR = r"^(\d\d?[-/](\d\d?|[a-z]{3,9})[-/]\d\d|\d\d\.\d\d\.\d\d)" + _TIME
_NO_MONTH = r"^\d{4}-(1[3-9]|[2-9]\d)-"
_IN_ORDER = {"month_first": r"\3-\1-\2 \4", "day_first": r"\3-\2-\1 \4"}


def written_dates(cells: pa.Array) -> dict[str, Floats]:
    """For lower-case cells that are mostly dates: their day numbers under each order, NaN where that gives none."""
    if not _mostly(cells, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}"):
        return {}
    is_date = pc.match_substring_regex(cells, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}")
    dates = pc.replace_substring_regex(pc.if_else(is_date, cells, None), _YEAR_FIRST, r"\1-\2-\3 \4")
    found = {}
    for order, rewritten in _IN_ORDER.items():
        texts = pc.replace_substring_regex(dates, _YEAR_LAST, rewritten)
        # Left to pandas, a month of 13 would quietly become the day.
        texts = pc.utf8_upper(pc.if_else(pc.match_substring_regex(texts, _NO_MONTH), None, texts))
        found[order] = day_numbers(pd.to_datetime(texts.to_pandas(), format="mixed", utc=True, errors="coerce"))
    return found


def have_short_years(cells: pa.Array) -> bool:
    return _mostly(cells, _SHORT_YEAR)


def day_numbers(times: pd.Series) -> Floats:
    moments = pd.to_datetime(times, utc=True).dt.tz_localize(None).dt.as_unit("us")
    return ((moments - DAY_ZERO) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def _mostly(cells: pa.Array, pattern: str) -> bool:
    return pc.mean(pc.match_substring_regex(cells[:1000], pattern)).as_py() > 0.5
