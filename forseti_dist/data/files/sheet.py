"""A table as it was saved, which knows where in its file each row stands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forseti_dist.base.errors import DataValidationError, InputError, counted, unknown_name
from forseti_dist.data.files.header import looks_like_data, named_columns
from forseti_dist.data.notes import Notes
from forseti_dist.data.recipe import Names, Reading
from forseti_dist.data.spelling import folded, level_name, spelled_as
from forseti_dist.data.table import Integers

MOST_COLUMNS = 10_000
MOST_CELLS = 500_000_000
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt"}
_ROWS_OF_FOOTER = 4


class Verbatim(Reading):
    """For rows that are to be scored and written out again, so that none may be lost."""

    categories: Names = ()
    known_values: frozenset[str] = frozenset()  # folded; these are categories, even if they read like "Average"


class Part(NamedTuple):
    origin: str
    unit: str  # line or row
    numbers: Integers


@dataclass
class Sheet:
    columns: dict[str, pd.Series]
    parts: list[Part]
    rows: Integers  # the positions that are still in use
    notes: Notes = field(default_factory=Notes)
    formats: set[str] = field(default_factory=set)
    usual_decimal: str | None = None  # where the format implies one
    is_trimmed: bool = False  # all cells are text, without spaces around it
    unusable: dict[str, str] = field(default_factory=dict)  # columns that cannot be used as they are, and why
    delimiter: str | None = None
    written: list[tuple[str, Any]] = field(default_factory=list)  # if read verbatim: every column, under its own name
    blank: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # and the rows with nothing in them

    @classmethod
    def of(cls, names: Sequence[object], columns: Sequence[pd.Series], part: Part, reading: Reading) -> Sheet:
        """Without the rows that are no data: empty ones, the header again, and totals."""
        notes = Notes()
        sheet = cls(named_columns(names, columns, notes), [part], np.arange(len(part.numbers)), notes)
        sheet._drop_rows_like([""] * len(columns), columns, None)
        if isinstance(reading, Verbatim):
            sheet.written = list(zip(map(level_name, names), columns, strict=True))
            sheet.blank = np.delete(np.arange(len(part.numbers)), sheet.rows)
        if not reading.columns:
            sheet._drop_rows_like(list(map(level_name, names)), columns, "that repeat the header")
        if len(sheet.rows) + len(sheet.blank) == 0 or not sheet.columns:
            raise InputError(f"{part.origin} has no rows of data")
        sheet._drop_totals(columns, reading)
        return sheet

    @property
    def origin(self) -> str:
        return " and ".join(part.origin for part in self.parts)

    def description(self) -> str:
        names = " and ".join(Path(part.origin).name for part in self.parts)
        return f"Read {counted(len(self.rows), 'row')} and {counted(len(self.columns), 'column')} from {names}."

    def find(self, name: str, *place: str | int) -> str:
        """The sheet's spelling of a column that a job names at `place`."""
        if (found := spelled_as(name, self.columns)) is None:
            if not looks_like_data(list(self.columns)):
                raise DataValidationError(unknown_name("column", name, self.columns), *place)
            # The names may be someone's row, so only a slip of the pen is corrected.
            message = unknown_name("column", name, get_close_matches(name, self.columns, cutoff=0.75), listed=False)
            raise DataValidationError(f"{message} If the table has no header, name its columns with `columns`.", *place)
        return found

    def values(self, name: str) -> pd.Series:
        if name in self.unusable:
            raise DataValidationError(self.unusable[name])
        values = self.columns[name]
        return values if len(self.rows) == len(values) else values.iloc[self.rows]

    def keep(self, wanted: NDArray[np.bool_], why_not: str | None) -> None:
        if why_not and (left_out := len(wanted) - int(wanted.sum())):
            self.notes.add("dropped_rows", f"Left out {counted(left_out, 'row')} {why_not}.")
        self.rows = self.rows[wanted]

    def locate(self, row: int) -> str:
        position = int(self.rows[row])
        for part in self.parts:
            if position < len(part.numbers):
                break
            position -= len(part.numbers)
        return f"{part.origin}, {part.unit} {part.numbers[position]}"

    def append(self, other: Sheet) -> None:
        self.rows = np.concatenate([self.rows, other.rows + sum(len(part.numbers) for part in self.parts)])
        for name, values in self.columns.items():
            if (theirs := spelled_as(name, other.columns)) is None:
                self.unusable[name] = f"{other.origin} has no column {name!r}. Add it there, or list it under `drop`."
            else:
                self.unusable |= {name: other.unusable[theirs]} if theirs in other.unusable else {}
                self.columns[name] = pd.concat([values, other.columns.pop(theirs)], ignore_index=True)
        self.parts += other.parts
        self.formats |= other.formats
        self.is_trimmed &= other.is_trimmed
        self.usual_decimal = self.usual_decimal and other.usual_decimal
        for note in other.notes:
            self.notes.add(*note)

    def _drop_rows_like(self, cells: Sequence[str], columns: Sequence[pd.Series], why: str | None) -> None:
        alike = self.rows
        for cell, values in zip(cells, columns, strict=True):
            found = values.array if len(alike) == len(values) else values.array[alike]
            is_alike = np.asarray(found.isna()) & (cell == "")
            if values.dtype.kind not in "biuf":
                is_alike |= pd.array(found == cell.strip()).to_numpy(bool, na_value=False)
            alike = alike[is_alike]
            if len(alike) == 0:
                return
        self.keep(~np.isin(self.rows, alike), why)

    def _drop_totals(self, columns: Sequence[pd.Series], reading: Reading) -> None:
        totals = [row for row in self.rows[-_ROWS_OF_FOOTER:] if _is_total(row, columns, reading)]
        if totals:
            self.keep(~np.isin(self.rows, totals), "of totals")


def _is_total(row: int, columns: Sequence[pd.Series], reading: Reading) -> bool:
    """Its first cell with anything in it says so, and no other row has that there."""
    for values in columns:
        if _is_filled(cell := values.array[row]):
            if not (isinstance(cell, str) and folded(cell).rstrip(":") in _TOTALS and (values == cell).sum() == 1):
                return False
            # In a short file any value may stand alone, and Sum is a surname.
            return not isinstance(reading, Verbatim) or not (
                folded(cell) in reading.known_values or all(_is_filled(each.array[row]) for each in columns)
            )
    return False


def _is_filled(cell: Any) -> bool:
    return pd.isna(cell) is not True and bool(str(cell))  # a cell may be a list


def require_within_limits(origin: object, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{origin} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}")
    if rows * columns > MOST_CELLS:
        raise InputError(f"{origin} has more than the limit of {MOST_CELLS:,} cells")


def header_names(row: Sequence[object], width: int, origin: object, reading: Reading) -> list[object]:
    """The names of `width` columns, from the header's row or from the job."""
    if reading.columns and len(reading.columns) != (found := len(row)):
        raise DataValidationError(f"names {len(reading.columns)} columns, and {origin} has {found}", "columns")
    names: list[object] = list(reading.columns or row)
    return names + [""] * (width - len(names))
