"""A new table's cells, read as the training table's were. A few rows are too few to guess anything from."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.base.errors import DataValidationError
from forseti_dist.data import frames
from forseti_dist.data.cells import Cells, ColumnReading, NotNumbers, as_text, decimal_needed
from forseti_dist.data.conditions import level_of
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.recipe import Reading
from forseti_dist.data.spelling import folded, spelled_as
from forseti_dist.data.table import Column

_LAST_DAY = 2_958_466  # of the year 9999


class NewCells(Cells):
    """A cell that can be read in one way only is read so. The training table settles the others."""

    def __init__(self, sheet: Sheet, reading: Reading, trained: Mapping[str, ColumnReading], is_alike: bool) -> None:
        """`trained` goes by this sheet's names. A file that is not alike may come from another locale."""
        super().__init__(sheet, reading)
        self._trained, self._is_alike = trained, is_alike

    @property
    def has_decimal_commas(self) -> bool:
        return set(self._decimals.values()) == {"comma"}

    def as_trained(self, name: str, trained: ColumnReading) -> Column:
        """Categories keep the training table's codes, and new ones follow them."""
        values = self._sheet.values(name)
        is_typed = frames.holds_numbers(values) if values.dtype.kind not in "mM" else False
        if trained.levels is None:
            column = self.column(name, "numbers")
            self._require_same_kind(column, trained)
            return column
        if is_typed or (trained.has_codes and not pd.api.types.is_string_dtype(values)):
            column = self.column(name, "categories")
        else:
            text, missing = as_text(values, self._sheet.is_trimmed), self._reading.missing_in(name)
            text = self._codes_named(name, text, missing, trained.levels) if trained.has_codes else text
            column = self._categories(name, text, missing)
        keep_case = spelled_as(name, self._reading.keep_case) is not None
        return with_levels(column, trained.levels, _spellings(column.levels or (), trained.levels, keep_case, is_typed))

    def _require_same_kind(self, column: Column, trained: ColumnReading) -> None:
        """Numbers may stand for dates, as a spreadsheet's do."""
        name, values = column.name, column.values
        if trained.has_dates:
            odd, kind = np.abs(values) > _LAST_DAY, "dates"
        else:
            odd, kind = ~np.isnan(values) & (name in self.dates), "numbers"
        if odd.any():
            raise DataValidationError(
                f"{self._sheet.locate(int(odd.argmax()))}: {name!r} should hold {kind}, as in training"
            )

    def _codes_named(self, name: str, text: pa.Array, missing: set[str], known: tuple[str, ...]) -> pa.Array:
        """As among codes, `2.0` is 2 and `NA` is missing. A word is a new category."""
        stays = pc.is_in(text, pa.array(known, text.type))
        if pc.all(stays).as_py():
            return text
        try:
            numbers = self._numbers(name, pc.if_else(stays, "", text), missing, "numbers")
        except NotNumbers as error:
            stays = pc.or_(stays, pc.is_in(text, pa.array(error.words, text.type)))
            numbers = self._numbers(name, pc.if_else(stays, "", text), missing, "numbers")
        return pc.if_else(stays, text, as_text(pd.Series(numbers)))

    def _date_order_for(self, name: str) -> str | None:
        return _settled(name, {column: each.date_order for column, each in self._trained.items()})

    def _decimal_for(self, name: str) -> str | None:
        marks = {column: each.decimal for column, each in self._trained.items()}
        if not self._reading.decimal and (mark := _settled(name, marks)) and self._has_same_marks:
            return mark
        return super()._decimal_for(name)

    @cached_property
    def _has_same_marks(self) -> bool:
        """Other columns than those of training say nothing: 2.1 may be a version."""
        marks = {name: each.decimal for name, each in self._trained.items() if name in self._sheet.columns}
        return self._is_alike and all(
            decimal_needed(self._sheet.columns[name]) in (None, mark) for name, mark in marks.items() if mark
        )


def with_levels(column: Column, known: tuple[str, ...], names: list[str] | None = None) -> Column:
    """`names` are its levels as `known` would spell them."""
    names = list(column.levels or ()) if names is None else names
    code_of = {level: code for code, level in enumerate(dict.fromkeys([*known, *names]))}
    codes = np.array([*(code_of[name] for name in names), -1], np.int32)
    return Column(column.name, codes.take(column.values), tuple(code_of))


def _settled(name: str, by_column: Mapping[str, str | None]) -> str | None:
    """By that column, or else by all others."""
    others = set(by_column.values()) - {None}
    return by_column.get(name) or (others.pop() if len(others) == 1 else None)


def _spellings(levels: tuple[str, ...], known: tuple[str, ...], keep_case: bool, is_typed: bool) -> list[str]:
    if not (new := set(levels).difference(known)):
        return list(levels)
    by_fold = {} if keep_case else {folded(level): level for level in known}
    by_number: dict[float | None, list[str]] = {}
    for level in known:
        by_number.setdefault(_number(level), []).append(level)
    by_number.pop(None, None)

    def spelling(level: str) -> str:
        if found := by_fold.get(folded(level)):
            return found
        # A reader of CSV files has made 7 of 007, or 2.0 of 2.
        if (is_typed or level.endswith(".0")) and len(equal := by_number.get(_number(level), [])) == 1:
            return equal[0]
        return (level_of(level, known) if len(known) <= 2 and not keep_case else None) or level

    return [spelling(level) if level in new else level for level in levels]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None
