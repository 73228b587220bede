"""`forseti init`: profile a table, and write a commented job that runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forseti_dist.data.cells import Cells, NotNumbers
from forseti_dist.data.files import read_sheet
from forseti_dist.data.files.header import looks_like_data
from forseti_dist.data.files.sheet import Sheet
from forseti_dist.data.loading import load
from forseti_dist.data.numerals import NO_NUMBER
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.spelling import folded
from forseti_dist.data.splits import Split
from forseti_dist.data.table import Column
from forseti_dist.errors import InputError, some_of
from forseti_dist.spec import validated
from forseti_dist.starter.guesses import guess_cuts, guess_label, guess_positive, guess_sensitive
from forseti_dist.starter.profile import column_lines
from forseti_dist.starter.schema_file import place_schema
from forseti_dist.starter.template import job_text
from forseti_dist.store.places import as_url

_MOST_WORDS_AS_MISSING = 5
_GUESSED = "a guess: check it"


class Started(NamedTuple):
    path: Path
    schema: Path
    profile: list[str]
    data: dict[str, Any]
    remarks: dict[str, str]
    dropped: dict[str, str]


def init(table: str | Path, out: str | Path | None = None, **data: Any) -> Started:
    """Write a job for `table`. `data` takes keys of a job's `data`, and what they leave open is guessed."""
    path = Path(Path(table).name.partition(".")[0] + ".yaml" if out is None else out).expanduser()
    if as_url(path):
        raise InputError("a job is written beside its data, so --out takes a path and no URL")
    if path.exists():
        raise InputError(f"{path} exists already. Name another file with --out.")
    recipe = validated(Recipe, data, "init")
    sheet = read_sheet(table, recipe, [name for name in (recipe.label, *(recipe.sensitive or ())) if name])
    remarks: dict[str, str] = {}
    columns = _columns(sheet, cells := Cells(sheet, recipe), recipe, data, remarks)
    _require_header(sheet, columns, recipe)
    _fill_roles(sheet, columns, data, remarks)
    profile = [sheet.description(), *column_lines(columns, cells.dates)]
    del sheet, cells, columns

    loaded = load([table], validated(Recipe, data, "init"), Split())
    found = loaded.rows.table
    dropped = dict.fromkeys(recipe.drop, "") | (loaded.suspects if len(loaded.suspects) < len(found.features) else {})
    loaded.rows.split(Split(), 0, 0, np.random.RandomState(0))
    order = ("label", "positive", "sensitive", *data)
    data = {"path": _relative(table, path), **{key: data[key] for key in order if key != "drop"}}
    repetitions = 100 if len(found.label) * len(found.features) <= 1_000_000 else 20
    path.parent.mkdir(parents=True, exist_ok=True)
    schema = place_schema(path.parent)
    with path.open("x", encoding="utf-8") as file:
        file.write(job_text(schema.name, profile, data, remarks, dropped, repetitions))
    return Started(path, schema, profile, data, remarks, dropped)


def _columns(
    sheet: Sheet, cells: Cells, recipe: Recipe, data: dict[str, Any], remarks: dict[str, str]
) -> dict[str, Column]:
    """Every column. Where words stand among numbers, the job says what is done about them."""
    columns = {}
    as_categories, dropped = ({sheet.find(name) for name in names} for names in (recipe.categories, recipe.drop))
    for name in (name for name in sheet.columns if name not in dropped):
        try:
            columns[name] = cells.column(name, "categories" if name in as_categories else None)
        except NotNumbers as error:
            if 0 < len(error.words) <= _MOST_WORDS_AS_MISSING:
                _add_missing(data, remarks, name, error.words)
                columns[name] = Cells(sheet, recipe.model_copy(update={"missing": data["missing"]})).column(name)
            else:
                data["categories"] = [*Recipe(categories=data.get("categories", ())).categories, name]
                remarks["categories"] = "some hold words or unclear dates among numbers"
                columns[name] = cells.column(name, "categories")
    return columns


def _add_missing(data: dict[str, Any], remarks: dict[str, str], column: str, words: Sequence[str]) -> None:
    data["missing"] = {
        **Recipe(missing=data.get("missing", {})).model_dump(mode="json")["missing"],
        column: list(words),
    }
    remarks["missing"] = "check that these mean no value"


def _require_header(sheet: Sheet, columns: Mapping[str, Column], recipe: Recipe) -> None:
    numbers = [name for name, column in columns.items() if column.levels is None]
    if not (recipe.columns or recipe.header) and numbers and all(looks_like_data([name]) for name in numbers):
        raise InputError(
            f"{sheet.origin} seems to have no header: it starts with {some_of(columns)}. Name its columns with "
            "--set 'columns=[a, b, …]', or if those are names, say so with --set header=1."
        )


def _fill_roles(sheet: Sheet, columns: dict[str, Column], data: dict[str, Any], remarks: dict[str, str]) -> None:
    given = Recipe.model_validate(data)
    sensitive = [sheet.find(name) for name in given.sensitive or ()]
    label = sheet.find(given.label) if given.label else guess_label(columns, sensitive)
    sensitive = sensitive or guess_sensitive(columns, label)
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
    for key, guess in (("label", label), ("positive", guess_positive(outcome)), ("sensitive", sensitive)):
        if key not in data:
            data[key], remarks[key] = guess, _GUESSED


def _relative(table: str | Path, job: Path) -> str:
    try:
        return Path(os.path.relpath(Path(table).expanduser().resolve(), job.resolve().parent)).as_posix()
    except ValueError:  # on another drive
        return str(Path(table).expanduser().resolve())
