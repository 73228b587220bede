"""New rows as a table to score, by the steps that made the training table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple, Self

import numpy as np

from forseti_dist.base.errors import InputError, counted, some_of
from forseti_dist.base.spec import validated
from forseti_dist.data.cells import ColumnReading
from forseti_dist.data.conditions import Condition
from forseti_dist.data.files import read_sheet, require_keys_used
from forseti_dist.data.files.header import looks_like_data
from forseti_dist.data.files.sheet import Sheet, Verbatim
from forseti_dist.data.foreign import TableSource, to_pandas
from forseti_dist.data.new_cells import NewCells, with_levels
from forseti_dist.data.prepare import Preparation, regrouped
from forseti_dist.data.recipe import Reading, Recipe
from forseti_dist.data.spelling import folded, spelled_as
from forseti_dist.data.table import Column, Table

_LAYOUT = ("sheet", "header", "delimiter", "columns")
_DRAWN_UP_BY_HAND = {"text", "workbook"}  # where an empty row is only a gap
_MOST_NAMED = 20


class TrainedColumn(NamedTuple):
    name: str
    reading: ColumnReading
    groups: Mapping[str, Condition] | None
    levels: tuple[str, ...] | None  # as models got it


class NewRows(NamedTuple):
    sheet: Sheet  # whose `rows` are those of the table
    table: Table
    notes: list[str]
    warnings: list[str]
    has_decimal_commas: bool


@dataclass(frozen=True)
class TableReading:
    """How a training table was read. It holds the names of its categories, and none of its rows."""

    recipe: Recipe
    features: tuple[TrainedColumn, ...]
    sensitive: tuple[TrainedColumn, ...]
    filters: Sequence[tuple[str, ColumnReading, Condition]] = ()
    readings: Mapping[str, ColumnReading] = field(default_factory=dict)
    delimiter: str | None = None

    @classmethod
    def of(cls, table: Table, recipe: Recipe, preparation: Preparation | None = None) -> Self:
        """A table that was drawn has no preparation."""
        readings = preparation.readings if preparation else {}
        groups = {spelled_as(name, readings): each for name, each in recipe.groups.items()}

        def trained(column: Column) -> TrainedColumn:
            name = column.name if column.name in readings else spelled_as(column.name, readings) or column.name
            reading = readings.get(name, ColumnReading(column.levels))
            return TrainedColumn(column.name, reading, groups.get(name), column.levels)

        found = cls(recipe, tuple(map(trained, table.features)), tuple(map(trained, table.sensitive)))
        if preparation is None:
            return found
        return replace(found, filters=preparation.filters, readings=readings, delimiter=preparation.sheet.delimiter)

    def read(self, source: TableSource, needed: Collection[str], settings: Mapping[str, Any] | None = None) -> NewRows:
        """Columns that are not `needed` are left empty. `settings` are keys of `Reading`, in place of the job's."""
        given = validated(Reading, settings or {}, "--set")
        sheet, reading = self._sheet(to_pandas(source), list(needed), given)
        require_keys_used(sheet, given)
        if _DRAWN_UP_BY_HAND.isdisjoint(sheet.formats):
            sheet.rows, sheet.blank = np.arange(len(sheet.parts[0].numbers)), sheet.blank[:0]
        elif len(sheet.rows) == 0:
            raise InputError(f"{sheet.origin} has no rows of data")
        readings = {spelled_as(name, sheet.columns) or name: each for name, each in self.readings.items()}
        is_alike = None in (self.delimiter, sheet.delimiter) or self.delimiter == sheet.delimiter
        reader = _Reader(sheet, NewCells(sheet, reading, readings, is_alike))
        features = tuple(reader.column(each, each.name in needed) for each in self.features)
        sensitive = tuple(reader.column(each, each.name in needed, are_groups=True) for each in self.sensitive)
        reader.note_empty_rows()
        reader.note_outsiders(self.filters)
        table = Table(features, sensitive, np.empty(0, np.uint8))
        return NewRows(sheet, table, reader.notes, reader.warnings, reader.cells.has_decimal_commas)

    def _sheet(self, source: TableSource, needed: list[str], given: Reading) -> tuple[Sheet, Verbatim]:
        errors, lacking = [], []
        for reading in self._layouts(needed, given):
            try:
                sheet = read_sheet(source, reading, needed)
            except InputError as error:
                errors.append(error)
                continue
            if not (absent := [name for name in needed if spelled_as(name, sheet.columns) is None]):
                return sheet, reading
            lacking.append((len(absent), _lacks(sheet, absent, needed)))
            if len(absent) < len(needed) and self.delimiter and self.recipe.columns and not self.recipe.header:
                break  # it has names of its own, so the job's are not to be laid over them
        count, fewest = min(lacking, key=lambda each: each[0], default=(len(needed), None))
        raise errors[0] if fewest is None or (errors and count == len(needed)) else fewest

    def _layouts(self, needed: list[str], given: Reading) -> Iterator[Verbatim]:
        """A new file may be laid out as the training file was, or plainly. One with no header may lack the label."""
        recipe, columns = self.recipe, (*self.features, *self.sensitive)
        keys = {key: getattr(recipe, key) for key in (*Reading.model_fields, "categories")}
        keys["keep_codes"] = tuple(name for name in recipe.keep_codes if spelled_as(name, needed))
        keys["known_values"] = frozenset(folded(level) for each in columns for level in each.reading.levels or ())
        layouts: list[dict[str, Any]] = [{}, dict.fromkeys(_LAYOUT)]
        if recipe.columns:
            outcomes = list(filter(None, [recipe.label, recipe.true_label]))
            unlabelled = tuple(name for name in recipe.columns if not spelled_as(name, outcomes))
            layouts = [{"columns": None}, layouts[1], {}, {"columns": unlabelled}]
        said = {key: getattr(given, key) for key in given.model_fields_set}
        tried = []
        for layout in layouts:
            if (content := keys | layout | said) not in tried:
                tried.append(content)
                yield Verbatim.model_construct(**content)


class _Reader:
    def __init__(self, sheet: Sheet, cells: NewCells) -> None:
        self._sheet, self.cells = sheet, cells
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._has_a_value = np.zeros(len(sheet.rows), bool)

    def column(self, trained: TrainedColumn, is_needed: bool, are_groups: bool = False) -> Column:
        name, known, rows = trained.name, trained.levels, len(self._sheet.rows)
        if not is_needed:
            column = Column(name, np.full(rows, np.nan) if known is None else np.full(rows, -1, np.int32), known)
            return column.as_groups() if are_groups else column
        column = self.cells.as_trained(self._sheet.find(name), trained.reading)
        if not (is_filled := Condition(missing=False).holds(column)).any():
            self.warnings.append(f"{name!r} is empty in every row.")
        self._has_a_value |= is_filled
        if trained.groups:
            column = with_levels(regrouped(column, trained.groups, takes_all=False), known or ())
            if lost := int(np.count_nonzero(is_filled & (column.values < 0))):
                self.warnings.append(f"No group takes {name!r} in {counted(lost, 'row')}, where it counts as missing.")
        column = column.as_groups() if are_groups else column
        if known is not None and (unseen := np.count_nonzero(column.values >= len(known))):
            is_odd = are_groups or unseen == np.count_nonzero(is_filled)
            message = f"In {unseen:,} of {counted(rows, 'row')}, {name!r} has a value that no training row has."
            (self.warnings if is_odd else self.notes).append(message)
        return replace(column, name=name)

    def note_empty_rows(self) -> None:
        if len(empty := np.flatnonzero(~self._has_a_value)):
            self.warnings.append(
                f"The model has no value to go by in {counted(len(empty), 'row')}, and still gives a score. "
                f"The first is {self._sheet.locate(empty[0])}."
            )

    def note_outsiders(self, filters: Sequence[tuple[str, ColumnReading, Condition]]) -> None:
        for name, reading, condition in filters:
            with suppress(InputError):  # the model has no need of that column
                meets = condition.holds(self.cells.as_trained(self._sheet.find(name), reading))
                if outside := int(np.count_nonzero(~meets)):
                    self.warnings.append(
                        f"The model was fitted only where {name!r} is {condition}. It also scores the "
                        f"{counted(outside, 'row')} where that does not hold."
                    )


def _lacks(sheet: Sheet, absent: list[str], needed: list[str]) -> InputError:
    message = f"{sheet.origin} lacks {counted(len(absent), 'column')} that the model reads: "
    message += some_of(absent, _MOST_NAMED) + "."
    others = [name for name in sheet.columns if spelled_as(name, needed) is None]
    may_offer = len(absent) == 1 and not looks_like_data(others)  # or the names may be someone's row
    if may_offer and (near := get_close_matches(absent[0], others, n=1, cutoff=0.7)):
        message += f" Is it called {near[0]!r} there?"
    return InputError(message)
