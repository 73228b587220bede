"""Finding a table's header below a title, and making its names distinct."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from forseti_dist.base.errors import DataValidationError
from forseti_dist.data.notes import Notes
from forseti_dist.data.numerals import NO_NUMBER
from forseti_dist.data.recipe import Reading
from forseti_dist.data.spelling import folded, level_name, tidied

ROWS_SEARCHED = 200
_UNNAMED = re.compile(r"(Unnamed: \d+)?")
_NUMBER_OR_DATE = re.compile(r"[-+$€£.]*\d[-+\d.,:/ eETZ]*%?")

FitCache = Sequence[Sequence[str]]


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(rows: FitCache, reading: Reading, wanted: Sequence[str]) -> int | None:
    """Among a file's first rows, the header's position. If `columns` stands in for it, the first data row's."""
    if reading.header:
        return reading.header - 1 if reading.header <= len(rows) else None
    if wanted and not reading.columns:
        for index, row in enumerate(rows):
            if has_all(row, wanted):
                return index
    widths = sorted(width for row in rows if (width := filled(row)))
    if not widths:
        return None
    # A title or a row of group names fills fewer cells than the table's rows. A header may leave one empty.
    usual = widths[len(widths) // 2]
    return next(
        index
        for index, row in enumerate(rows)
        if filled(row) >= usual
        or (filled(row) == usual - 1 > 1 and not row[0].strip())
        or (len(row) == len(reading.columns or ()) and 2 * filled(row) > usual)  # a first row of data, with gaps
    )


def has_all(row: Sequence[str], names: Sequence[str]) -> bool:
    return {folded(cell) for cell in row}.issuperset(map(folded, names))


def looks_like_data(names: Sequence[str]) -> bool:
    return any(_NUMBER_OR_DATE.fullmatch(name) or "@" in name[1:] for name in names)


def require_header(rows: FitCache, header: int, place: str, reading: Reading, wanted: Sequence[str]) -> None:
    """A row of data would be lost as the header, and its cells shown as names."""
    if not (reading.columns or reading.header) and _is_like_those_below(rows[header], rows[header + 1 :], wanted):
        raise DataValidationError(
            f"{place} {header + 1} looks like data, so the table seems to have no header. "
            f"Name its {len(rows[header])} columns with `columns`, as in --set 'columns=[a, b, …]'. "
            f"If that row does hold the names, set `header` to {header + 1}."
        )


def _is_like_those_below(row: Sequence[str], below: FitCache, wanted: Sequence[str]) -> bool:
    """No word stands above numbers; and numbers do, or values that their column has again."""
    others = [other for other in below if len(other) >= len(row) and other != row]
    has_numbers, recurs = False, []
    for position, name in enumerate(map(folded, row)):
        cells = [cell for other in others if (cell := other[position].strip().casefold()) not in NO_NUMBER]
        if name in NO_NUMBER or not cells:
            continue
        if 2 * sum(looks_like_data([cell]) for cell in cells) > len(cells):
            if not looks_like_data([name]):
                return False
            has_numbers = True
        elif 2 * len(distinct := set(cells)) <= len(cells):
            recurs.append(name in map(folded, distinct))
    if wanted and has_all(row, wanted):  # columns may be called 0, 1, 2
        return len(recurs) > 1 and all(recurs)
    return has_numbers or 2 * sum(recurs) > len(recurs)


def named_columns(names: Sequence[object], columns: Sequence[pd.Series], notes: Notes) -> dict[str, pd.Series]:
    kept: list[tuple[str, pd.Series]] = []
    by_name: dict[str, list[pd.Series]] = {}
    for position, (given, values) in enumerate(zip(names, columns, strict=True)):
        name = tidied(level_name(given))
        if _UNNAMED.fullmatch(name):
            if (values.isna() | (values.astype("string") == "")).all():
                continue
            if position == 0 and values.is_unique:
                notes.add("preparation", "Left out the unnamed first column, which only numbers the rows.")
                continue
            name = f"column {position + 1}"
        if any(values.equals(earlier) for earlier in by_name.setdefault(name, [])):
            notes.add("reading", f"Column {name!r} is there twice with the same values, and is read once.")
            continue
        by_name[name].append(values)
        kept.append((name, values))
    seen: Counter[str] = Counter()
    named = {}
    for name, values in kept:
        seen[name] += 1
        while (numbered := f"{name} ({seen[name]})") in by_name:
            seen[name] += 1
        named[numbered if len(by_name[name]) > 1 else name] = values
    for name, same in by_name.items():
        if len(same) > 1:
            numbered = f"They are read as '{name} (1)', '{name} (2)' and so on."
            notes.add("reading", f"{len(same)} different columns are called {name!r}. {numbered}")
    return named
