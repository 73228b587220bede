"""A generator's DataFrame as rows to split. It is read anew in each repetition, so by its dtypes and no more."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.data import frames
from forseti_dist.data.conditions import Condition
from forseti_dist.data.foreign import is_table, to_pandas
from forseti_dist.data.labels import favourable, true_labels
from forseti_dist.data.loading import suspect_warnings, what_is_used
from forseti_dist.data.notes import Notes
from forseti_dist.data.prepare import MOST_GROUPS, scoring_note
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.shift import sides, unseen_columns
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.splits import Split, Splittable
from forseti_dist.data.suspects import suspects
from forseti_dist.data.table import Bytes, Column, Table
from forseti_dist.data.units import as_ids, repeated_people, units_of
from forseti_dist.data.weights import as_frequencies, checked_weights


def as_frame(drawn: Any) -> pd.DataFrame | None:
    return drawn if isinstance(drawn, pd.DataFrame) else to_pandas(drawn) if is_table(drawn) else None


def notes_and_warnings(rows: Splittable, recipe: Recipe, path: str) -> tuple[Notes, list[str]]:
    """From one draw. A column such as the fair label, left among the features, would give the answer away."""
    notes, table = Notes(), rows.table
    notes.add("source", f"Each repetition draws a table from {path}.")
    favourable_value = f"{recipe.label} is {recipe.positive or 'true or 1'}"
    notes.add("preparation", f"Favourable: {favourable_value}, in {table.label.mean():.1%} of the first one's rows.")
    if recipe.true_label:
        notes.add("preparation", scoring_note(recipe))
    if recipe.weight:
        notes.add("preparation", f"Weighted by {recipe.weight!r}.")
    notes.add("summary", what_is_used(table))
    return notes, suspect_warnings(suspects(table, set()))


def _favourable(label: Column, positive: Condition | None) -> tuple[Bytes, Condition]:
    if label.levels is None:
        return favourable(label, positive)
    by_level, positive = _favourable_levels(label.name, label.levels, positive)
    return by_level.take(label.values), positive


@lru_cache(maxsize=16)
def _favourable_levels(name: str, levels: tuple[str, ...], positive: Condition | None) -> tuple[Bytes, Condition]:
    return favourable(Column(name, np.arange(len(levels)), levels), positive)


class Generated:
    def __init__(self, frame: pd.DataFrame, recipe: Recipe) -> None:
        frames.require_distinct_headers(frame, "it")
        if frame.empty:
            raise InputError("it is empty")
        self._recipe, self._columns = recipe, {str(name): values for name, values in frame.items()}
        self._positions = np.arange(len(frame))
        if recipe.weight and not (is_kept := self._weights() > 0).all():
            self._positions = self._positions[is_kept]
            self._columns = {name: values[is_kept] for name, values in self._columns.items()}

    def rows(self, split: Split) -> Splittable:
        recipe, in_test = self._recipe, None
        ids = as_ids(self._values(recipe.id)) if recipe.id else None
        unit = units_of(self._categories(split.group)) if split.group else None if ids is None else repeated_people(ids)
        label, positive = _favourable(self.label(), recipe.positive)
        truth = true_labels(self._outcomes(recipe.true_label), positive) if recipe.true_label else None
        sensitive = tuple(map(self._attribute, recipe.sensitive or ()))
        table = Table(
            self._features(split), sensitive, label, as_frequencies(self._weights()) if recipe.weight else None
        )
        rows = Splittable(table, unit, None, truth, self._positions, ids)
        if split.conditions:
            trains, tests = sides(split, self._for_condition, unit)
            rows, in_test = rows.take(np.flatnonzero(trains | tests)), tests[trains | tests]
        return rows if in_test is None else rows.parted(in_test)

    def label(self) -> Column:
        return self._outcomes(self._recipe.label or "")

    def _name(self, name: str) -> str:
        if name not in self._columns and spelled_as(name, self._columns) is None:
            raise InputError(unknown_name("column", name, self._columns))
        return name if name in self._columns else str(spelled_as(name, self._columns))

    def _values(self, name: str) -> pd.Series:
        return self._columns[self._name(name)]

    def _weights(self) -> np.ndarray:
        return checked_weights(frames.number_column(name := self._recipe.weight or "", self._values(name)))

    def _categories(self, name: str) -> Column:
        return frames.category_column(name, self._values(name))

    def _for_condition(self, name: str, condition: Condition | None) -> Column:
        return frames.feature_column(name, self._values(name), bool(condition and condition.needs_numbers))

    def _outcomes(self, name: str) -> Column:
        column = self._for_condition(name, self._recipe.positive)
        if (np.isnan(column.values) if column.levels is None else column.values < 0).any():
            raise InputError(f"{name!r} is missing in some rows")
        return column

    def _attribute(self, name: str) -> Column:
        values = self._values(name)
        if (values.dtype.kind == "f" and (values % 1 > 0).any()) or len(
            (column := self._categories(name)).levels or ()
        ) > MOST_GROUPS:
            raise InputError(f"{name!r} holds measurements, not groups. Cut it in the generator, as with pd.cut")
        return column.as_groups()

    def _features(self, split: Split) -> tuple[Column, ...]:
        recipe = self._recipe
        roles = [*recipe.single_roles.values(), *(recipe.sensitive or ()), *recipe.drop, *filter(None, [split.group])]
        taken = set(map(self._name, [*roles, *(() if recipe.features else unseen_columns(split))]))
        names = map(self._name, recipe.features) if recipe.features else sorted(self._columns, key=str.casefold)
        codes = set(map(self._name, recipe.categories))
        features = tuple(
            frames.feature_column(name, self._columns[name], False if name in codes else None)
            for name in names
            if name not in taken
        )
        if not features:
            raise InputError("no column is left to predict from")
        return features
