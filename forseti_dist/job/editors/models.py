"""The parts of the schema that are referred to by name. Which of them applies to a model follows from its `kind`."""

from inspect import getdoc

from forseti_dist.data.conditions import Condition
from forseti_dist.job.editors.fields import section
from forseti_dist.job.editors.forms import BUDGET, NAMES, NULL, RANGE, Schema, defined, either, list_of
from forseti_dist.job.questions import Selection
from forseti_dist.job.sources import Source
from forseti_dist.models.external.learner import Options
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.without import WITHOUT, Without

_IMPORT_PATH: Schema = {
    "type": "string",
    "pattern": r"\.",
    "patternErrorMessage": f"Should be one of {', '.join(KINDS)}, or a classifier's import path.",
}
_KIND = {"description": "A built-in kind of model, or a classifier's import path."}

_COLUMNS = either(NAMES, NULL)
_OF_ALL = {
    "budget": BUDGET,
    WITHOUT: {"description": f"{str(Without.model_fields[WITHOUT].description).capitalize()}.", "default": None}
    | either(_COLUMNS, list_of(_COLUMNS)),
}


def definitions() -> dict[str, Schema]:
    return {
        "data": section(Source, budget=BUDGET),
        "condition": either(NAMES, section(Condition), list_of(defined("condition"))),
        "range": RANGE,
        "model": _model(),
        "selection": section(Selection),
        "import_path": _import_path(),
        **{kind: section(settings, sweeps=True, kind=_KIND, **_OF_ALL) for kind, settings in KINDS.items()},
    }


def _model() -> Schema:
    kinds: list[Schema] = [{"const": kind, "description": getdoc(settings)} for kind, settings in KINDS.items()]
    kind = either(_IMPORT_PATH | {"description": getdoc(Options)}, *kinds)
    by_kind = {**{kind: {"const": kind} for kind in KINDS}, "import_path": _IMPORT_PATH}
    return {
        "type": "object",
        "properties": {
            "kind": _KIND | either(kind, list_of(kind, minItems=1)),
            "select": {"description": "In place of a kind: the models whose settings compete."},
        },
        "allOf": [
            *(_when({"kind": form}, defined(name)) for name, form in by_kind.items()),
            _when({"select": {}}, {"if": {"required": ["kind"]}, "else": defined("selection")}),
            {"if": {"required": ["select"]}, "else": {"required": ["kind"]}},
        ],
    }


def _import_path() -> Schema:
    """A classifier may have a parameter with an option's name, so even those take any value."""
    options = section(Options)["properties"]
    described = {key: {word: form[word] for word in ("description", "default")} for key, form in options.items()}
    return {"properties": described | _OF_ALL}


def _when(keys: dict[str, Schema], then: Schema) -> Schema:
    return {"if": {"required": list(keys), "properties": keys}, "then": then}
