"""Which values a job means: for the favourable label, a row filter, or a group."""

import math
import operator
import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from forseti_dist.base.errors import InputError, counted, some_of, unknown_name
from forseti_dist.base.spec import Spec, mistake
from forseti_dist.data.privacy import common_levels, listed
from forseti_dist.data.spelling import folded, level_name, spelled_as
from forseti_dist.data.table import Column, Floats

DAY_ZERO = datetime(1899, 12, 30)  # a spreadsheet's, so that dates saved as serial numbers read the same
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LAST_MOMENT = 1 - 1e-9
_BOUNDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}
# YAML 1.1 reads an unquoted yes as true, and spreadsheets write true as TRUE or 1.
_SYNONYMS = {
    "true": ("yes", "1"), "false": ("no", "0"), "yes": ("true",), "no": ("false",), "1": ("true",), "0": ("false",)
}  # fmt: skip


def _day_number(moment: date) -> float:
    return (datetime.fromisoformat(moment.isoformat()).replace(tzinfo=None) - DAY_ZERO) / timedelta(1)


def _bound(given: Any) -> float | date:
    if isinstance(given, str) and _ISO_DATE.match(given):
        return (date if len(given) == len("2024-01-31") else datetime).fromisoformat(given)
    if isinstance(given, date) or (isinstance(given, Real) and not isinstance(given, bool) and math.isfinite(given)):
        return given if isinstance(given, date) else float(given)
    raise ValueError(f"should be a number or a date, not {given!r}")


def as_stored(limit: float, numbers: Floats) -> float:
    """In a column that was saved as float32, 0.7 is not quite 0.7, and so neither is the limit."""
    with np.errstate(over="ignore", invalid="ignore"):
        is_single = all(
            np.array_equal(part.astype(np.float32), part, equal_nan=True) for part in (numbers[:100], numbers)
        )
        return float(np.float32(limit)) if is_single and limit % 1 else limit


def _texts(given: object) -> tuple[str, ...]:
    values = given if isinstance(given, list | tuple) else [given]
    if not values or any(value is None or value == "" or isinstance(value, Mapping | list | tuple) for value in values):
        raise ValueError("should be a value or a list of values")
    return tuple(level_name(value) for value in values)


Bound = Annotated[
    float | date | datetime, PlainValidator(_bound), PlainSerializer(lambda v: v if isinstance(v, float) else str(v))
]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]


class Bounds(Spec):
    above: Bound | None = None
    at_least: Bound | None = None
    below: Bound | None = None
    at_most: Bound | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(value is None for _, value in self):
            raise mistake(f"needs one of {', '.join(type(self).model_fields)}")
        return self

    @property
    def bounds(self) -> dict[str, float]:
        """As numbers. A date without a time stands for its whole day."""
        given = {key: limit for key in _BOUNDS if (limit := getattr(self, key)) is not None}
        return {
            key: _day_number(limit) + _LAST_MOMENT * (type(limit) is date and key in ("above", "at_most"))
            if isinstance(limit, date)
            else limit
            for key, limit in given.items()
        }

    def within(self, numbers: Floats) -> NDArray[np.bool_]:
        found = ~np.isnan(numbers)
        for key, limit in self.bounds.items():
            found &= _BOUNDS[key](numbers, limit if isinstance(getattr(self, key), date) else as_stored(limit, numbers))
        return found

    def __str__(self) -> str:
        given = {key: value for key, value in self if value is not None}
        missing = given.pop("missing", None)
        either = " or ".join(map(str, given.pop("any_of", ())))
        parts = [
            f"{key.replace('_', ' ')} {some_of(v) if isinstance(v, tuple) else level_name(v)}"
            for key, v in given.items()
        ]
        parts += [f"({either})" if parts else either] * bool(either)
        text = " and ".join(parts).replace("equals ", "", 1)
        return f"{text} or missing".removeprefix(" or ") if missing else text or "not missing"


class Condition(Bounds):
    """A value, a list of values, or a mapping of the keys below, all of which must hold."""

    equals: Annotated[str, BeforeValidator(lambda given: _texts([given])[0])] | None = None
    one_of: Texts | None = None
    other_than: Texts | None = None
    any_of: tuple[Condition, ...] | None = Field(None, min_length=1)
    missing: bool | None = None  # true lets missing values through, and false says only that one is there

    @model_validator(mode="wrap")
    @classmethod
    def _short_forms(cls, given: Any, validate: Any) -> Self:
        if isinstance(given, list | tuple | set):
            if any(isinstance(each, list | tuple) for each in given):
                raise ValueError("should list values, or ranges such as [{below: 25}, {at_least: 60, at_most: 70}]")
            has_ranges = any(isinstance(each, Mapping | Condition) for each in given)
            given = {"any_of" if has_ranges else "one_of": list(given)}
        elif not isinstance(given, Mapping | Condition):
            given = {"equals": given}
        return validate(given)

    @property
    def needs_numbers(self) -> bool:
        return bool(self.bounds) or any(each.needs_numbers for each in self.any_of or ())

    @property
    def alternatives(self) -> list[Condition]:
        """Each value or range that it lists."""
        values = self.one_of or ((self.equals,) if self.equals else ())
        return [*(Condition(equals=value) for value in dict.fromkeys(values)), *(self.any_of or ())]

    def holds(self, column: Column) -> NDArray[np.bool_]:
        values = column.values
        is_missing = np.isnan(values) if column.levels is None else values < 0
        keys = [key for key, value in self if value is not None]
        if self.missing and len(keys) == 1:
            return is_missing
        found = self.within(_as_numbers(column)) if self.bounds else ~is_missing
        for texts, wanted in ((self.equals and (self.equals,), True), (self.one_of, True), (self.other_than, False)):
            if texts:
                found &= np.isin(values, [_value_of(text, column) for text in texts]) == wanted
        if self.any_of:
            found = np.any([each.holds(column) for each in self.any_of], axis=0) & (found if len(keys) > 1 else True)
        return found | is_missing if self.missing else found


def level_of(value: object, levels: tuple[str, ...]) -> str | None:
    text = level_name(value)
    for spelling in (text, *_SYNONYMS.get(folded(text), ())):
        if (found := spelled_as(spelling, levels)) is not None:
            return found
    return None


def unknown_value(what: str, text: str, column: Column) -> str:
    """Offers only the values that may be written out."""
    common = sorted(common_levels(column), key=str.casefold)
    rare = len(column.levels or ()) - len(common)
    return unknown_name(what, text, common) + f" Not shown: {counted(rare, 'rare value')}." * bool(rare)


def _value_of(text: str, column: Column) -> float:
    if column.levels is None:
        try:
            return float(text)
        except ValueError:
            raise InputError(f"{text!r} matches no row: {column.name!r} holds numbers") from None
    level = level_of(text, column.levels)
    if level is None and _ISO_DATE.fullmatch(text):
        level = level_of(_day_number(date.fromisoformat(text)), column.levels)
    if level is None:
        raise InputError(f"{text!r} matches no row of {column.name!r}: {unknown_value('value', text, column)}")
    return column.levels.index(level)


def _as_numbers(column: Column) -> Floats:
    if column.levels is None:
        return column.values
    try:
        return np.array([*map(float, column.levels), np.nan]).take(column.values)
    except ValueError:
        raise InputError(f"{column.name!r} holds categories ({listed(column)}), so list values") from None
