"""What a sheet's cells mean: numbers or categories, and which are missing."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from forseti_dist.base.errors import DataValidationError, counted, some_of
from forseti_dist.data import dates, frames, numerals
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.privacy import FEWEST_SHARING, common_levels
from forseti_dist.data.recipe import Reading
from forseti_dist.data.spelling import level_name, merge_spellings, spelled_as
from forseti_dist.data.table import Column, Floats

Want = Literal["numbers", "categories"] | None
_ROWS_SAMPLED = 1000
_FEW_NUMBERS = 10  # as in 0, 1, 2, 3+: little is lost by reading such a column as categories
_MOSTLY = 0.75
_NO_THOUSANDS = r"\.(\d\d?|\d{4,})$"
_CODE = r"^0\d+$|^\d{16}|\d[eE]\d"  # what a float would not keep


class NotNumbers(DataValidationError):
    """A column that cannot be read as the numbers or dates that it seems to hold."""

    words: Sequence[str] = ()


class ColumnReading(NamedTuple):
    """What a column was taken to hold, and what its cells settled."""

    levels: tuple[str, ...] | None  # None for numbers
    has_codes: bool = False  # categories that were read as numbers or dates first
    has_dates: bool = False
    date_order: str | None = None
    decimal: str | None = None


class Cells:
    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self._sheet, self._reading = sheet, reading
        self._as_categories = getattr(reading, "categories", ())
        self.dates: set[str] = set()
        self._coded: set[str] = set()
        self._date_orders: dict[str, str] = {}
        self._decimals: dict[str, str] = {}

    def reading_of(self, column: Column) -> ColumnReading:
        """Of the column that was last given out under its name."""
        name = column.name
        settled = self._date_orders.get(name), self._decimals.get(name)
        return ColumnReading(column.levels, name in self._coded, name in self.dates, *settled)

    def column(self, name: str, want: Want = None) -> Column:
        """The rows that are in use, as what they hold or as `want`."""
        values, missing = self._sheet.values(name), self._reading.missing_in(name)
        if isinstance(values.dtype, pd.CategoricalDtype) and want != "numbers":
            return self._categories(name, as_text(values), missing)
        if values.dtype.kind == "M" or types.infer_dtype(values) in ("date", "datetime"):
            self.dates.add(name)
            values = pd.Series(dates.day_numbers(values))
        elif values.dtype.kind == "m":
            values = values.dt.total_seconds()
        if not frames.holds_numbers(values):
            text = as_text(values, self._sheet.is_trimmed)
            if (numbers := self._numbers(name, text, missing, want)) is None:
                return self._categories(name, text, missing)
            values = pd.Series(numbers)
        if missing:
            values = values.mask(values.isin(pd.to_numeric(pd.Series(list(missing)), errors="coerce").dropna()))
        self._coded.add(name)
        return frames.feature_column(name, values, as_numbers=want != "categories")

    def _categories(self, name: str, text: pa.Array, missing: set[str]) -> Column:
        self._coded.discard(name)
        encoded = pc.dictionary_encode(text)
        keep_case = spelled_as(name, self._reading.keep_case) is not None
        codes, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
        column, merged = merge_spellings(name, codes, texts, missing | {"?"}, keep_case)
        if merged:
            common = set(common_levels(column))
            shown = {text: level for text, level in merged.items() if level in common}
            done = f"read {some_of(shown)} as {some_of(shown.values())}" if shown else "merged spellings of rare values"
            note = f"In {name!r}, {done}. To keep them apart, use `keep_case`."
            self._sheet.notes.add("reading", note)
        return column

    def _numbers(self, name: str, text: pa.Array, missing: set[str], want: Want) -> Floats | None:
        """None if the column holds categories."""
        if want == "categories":
            return self._codes(name, text, missing)
        numbers = numerals.plain_numbers(text)
        is_plain = numbers is not None and not np.isnan(numbers).all()
        if is_plain and self._points_are_decimal(name, text):
            return numbers
        encoded = pc.dictionary_encode(text)
        codes, distinct = encoded.indices.to_numpy(), numerals.normalised(encoded.dictionary)
        is_filled = ~pc.is_in(distinct, pa.array([*numerals.NO_NUMBER, *missing])).to_numpy(zero_copy_only=False)
        numbers = np.full(len(distinct), np.nan)
        if not is_filled.any():
            return numbers.take(codes) if want == "numbers" else None
        cells = _Distinct(encoded.dictionary.filter(is_filled), distinct.filter(is_filled), codes, is_filled)
        if dates.have_short_years(cells.texts):
            choice = "any century and order. Write the years in full, or list the column under `categories` or `drop`"
            raise self._ambiguous(name, cells, np.ones(1), choice, NotNumbers)
        numbers[is_filled] = self._dates(name, cells) if cells.dates else self._by_decimal_mark(name, cells)
        is_word = is_filled & np.isnan(numbers)
        if not is_word.any():
            return numbers.take(codes)
        rows = np.bincount(codes)
        mostly_words = rows[is_word].sum() >= _MOSTLY * rows[is_filled].sum()
        if want is None and (mostly_words or (is_filled & ~is_word).sum() <= _FEW_NUMBERS):
            return None
        words = encoded.dictionary.filter(is_word).to_pylist()
        place, kind = self._sheet.locate(is_word.take(codes).argmax()), "dates" if cells.dates else "numbers"
        common = [word for word, times in zip(words, rows[is_word], strict=True) if times >= FEWEST_SHARING]
        found = " and ".join(filter(None, [some_of(common), "other text" * (len(common) < len(words))]))
        error = NotNumbers(
            f"{place}: {name!r} should hold {kind}, but has {found} in {counted(rows[is_word].sum(), 'row')}. "
            "Mend the cells, list what means no value under `missing`, or list the column under `categories` or `drop`."
        )
        error.words = words
        raise error

    def _points_are_decimal(self, name: str, text: pa.Array) -> bool:
        """The other columns are asked last, since they may be hundreds."""
        if self._reading.decimal or not pc.any(pc.match_substring_regex(text[:_ROWS_SAMPLED], _NO_THOUSANDS)).as_py():
            if not pc.any(pc.match_substring(text, ".")).as_py():
                return True
            if self._decimal_for(name) != "point":
                return False
        self._decimals[name] = "point"
        return True

    def _codes(self, name: str, text: pa.Array, missing: set[str]) -> Floats | None:
        """Categories that are whole numbers or dates, in which `2.0` is 2 and `NA` is missing. Others stay text."""
        distinct = pc.unique(text)
        if not pc.any(pc.match_substring_regex(distinct, r"\pN")).as_py():
            return None
        has_none = pc.any(pc.is_in(pc.utf8_lower(distinct), pa.array(["none", "na"]))).as_py()
        if (has_none and spelled_as(name, self._as_categories)) or pc.any(
            pc.match_substring_regex(distinct, _CODE)
        ).as_py():
            return None
        with suppress(DataValidationError):
            numbers = self._numbers(name, text, missing, None)
            if numbers is not None and (name in self.dates or (np.nan_to_num(numbers) % 1 == 0).all()):
                return numbers
        return None

    def _by_decimal_mark(self, name: str, cells: _Distinct) -> Floats:
        if self._reading.decimal:
            return numerals.written_numbers(cells.texts, self._reading.decimal)
        found = {mark: numerals.written_numbers(cells.texts, mark) for mark in ("point", "comma")}
        unread = {mark: np.isnan(numbers).sum() for mark, numbers in found.items()}
        differs = (found["point"] < found["comma"]) | (found["point"] > found["comma"])
        mark = min(unread, key=unread.__getitem__) if unread["point"] != unread["comma"] else None
        if differs.any() and not (mark := mark or self._decimal_for(name)):
            choice = "thousands or decimals. Set `decimal: point` or `decimal: comma`"
            raise self._ambiguous(name, cells, differs, choice)
        if mark:
            self._decimals[name] = mark
        return found[mark] if mark and differs.any() else np.fmax(found["point"], found["comma"])

    def _dates(self, name: str, cells: _Distinct) -> Floats:
        self.dates.add(name)
        if self._reading.dates:
            return cells.dates[self._reading.dates]
        (order, best), (_, other) = sorted(cells.dates.items(), key=lambda each: np.isnan(each[1]).sum())
        if np.isnan(best).sum() < np.isnan(other).sum():
            self._date_orders[name] = order
        elif (differs := (best < other) | (best > other)).any():
            if known := self._date_order_for(name):
                return cells.dates[known]
            raise self._ambiguous(name, cells, differs, "day or month first. Set `dates: day_first` or `month_first`")
        return best

    def _date_order_for(self, name: str) -> str | None:
        """Where a column's own cells leave it open."""
        return None

    def _decimal_for(self, name: str) -> str | None:
        """Where a column's own cells leave it open."""
        if marks := self._needed_decimals:
            return next(iter(marks)) if len(marks) == 1 else None
        return self._sheet.usual_decimal

    def _ambiguous(
        self,
        name: str,
        cells: _Distinct,
        differs: np.ndarray,
        choice: str,
        kind: type[DataValidationError] = DataValidationError,
    ) -> DataValidationError:
        rows = cells.rows_with(first := int(differs.argmax()))
        cell = repr(cells.written[first].as_py()) if len(rows) >= FEWEST_SHARING else "the cell"
        return kind(f"{self._sheet.locate(rows[0])}: {cell} in {name!r} could have {choice}.")

    @cached_property
    def _needed_decimals(self) -> set[str]:
        """The mark that the job names, or else those that the columns' first cells need."""
        if self._reading.decimal:
            return {self._reading.decimal}
        return {mark for values in self._sheet.columns.values() if (mark := decimal_needed(values))}


def decimal_needed(values: pd.Series) -> str | None:
    """The only mark with which a column's first cells are numbers."""
    if not types.is_string_dtype(head := values.iloc[:_ROWS_SAMPLED]):
        return None
    texts = numerals.normalised(as_text(head))
    texts = texts.filter(pc.match_substring_regex(texts, r"\d"))
    fits = [mark for mark in ("point", "comma") if not np.isnan(numerals.written_numbers(texts, mark)).any()]
    return fits[0] if len(fits) == 1 else None


class _Distinct:
    """A column's distinct cells, less those that stand for no value."""

    def __init__(self, written: pa.Array, texts: pa.Array, codes: np.ndarray, is_filled: np.ndarray) -> None:
        self.written, self.texts, self._codes, self._is_filled = written, texts, codes, is_filled
        self.dates = dates.written_dates(texts)

    def rows_with(self, index: int) -> np.ndarray:
        return np.flatnonzero(self._codes == np.flatnonzero(self._is_filled)[index])


def as_text(values: pd.Series, is_trimmed: bool = False) -> pa.Array:
    """Trimmed, and empty where missing."""
    if types.is_string_dtype(values) and not isinstance(values.dtype, pd.CategoricalDtype):
        text = pa.chunked_array(pa.array(values, from_pandas=True)).cast(pa.large_string()).combine_chunks()
    else:
        codes, distinct = frames.factorize(values)
        text = pa.array([*map(level_name, distinct), ""], pa.large_string()).take(codes % (len(distinct) + 1))
    return text if is_trimmed else pc.utf8_trim_whitespace(text.fill_null(""))
