"""Settings as JSON Schema, from their fields' types, limits, defaults and descriptions.

pydantic's own schema describes values after their validators, and so would flag every short form and sweep.
"""

import json
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BeforeValidator, PlainValidator, WrapValidator
from pydantic.fields import FieldInfo

from forseti_dist.base.spec import JobPath, Number, Spec
from forseti_dist.data.conditions import Bound, Bounds, Condition, Texts
from forseti_dist.data.public import DATASETS
from forseti_dist.data.recipe import Name, Names, Reading, Recipe
from forseti_dist.job.editors import forms
from forseti_dist.job.editors.forms import NAME, NAMES, NULL, Schema, defined, either, list_of, mapping_of, swept
from forseti_dist.job.experiment import Experiment
from forseti_dist.job.explain import Explain
from forseti_dist.job.functions import FUNCTION, FunctionJob
from forseti_dist.job.own_metrics import Declaration
from forseti_dist.job.questions import Questions
from forseti_dist.job.schema import Job
from forseti_dist.job.sources import SWEPT, Source
from forseti_dist.models.forest.learner import FeatureRule
from forseti_dist.models.kinds import model_settings
from forseti_dist.models.learner import Learner

_PLAIN = {str: forms.TEXT, int: forms.WHOLE, float: forms.NUMBER, bool: forms.FLAG, NoneType: NULL}
_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_CONDITIONS = {
    "above": "more than this number or date",
    "at_least": "this number or date, or more",
    "below": "less than this number or date",
    "at_most": "this number or date, or less",
    "equals": "this value",
    "one_of": "any of these values",
    "other_than": "none of these values",
    "any_of": "any of these conditions",
    "missing": "true lets missing values through, and false asks only for a value",
}
_REFUSES_FLAGS = get_args(Number)[1].func
# By the validator in each of these types.
_OF_TYPES = {
    get_args(annotated)[1].func: form
    for annotated, form in (
        (JobPath, forms.TEXT),
        (Name, NAME),
        (Names, NAMES),
        (Texts, NAMES),
        (Bound, forms.NUMBER_OR_DATE),
        (FeatureRule, forms.FEATURE_RULE),
    )
}
# Keys with a validator of their own, each from the form of its type.
_OF_KEYS: dict[tuple[type[Spec], str], Callable[[Schema], Schema]] = {
    (Job, "data"): lambda _: either(defined("data"), list_of(defined("data"), minItems=1)),
    (Job, "models"): lambda _: mapping_of(defined("model")) | {"minProperties": 1},
    (FunctionJob, "models"): lambda _: mapping_of(_calling(FUNCTION, budget=forms.BUDGET)) | {"minProperties": 1},
    (Experiment, "metrics"): lambda _: either(
        mapping_of(either(forms.TEXT, NULL, {"type": "object", "properties": section(Declaration)["properties"]})), NULL
    ),
    (Source, "generator"): lambda _: either(forms.TEXT, NULL, _calling("kind")),
    (Questions, "description"): lambda form: either(form, NULL),
    (Questions, "hypotheses"): lambda form: either(form, NULL),
    (Questions, "fronts"): lambda form: either(form, NULL),
    (Source, "dataset"): lambda _: {"enum": [*DATASETS, None]},
    (Reading, "missing"): lambda form: either(NAMES, form, NULL),
    (Recipe, "groups"): lambda _: mapping_of(either(forms.CUT_POINTS, mapping_of(defined("condition")))),
    (Condition, "equals"): lambda _: either(NAME, NULL),
    **{(Explain, part): lambda form: either(form, {"type": "boolean"}) for part in Explain.model_fields},
}


def _calling(key: str, **more_keys: Schema) -> Schema:
    """A function's other keys are its settings."""
    path = {"description": "The function's import path, such as my_file.my_function."}
    return {"type": "object", "required": [key], "properties": {key: path | swept(forms.TEXT), **more_keys}}


def section(spec: type[Spec], sweeps: bool = False, **more_keys: Schema) -> Schema:
    keys = {key: _key(spec, key, sweeps or (spec is Source and key in SWEPT)) for key in spec.model_fields}
    required = [key for key, field in spec.model_fields.items() if field.is_required()]
    found: Schema = {"type": "object", "properties": more_keys | keys, "additionalProperties": False}
    return found | {"required": required} if required else found


def default_of(spec: type[Spec], key: str) -> Any:
    """As a job would write it."""
    default = spec.model_fields[key].get_default(call_default_factory=True)
    if spec is Explain:  # there, a key without a value asks for the part
        return False
    if isinstance(default, Learner):
        return {"kind": model_settings(default)["kind"]}
    return {} if isinstance(default, Spec) else list(default) if isinstance(default, tuple) else default


def meaning_of(spec: type[Spec], key: str) -> str:
    field = spec.model_fields[key]
    meaning = field.description or (_CONDITIONS.get(key, "") if issubclass(spec, Bounds) else "")
    literals = [each for each in (field.annotation, *get_args(field.annotation)) if get_origin(each) is Literal]
    return f"{meaning}: {', '.join(map(str, get_args(literals[0])))}" if literals else meaning


def as_yaml(value: Any) -> str:
    return json.dumps(value).replace('"', "")


def _key(spec: type[Spec], key: str, sweeps: bool) -> Schema:
    field = spec.model_fields[key]
    form = _annotated(field.annotation, field.metadata, sweeps)
    for owner in spec.__mro__:
        if (owner, key) in _OF_KEYS:
            form = _OF_KEYS[owner, key](form)
    form = swept(form) if sweeps else either(form) if "$ref" in form else form  # draft 7 ignores a $ref's neighbours
    meaning = meaning_of(spec, key)
    sentence = f"{meaning[:1].upper()}{meaning[1:]}."
    if field.is_required():
        return {"description": sentence, **form}
    default = default_of(spec, key)
    said = "" if default in (None, "", [], {}) else f" Default: {as_yaml(default)}."  # editors show only the text
    return {"description": sentence + said, "default": default, **form}


def _annotated(annotation: Any, notes: list[Any], sweeps: bool) -> Schema:
    notes = [each for note in notes for each in (note.metadata if isinstance(note, FieldInfo) else [note])]
    validators = [note.func for note in notes if isinstance(note, BeforeValidator | PlainValidator | WrapValidator)]
    if annotation is Learner:
        return defined("model")
    # What an unknown validator takes is unknown, so anything passes.
    form = _type(annotation, sweeps) if validators in ([], [_REFUSES_FLAGS]) else _OF_TYPES.get(validators[-1], {})
    limits = {word: getattr(note, name) for note in notes for name, word in _LIMITS.items() if hasattr(note, name)}
    return either(*(each | limits for each in form["anyOf"])) if "anyOf" in form else form | limits


def _type(annotation: Any, sweeps: bool) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _annotated(arguments[0], list(arguments[1:]), sweeps)
    if origin in (Union, UnionType):
        return either(*(_type(each, sweeps) for each in arguments))
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is dict:
        return mapping_of(_type(arguments[1], sweeps))
    if origin is tuple and arguments[-1] is Ellipsis:
        return list_of(_type(arguments[0], False))
    if origin is tuple:
        items = [_type(each, False) for each in arguments]
        return {"type": "array", "items": items, "minItems": len(items), "maxItems": len(items)}
    if annotation is Condition:
        return defined("condition")
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Spec):
        return section(annotation, sweeps)
    return _PLAIN.get(annotation, {})
