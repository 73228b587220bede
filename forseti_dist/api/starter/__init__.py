"""`forseti init`: profile a table, and write a commented job that runs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forseti_dist.api.starter.guesses import guess_cuts, guess_label
from forseti_dist.api.starter.profile import column_lines
from forseti_dist.api.starter.roles import GUESSED, Ask, favourable_value, sensitive_columns
from forseti_dist.api.starter.schema_file import place_schema
from forseti_dist.api.starter.template import job_text
from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import validated
from forseti_dist.data.cells import Cells, NotNumbers
from forseti_dist.data.files import read_sheet
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.groups import is_unknown
from forseti_dist.data.labels import UNCHOSEN
from forseti_dist.data.loading import load
from forseti_dist.data.numerals import NO_NUMBER
from forseti_dist.data.personal import personal_by_name, personal_by_values
from forseti_dist.data.privacy import FEWEST_SHARING, common_levels
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.spelling import folded
from forseti_dist.data.splits import Split
from forseti_dist.data.table import Column
from forseti_dist.data.vocabulary import protected_columns
from forseti_dist.store.places import as_url

_MOST_WORDS_AS_MISSING = 5
_RARE = "(rare)"
_NO_ANSWER = re.compile(r"none|tbd|tba|pending|error|blank|empty|invalid|withheld|confidential|x+")


class Started(NamedTuple):
    path: Path
    schema: Path
    profile: list[str]
    data: dict[str, Any]
    remarks: dict[str, str]
    dropped: dict[str, str]


def init(table: str | Path, out: str | Path | None = None, ask: Ask | None = None, **data: Any) -> Started:
    """Write a job for `table`. `data` takes keys of a job's `data`.

    What they leave open is guessed where there is evidence, and otherwise asked or left for the user to fill in.
    """
    path = Path(Path(table).name.partition(".")[0] + ".yaml" if out is None else out).expanduser()
    if as_url(path):
        raise InputError("a job is written beside its data, so --out takes a path and no URL")
    if path.exists():
        raise InputError(f"{path} exists already. Name another file with --out.")
    recipe = validated(Recipe, data, "init")
    sheet = read_sheet(table, recipe, [name for name in (recipe.label, *(recipe.sensitive or ())) if name])
    remarks: dict[str, str] = {}
    columns, personal = _columns(sheet, cells := Cells(sheet, recipe), recipe, data, remarks)
    outcome, protected = _fill_roles(sheet, columns, data, remarks, ask)
    shown = {name: columns.get(name) for name in sheet.columns if name in columns or name in personal}
    profile = [sheet.description(), *column_lines(shown, cells.dates)]
    del sheet, cells, columns, shown

    dropped = dict.fromkeys(recipe.drop, "") | ({} if recipe.features else personal | protected)
    # Either class may be the favourable one for these checks.
    tried = {"positive": _some_class(outcome)} if data["positive"] == UNCHOSEN else {}
    loaded = load([table], validated(Recipe, data | tried | {"drop": list(dropped)}, "init"), Split())
    found = loaded.rows.table
    dropped |= loaded.suspects if len(loaded.suspects) < len(found.features) else {}
    loaded.rows.split(Split(), 0, 0, np.random.RandomState(0))
    order = ("label", "positive", "sensitive", *data)
    data = {"path": _relative(table, path), **{key: data[key] for key in order if key != "drop"}}
    path.parent.mkdir(parents=True, exist_ok=True)
    schema = place_schema(path.parent)
    with path.open("x", encoding="utf-8") as file:
        file.write(job_text(schema.name, profile, data, remarks, dropped, found))
    return Started(path, schema, profile, data, {key: text for key, text in remarks.items() if text}, dropped)


def _columns(
    sheet: Sheet, cells: Cells, recipe: Recipe, data: dict[str, Any], remarks: dict[str, str]
) -> tuple[dict[str, Column], dict[str, str]]:
    """Every column but the personal ones, and what makes those so."""
    columns, personal = {}, {}
    as_categories, dropped = ({sheet.find(name) for name in names} for names in (recipe.categories, recipe.drop))
    roles = (recipe.label, *(recipe.sensitive or ()), *(recipe.features or ()), *recipe.groups)
    wanted = as_categories | {sheet.find(name) for name in roles if name}
    for name in (name for name in sheet.columns if name not in dropped):
        if name not in wanted and (why := personal_by_name(name, sheet.values(name))):
            personal[name] = why
            continue
        try:
            columns[name] = cells.column(name, "categories" if name in as_categories else None)
        except NotNumbers as error:
            columns[name] = _with_words(sheet, name, error, recipe, data, remarks)
        if name not in wanted and (why := personal_by_values(columns[name])):
            personal[name] = why
            del columns[name]
    if not columns:
        raise InputError(
            f"every column of {sheet.origin} seems to be personal. Name them with --label and --sensitive."
        )
    return columns, personal


def _with_words(
    sheet: Sheet, name: str, error: NotNumbers, recipe: Recipe, data: dict[str, Any], remarks: dict[str, str]
) -> Column:
    """A column in which words stand among numbers. The job says what is done about them."""
    if not 0 < len(error.words) <= _MOST_WORDS_AS_MISSING:
        data["categories"] = [*Recipe(categories=data.get("categories", ())).categories, name]
        remarks["categories"] = "some hold words or unclear dates among numbers"
        return Cells(sheet, recipe).column(name, "categories")
    rows = sheet.values(name).astype(str).str.strip().value_counts()
    common = {folded(word) for word in error.words if rows.get(word, 0) >= FEWEST_SHARING}
    if not all(word in common or is_unknown(word) or _NO_ANSWER.fullmatch(word) for word in map(folded, error.words)):
        raise error  # it may be a name that has slipped into this column, which is not for the job to hold
    _add_missing(data, remarks, name, error.words)
    return Cells(sheet, recipe.model_copy(update={"missing": data["missing"]})).column(name)


def _some_class(outcome: Column) -> Any:
    if outcome.levels is None:
        return {"at_most": np.nanquantile(np.unique(outcome.values), 0.5).item()}
    return [outcome.levels[np.bincount(outcome.values[outcome.values >= 0]).argmax()]]


def _add_missing(data: dict[str, Any], remarks: dict[str, str], column: str, words: Sequence[str]) -> None:
    data["missing"] = {
        **Recipe(missing=data.get("missing", {})).model_dump(mode="json")["missing"],
        column: list(words),
    }
    remarks["missing"] = "check that these mean no value"


def _fill_roles(
    sheet: Sheet, columns: dict[str, Column], data: dict[str, Any], remarks: dict[str, str], ask: Ask | None
) -> tuple[Column, dict[str, str]]:
    """Returns the label's column, and why the protected columns that are not sensitive are left out."""
    given = Recipe.model_validate(data)
    sensitive = [sheet.find(name) for name in given.sensitive or ()]
    label = sheet.find(given.label) if given.label else guess_label(columns, sensitive)
    protected = protected_columns(column for name, column in columns.items() if name != label)
    if not given.label:
        data["label"], remarks["label"] = label, GUESSED
    if not sensitive:
        sensitive, remarks["sensitive"] = sensitive_columns(columns, label, protected, ask)
        grouped = (name for name in map(sheet.find, given.groups) if name in protected)
        data["sensitive"] = sensitive = list(dict.fromkeys([*sensitive, *grouped]))
    outcome = columns[label]
    if outcome.levels is None and len(np.unique(outcome.values[~np.isnan(outcome.values)])) <= 2:
        outcome = Cells(sheet, given).column(label, "categories")
    if unknown := [
        level for level in outcome.levels or () if folded(level) in NO_NUMBER and len(outcome.levels or ()) > 2
    ]:
        _add_missing(data, remarks, label, unknown)
        outcome = Cells(sheet, Recipe.model_validate(data)).column(label, "categories")
    if outcome.levels == ():
        raise InputError(f"{label!r} is empty")
    ungrouped = [name for name in sensitive if name not in (*given.groups, *given.categories)]
    cuts = {name: found for name in ungrouped if (found := guess_cuts(columns[name]))}
    if cuts:
        data["groups"], remarks["groups"] = data.get("groups", {}) | cuts, "cut at the median: choose your own"
    if "sensitive" in remarks:
        # Nobody has asked for these groups, so a report may not name one of a few people.
        rare = [name for name in ungrouped if name not in cuts and _has_rare_values(columns[name])]
        merged = {name: {_RARE: {"other_than": common_levels(columns[name])}} for name in rare}
        if merged:
            data["groups"] = data.get("groups", {}) | merged
            remarks["groups"] = "; ".join(filter(None, [remarks.get("groups"), "rare values are one group"]))
    if "positive" not in data:
        data["positive"], remarks["positive"] = favourable_value(outcome, ask)
    why = "seems to hold {}. Move it to `sensitive` to measure it"
    return outcome, {name: why.format(kind) for name, kind in protected.items() if name not in sensitive}


def _has_rare_values(column: Column) -> bool:
    return column.levels is not None and 0 < len(common_levels(column)) < len(column.levels)


def _relative(table: str | Path, job: Path) -> str:
    try:
        return Path(os.path.relpath(Path(table).expanduser().resolve(), job.resolve().parent)).as_posix()
    except ValueError:  # on another drive
        return str(Path(table).expanduser().resolve())
