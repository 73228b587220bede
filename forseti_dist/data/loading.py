"""From files to a table that is ready to be split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from warnings import warn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forseti_dist.base.errors import DataValidationError, counted
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.cells import Want
from forseti_dist.data.conditions import Condition
from forseti_dist.data.copies import copy_units
from forseti_dist.data.files import read_sheet, require_keys_used
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.foreign import TableSource
from forseti_dist.data.groups import SMALL_GROUP, small_groups, undefined_rates
from forseti_dist.data.new_rows import TableReading
from forseti_dist.data.notes import Notes
from forseti_dist.data.prepare import Preparation
from forseti_dist.data.privacy import listed
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.shift import sides, unseen_columns
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.splits import Mask, Split, Splittable
from forseti_dist.data.suspects import protected_features, suspects
from forseti_dist.data.table import Column, Integers, Table
from forseti_dist.data.units import repeated_people, units_of


@dataclass(frozen=True)
class Loaded:
    rows: Splittable
    label: Column
    notes: Notes
    warnings: list[str]
    suspects: dict[str, str]
    positions: Integers  # among the sources' rows
    reading: TableReading


def load(
    sources: Sequence[TableSource],
    recipe: Recipe,
    split: Split,
    sample: int | None = None,
    published_rows: int | None = None,
) -> Loaded:
    """The sources' rows, end to end, and then those of any test file."""
    sheet = _joined(sources, recipe)
    if published_rows not in (None, len(sheet.rows)):
        warn(f"{sheet.origin}: {len(sheet.rows):,} rows, and not the published {published_rows:,}", stacklevel=2)
    first_test_row = sum(len(part.numbers) for part in sheet.parts)
    if split.test_file:
        sheet.append(_joined([split.test_file], recipe))
    require_keys_used(sheet, recipe)
    sheet.notes.add("source", sheet.description())
    preparation = Preparation(sheet, recipe)
    group = split.group and sheet.find(split.group, "split", "group")

    def units() -> Integers | None:
        return units_of(preparation.cells.column(group, "categories")) if group else None

    in_test = None
    if split.test_file:
        _require_rows_in_both(sheet, first_test_row, "where" if recipe.where else "label")
        in_test = sheet.rows >= first_test_row
    elif split.conditions:
        in_test = _keep_sides(preparation, split, units() if group else _people(preparation.ids()))
    if sample is not None:
        kept = _keep_sample(sheet, np.ones(len(sheet.rows), bool) if in_test is None else ~in_test, sample)
        in_test = None if in_test is None else in_test[kept]

    table, label, positive = preparation.labelled_groups()
    unit, truth, ids = units(), preparation.truth(positive), preparation.ids()
    parting = {sheet.find(name) for name, _ in split.conditions}
    unseen = [] if recipe.features else list(map(sheet.find, unseen_columns(split)))
    table = replace(table, features=preparation.features(reserved=[*filter(None, [group]), *unseen]))
    sheet.columns.clear()
    pa.default_memory_pool().release_unused()

    doubts = suspects(table, preparation.cells.dates)
    warnings = suspect_warnings(doubts)
    warnings += [
        f"{name!r} {why}, so it is left out. To use it, list it under `features`."
        for name, why in preparation.personal.items()
    ]
    if published_rows is None and not recipe.features:
        warnings += protected_features(table)
    if in_test is not None:
        _require_alike(table, in_test, parting, "test_file" if split.test_file else "test")
        if unit is not None and (shared := len(np.intersect1d(unit[in_test], unit[~in_test]))):
            message = f"{shared:,} values of the split's `group` are in both the training and the test set"
            raise DataValidationError(message, "split")
    if unit is not None and (
        len(sizes := np.bincount(unit)) < SMALL_GROUP or sizes.max() > split.test_share * len(unit)
    ):
        warnings.append(
            f"{group!r} has {len(sizes):,} values, the commonest in {sizes.max() / len(unit):.0%} of the rows. "
            "Splits will be uneven and alike, so tests are rough."
        )
    warnings += [*small_groups(table.sensitive, table.weight), *undefined_rates(table.sensitive, table.label)]
    sheet.notes.add("summary", what_is_used(table))
    if unit is None and (unit := _people(ids)) is not None and in_test is None:
        sheet.notes.add("preparation", f"Rows with the same {recipe.id!r} stay on one side of each split.")
    if ids is not None and in_test is not None and (seen := _also_in_training(ids, in_test)):
        warnings.append(
            f"The {recipe.id!r} of {seen:.1%} of the test rows is among the training rows too. "
            "If those are the same people, that flatters a model that remembers them."
        )
    rows = Splittable(table, unit, None, truth, sheet.rows - first_test_row * (sheet.rows >= first_test_row), ids)
    if in_test is not None:
        rows = replace(rows, in_test=in_test) if group else rows.parted(in_test)
    reading = TableReading.of(table, recipe, preparation)
    return Loaded(rows, label, sheet.notes, warnings, doubts, sheet.rows, reading)


def _also_in_training(ids: pa.Array, in_test: Mask) -> float:
    return pc.is_in(ids.filter(in_test), ids.filter(~in_test), skip_nulls=True).to_numpy(zero_copy_only=False).mean()


def _people(ids: pa.Array | None) -> Integers | None:
    return None if ids is None else repeated_people(ids)


def _keep_sides(preparation: Preparation, split: Split, unit: Integers | None) -> Mask:
    def column_for(name: str, condition: Condition) -> Column:
        want: Want = "numbers" if condition.needs_numbers else "categories"
        return preparation.cells.column(preparation.sheet.find(name), want)

    trains, tests = sides(split, column_for, unit)
    preparation.sheet.keep(trains | tests, None)
    preparation.notes.add(
        "preparation", f"By the split's conditions, {trains.sum():,} rows train and {tests.sum():,} test."
    )
    return tests[trains | tests]


def with_copies_together(loaded: Loaded) -> Loaded:
    """A copy of a test row among the training rows would reward a model for remembering it."""
    rows = loaded.rows
    if (unit := copy_units(rows.table)) is None:
        return loaded
    note = f"Found {len(unit) - unit.max() - 1:,} copies of other rows. Copies stay on one side of each split"
    if rows.in_test is not None and (lost := np.isin(unit[~rows.in_test], unit[rows.in_test]).sum()):
        note += f", so the {lost:,} training rows that are also in the test set are not used"
    unit = unit if rows.unit is None else _linked(unit, rows.unit)
    loaded.notes.add("preparation", f"{note}.")
    return replace(loaded, rows=replace(rows, unit=unit))


def _linked(unit: Integers, other: Integers) -> Integers:
    """Units in which rows stay together if they do in either."""
    from scipy.sparse import coo_array, csgraph

    size = unit.max() + other.max() + 2
    links = coo_array((np.ones(len(unit), bool), (unit, other + unit.max() + 1)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)[unit]


def _joined(sources: Sequence[TableSource], recipe: Recipe) -> Sheet:
    first, *others = (read_sheet(source, recipe, [recipe.label or "", *(recipe.sensitive or ())]) for source in sources)
    for other in others:
        first.append(other)
    return first


def _require_rows_in_both(sheet: Sheet, first_test_row: int, key: str) -> None:
    in_test = sheet.rows >= first_test_row
    if in_test.all() or not in_test.any():
        side, part = ("training", sheet.parts[0]) if in_test.any() else ("test", sheet.parts[-1])
        raise DataValidationError(f"no row of the {side} file {part.origin} is left. {sheet.notes}", key)


def _require_alike(table: Table, in_test: Mask, parting: set[str], key: str) -> None:
    """A test file in other codes, or the training file again, would give numbers that mean nothing."""
    train, test = (table.take(np.flatnonzero(side)) for side in (~in_test, in_test))
    if train.content_hash() == test.content_hash():
        raise DataValidationError("holds the training rows again", "split", key)
    for ours, theirs in zip((*train.sensitive, *train.features), (*test.sensitive, *test.features), strict=True):
        known, met = (_values_met(column) for column in (ours, theirs))
        # A column of names or dates may well be all new.
        is_new = known and known.isdisjoint(met) and (not met or len(known) <= SMALL_GROUP)
        if is_new and not spelled_as(ours.name, parting):
            found = f"only {listed(theirs)}, where training rows have {listed(ours)}" if met else "no value"
            raise DataValidationError(f"{ours.name!r} has {found}. Mend that, or use `groups` or `drop`.", "split", key)


def _values_met(column: Column) -> set[str]:
    if column.levels is None:
        return set() if np.isnan(column.values).all() else {"numbers"}
    return {column.levels[code] for code in np.unique(column.values) if code >= 0}


def _keep_sample(sheet: Sheet, may_go: Mask, size: int) -> Mask:
    """A smaller sample is part of a larger one."""
    candidates = np.flatnonzero(may_go)
    if size > len(candidates):
        raise DataValidationError(f"asks for {size:,} rows, and the table has {len(candidates):,}", "rows")
    kept = ~may_go
    kept[random_stream(0).permutation(candidates)[:size]] = True
    sheet.keep(kept, "at random")
    return kept


def suspect_warnings(doubts: dict[str, str]) -> list[str]:
    return [f"{name!r} {why}. If so, list it under `drop`." for name, why in doubts.items()]


def what_is_used(table: Table) -> str:
    numbers = sum(column.levels is None for column in table.features)
    groups = " and ".join(f"{column.name} ({len(column.levels or ())} groups)" for column in table.sensitive)
    return (
        f"Using {counted(len(table.label), 'row')}, with {counted(numbers, 'column')} of numbers and "
        f"{len(table.features) - numbers:,} of categories. Sensitive: {groups}."
    )
