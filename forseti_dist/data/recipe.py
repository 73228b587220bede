"""What a job may say about a table: how its file is read, and which columns play which role."""

import codecs
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from forseti_dist.base.spec import Spec, Whole, mistake
from forseti_dist.data.conditions import Condition, Texts
from forseti_dist.data.spelling import folded, level_name

MOST_SENSITIVE = 12


def _name(given: object) -> object:
    return level_name(given) if isinstance(given, int | float) else given


def _names(given: object) -> object:
    return [given] if isinstance(given, str | int | float) else given


Name = Annotated[str, BeforeValidator(_name)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_names)]


class Reading(Spec):
    """None of these is needed unless a message asks for it."""

    sheet: Name | None = Field(None, description="the workbook's sheet")
    header: Whole | None = Field(None, ge=1, le=100, description="the line or row with the columns' names")
    columns: Names | None = Field(None, min_length=1, description="names for a file that has no header")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="the character between cells")
    encoding: str | None = Field(None, description="unless UTF-8, UTF-16 or Windows-1252")
    decimal: Literal["point", "comma"] | None = Field(None, description="the decimal mark")
    dates: Literal["day_first", "month_first"] | None = Field(None, description="how to read 01/02/2024")
    missing: dict[str, Texts] = Field({}, description="more values that mean missing: a list, or lists by column")
    keep_case: Names = Field((), description="columns in which `a` and `A` are different categories")
    keep_codes: Names = Field((), description="columns of a Stata, SPSS or SAS file to read without value labels")

    @field_validator("missing", mode="before")
    @classmethod
    def _for_all_columns(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping) else {"*": given} if given not in (None, []) else {}

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and b"a\0\0\0".decode(name, "ignore") and codecs.lookup(name).name
        except LookupError:
            raise mistake(f"unknown encoding {name!r}") from None

    def missing_in(self, column: str) -> set[str]:
        lists = (values for name, values in self.missing.items() if name == "*" or folded(name) == folded(column))
        return {folded(value) for values in lists for value in values}


def _groups(given: Any) -> Any:
    """Cut points, as in `age: [25, 60]`, are short for named ranges."""
    if isinstance(given, Mapping):
        return given
    cuts = list(given) if isinstance(given, list | tuple) else [given]
    are_numbers = all(isinstance(cut, int | float) and not isinstance(cut, bool) for cut in cuts)
    if not (cuts and are_numbers and all(low < high for low, high in pairwise(cuts))):
        raise ValueError(
            "should be rising cut points, such as [25, 60], or groups by name, such as {other: [b, c]} "
            "or {middle: {at_least: 25, at_most: 60}, rest: [{below: 25}, {above: 60}]}"
        )
    names = [level_name(cut) for cut in cuts]
    between = zip(pairwise(names), pairwise(cuts), strict=True)
    return {
        f"up to {names[0]}": {"at_most": cuts[0]},
        **{f"over {a} up to {b}": {"above": low, "at_most": high} for (a, b), (low, high) in between},
        f"over {names[-1]}": {"above": cuts[-1]},
    }


class Recipe(Reading):
    label: Name | None = Field(None, description="the outcome's column")
    positive: Condition | None = Field(None, description="the favourable value, a list of them, or a threshold")
    true_label: Name | None = Field(None, description="the outcome that models are scored on, if not `label`")
    weight: Name | None = Field(None, description="the column of survey weights, for fitting and for metrics")
    id: Name | None = Field(None, description="the column that names people in predictions and explanations")
    sensitive: Names | None = Field(None, min_length=1, max_length=MOST_SENSITIVE, description="the groups' columns")
    features: Names | None = Field(None, min_length=1, description="the columns to use; by default all others")
    drop: Names = Field((), description="columns to leave out")
    categories: Names = Field((), description="columns whose numbers are codes")
    groups: dict[str, Annotated[dict[str, Condition], BeforeValidator(_groups)]] = Field(
        {}, description="by column: cut points, or new values with what each stands for"
    )
    where: dict[str, Condition] = Field({}, description="by column: the rows to keep")

    @property
    def single_roles(self) -> dict[str, str]:
        """By key, the columns that are neither features nor groups."""
        return {key: name for key in ("label", "true_label", "weight", "id") if (name := getattr(self, key))}

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        role_of: dict[str, str] = {}
        for key, column in self.single_roles.items():
            role = f"the {key.replace('_', ' ')}"
            if (first := role_of.setdefault(folded(column), role)) != role:
                raise mistake(f"{column!r} is {first}, so it cannot be {role} too", key)
        for key, role in (("sensitive", "sensitive"), ("features", "a feature")):
            for index, column in enumerate(getattr(self, key) or ()):
                if (earlier := role_of.get(folded(column))) is not None:
                    problem = "listed twice" if earlier == role else f"{earlier}, so it cannot be {role} too"
                    raise mistake(f"{column!r} is {problem}", key, index)
                role_of[folded(column)] = role
        for index, column in enumerate(self.drop):
            if (earlier := role_of.get(folded(column), "a feature")) != "a feature":
                raise mistake(f"{column!r} is {earlier}, so it cannot be dropped", "drop", index)
        return self
