"""A sheet and a recipe to the table that a study or an audit works on, with a record of each step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forseti_dist.base.errors import DataValidationError, InputError, counted, some_of
from forseti_dist.data.cells import Cells, ColumnReading, Want
from forseti_dist.data.conditions import Condition
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.labels import favourable, labels_listed, true_labels
from forseti_dist.data.personal import personal_by_name, personal_by_values
from forseti_dist.data.privacy import is_common, listed
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.table import Bytes, Column, Floats, Table, intersect
from forseti_dist.data.units import as_ids
from forseti_dist.data.weights import as_frequencies, checked_weights, effective_rows

MOST_GROUPS = 1_000
MOST_INTERSECTIONS = 20_000
_MOST_NUMBERS_AS_GROUPS = 20


@contextmanager
def about(*place: str | int) -> Iterator[None]:
    """Lay a mistake to the key that it is about."""
    try:
        yield
    except DataValidationError:
        raise
    except InputError as error:
        raise DataValidationError(str(error), *place) from None


class Preparation:
    """Leaves out the rows that `where` refuses and, as a rule, those without a label. Then it gives out columns."""

    def __init__(self, sheet: Sheet, recipe: Recipe, keeps_unlabelled: bool = False) -> None:
        assert recipe.label is not None
        self.sheet, self._recipe, self.cells = sheet, recipe, Cells(sheet, recipe)
        self.notes = sheet.notes
        self._roles = {key: sheet.find(name, key) for key, name in recipe.single_roles.items()}
        self._label = self._roles["label"]
        self._sensitive, self._dropped, self._categories, _ = (
            [sheet.find(name, key, index) for index, name in enumerate(getattr(recipe, key) or ())]
            for key in ("sensitive", "drop", "categories", "keep_case")
        )
        self._groups = {sheet.find(name, "groups", name): name for name in recipe.groups}
        for name in recipe.missing.keys() - {"*"}:
            sheet.find(name, "missing", name)
        self._last_label: Column | None = None
        self.personal: dict[str, str] = {}  # the columns that are no features for that reason, and why
        self.readings: dict[str, ColumnReading] = {}  # of the columns that were given out, before `groups`
        self.filters: list[tuple[str, ColumnReading, Condition]] = []
        if not keeps_unlabelled:
            sheet.keep(self.is_labelled(), "without a label")
        self._filter_rows()
        if "weight" in self._roles:
            sheet.keep(self._written_weights() > 0, "whose weight is 0")
        if "true_label" in self._roles:
            sheet.keep(Condition(missing=False).holds(self._outcomes("true_label")), "without a true label")

    def column(self, name: str, want: Want = None) -> Column:
        if name not in self._groups:
            return self._read(name, want or ("categories" if name in self._categories else None))
        groups = self._recipe.groups[self._groups[name]]
        has_bounds = any(condition.needs_numbers for condition in groups.values())
        with about("groups", self._groups[name]):
            column = regrouped(self._read(name, "numbers" if has_bounds else "categories"), groups)
        note = f"Grouped {name!r}: {'; '.join(f'{new} is {condition}' for new, condition in groups.items())}."
        self.notes.add("preparation", note)
        return column

    def _read(self, name: str, want: Want) -> Column:
        self.readings[name] = self.cells.reading_of(column := self.cells.column(name, want))
        return column

    def label(self) -> Column:
        if self._last_label is None or self._last_label.rows != len(self.sheet.rows):  # rows only ever go
            self._last_label = self._outcomes("label")
        return self._last_label

    def _outcomes(self, key: str) -> Column:
        has_bounds = self._recipe.positive is not None and self._recipe.positive.needs_numbers
        return self.column(self._roles[key], "numbers" if has_bounds else "categories")

    def truth(self, positive: Condition) -> Bytes | None:
        if "true_label" not in self._roles:
            return None
        with about("true_label"):
            truth = true_labels(self._outcomes("true_label"), positive)
        self.notes.add("preparation", scoring_note(self._recipe))
        return truth

    def ids(self) -> pa.Array | None:
        return as_ids(self.sheet.values(self._roles["id"])) if "id" in self._roles else None

    def _written_weights(self) -> Floats:
        with about("weight"):
            return checked_weights(self.cells.column(self._roles["weight"], "numbers"))

    def _weights(self) -> Floats | None:
        if "weight" not in self._roles or (weight := as_frequencies(self._written_weights())) is None:
            return None
        note = f"Weighted by {self._roles['weight']!r}: the effective sample size is {effective_rows(weight):,.0f}."
        self.notes.add("preparation", note)
        return weight

    def is_labelled(self) -> NDArray[np.bool_]:
        return Condition(missing=False).holds(self.label())

    def labelled_groups(self) -> tuple[Table, Column, Condition]:
        """The table without features, the known labels as written, and the condition for the favourable one."""
        column, is_labelled = self.label(), self.is_labelled()
        if not is_labelled.any():
            raise DataValidationError(f"{self._label!r} is empty", "label")
        column = column if is_labelled.all() else Column(column.name, column.values[is_labelled], column.levels)
        with about("positive"):
            label, positive = favourable(column, self._recipe.positive)
        if label.all() or not label.any():
            found = "every" if label.any() else "no"
            raise DataValidationError(
                f"{self._label!r} is {positive} in {found} row, so there is only one class", "label"
            )
        others = ""
        if column.levels:
            refused = column.take(np.flatnonzero(label == 0))
            others = labels_listed(refused) if len(column.levels) == 2 else listed(refused)
        share = (
            f"in {label.mean():.1%} of the {'' if is_labelled.all() else 'labelled '}rows."
            + f" Unfavourable: {others}." * bool(others)
        )
        self.notes.add("preparation", f"Favourable: {self._label} is {positive}, {share}")
        sensitive = tuple(self._attribute(name, index) for index, name in enumerate(self._sensitive))
        outcomes = np.zeros(len(is_labelled), np.uint8)
        outcomes[is_labelled] = label
        if (groups := len(intersect(sensitive, len(outcomes))[1])) > MOST_INTERSECTIONS:
            raise DataValidationError(
                f"these make {groups:,} intersections, and the limit is {MOST_INTERSECTIONS:,}", "sensitive"
            )
        return Table((), sensitive, outcomes, self._weights()), column, positive

    def features(self, reserved: Sequence[str] = ()) -> tuple[Column, ...]:
        """Unless the job lists them they are sorted, so that the file's order of columns changes nothing."""
        taken = {*self._roles.values(), *self._sensitive, *self._dropped, *reserved}
        names = sorted(self.sheet.columns, key=str.casefold)
        if self._recipe.features:
            names = [self.sheet.find(name, "features", index) for index, name in enumerate(self._recipe.features)]
        features = []
        for name in (name for name in names if name not in taken):
            if self._recipe.features or name in (*self._categories, *self._groups):
                features.append(self.column(name))
            elif why := personal_by_name(name, self.sheet.values(name)) or personal_by_values(
                column := self.column(name)
            ):
                self.personal[name] = why
            else:
                features.append(column)
            del self.sheet.columns[name]  # the text is as large as the numbers
        if self.personal:
            self.notes.add(
                "preparation",
                f"Left out {counted(len(self.personal), 'personal column')}: {some_of(self.personal, 20)}.",
            )
        if constant := [column.name for column in features if _is_constant(column)]:
            self.notes.add(
                "preparation",
                f"Left out {counted(len(constant), 'empty or constant column')}: {some_of(constant, 20)}.",
            )
        if len(constant) == len(features):
            raise DataValidationError("no column is left to predict from", "features")
        return tuple(column for column in features if column.name not in constant)

    def _filter_rows(self) -> None:
        kept = {}
        for written, condition in self._recipe.where.items():
            name = self.sheet.find(written, "where", written)
            with about("where", written):
                column = self.cells.column(name, "numbers" if condition.needs_numbers else "categories")
                kept[f"to keep those where {name!r} is {condition}"] = condition.holds(column)
            self.filters.append((name, self.cells.reading_of(column), condition))
        left = np.ones(len(self.sheet.rows), bool)
        for why_not, wanted in kept.items():
            self.sheet.keep(wanted[left], why_not)
            left &= wanted
        if len(self.sheet.rows) == 0:
            raise DataValidationError(f"no row is left. {self.notes}", "where" if kept else "label")

    def _attribute(self, name: str, index: int) -> Column:
        column = self.column(name, "categories")
        groups = column.levels or ()
        if (
            len(groups) > _MOST_NUMBERS_AS_GROUPS
            and name not in (*self._categories, *self._groups)
            and self.cells.column(name).levels is None
        ):
            raise DataValidationError(
                f"{name!r} holds numbers, with {len(groups):,} values. Cut it with `groups`, as in "
                f"groups: {{{name}: [25]}}, or list it under `categories` if each value is a group.",
                "sensitive",
                index,
            )
        are_many = _MOST_NUMBERS_AS_GROUPS < len(groups) <= MOST_GROUPS and name not in self._categories
        if are_many and is_common(column).take(column.values[column.values >= 0]).mean() < 0.5:
            raise DataValidationError(
                f"{name!r} has {len(groups):,} values, and most rows share theirs with hardly anyone, so it seems to "
                "name people. Merge them with `groups`, or list it under `categories` if each value is a group.",
                "sensitive",
                index,
            )
        column = column.as_groups()
        groups = column.levels or ()
        if not 1 < len(groups) <= MOST_GROUPS:
            problem = f"{len(groups):,} groups, and the limit is {MOST_GROUPS:,}. Merge them with `groups`"
            if len(groups) == 1:
                problem = f"one group only, {groups[0]!r}, so there is nothing to compare"
            raise DataValidationError(f"{name!r} has {problem}", "sensitive", index)
        return replace(column, name=(self._recipe.sensitive or ())[index])


def scoring_note(recipe: Recipe) -> str:
    return f"Models train on {recipe.label!r}, and are scored on {recipe.true_label!r}."


def regrouped(column: Column, groups: Mapping[str, Condition], takes_all: bool = True) -> Column:
    """Categories that no group takes stay as they are. Every number needs a group, or else becomes missing."""
    old = column.levels or ()
    levels = (*groups, *old)
    codes = np.full(len(column.values), -1)
    for code, (name, condition) in enumerate(groups.items()):
        members = condition.holds(column)
        if (earlier := codes[members].max(initial=-1)) >= 0:
            raise InputError(f"some rows belong to both {levels[earlier]!r} and {name!r}")
        codes[members] = code
    rest = (codes < 0) & Condition(missing=False).holds(column)
    if column.levels is None and rest.any() and takes_all:
        raise InputError(f"no group takes the values near {column.values[rest][0]:.2g}")
    codes[rest] = -1 if column.levels is None else column.values[rest] + len(groups)
    names = [spelled_as(level, groups) or level for level in levels]
    used = sorted({names[code] for code in np.unique(codes[codes >= 0])}, key=str.casefold)
    position = {name: index for index, name in enumerate(used)}
    return Column(
        column.name, np.array([*(position.get(name, -1) for name in names), -1], np.int32).take(codes), tuple(used)
    )


def _is_constant(column: Column) -> bool:
    values = column.values
    return bool((values == values[0]).all() or (column.levels is None and np.isnan(values).all()))
