"""How single values may be written, with the short forms that validators take and types do not show."""

from typing import Any

from forseti_dist.job.sweeps import MOST_SETTINGS, RANGES

Schema = dict[str, Any]


def either(*forms: Schema) -> Schema:
    return {"anyOf": [each for form in forms for each in (form["anyOf"] if list(form) == ["anyOf"] else [form])]}


def list_of(item: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": item, **more}


def mapping_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def defined(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _or_text(kinds: list[str], pattern: str, wanted: str) -> Schema:
    """pydantic reads "5" as a number, and `yes`, which is text in YAML 1.2, as true."""
    return {"type": [*kinds, "string"], "pattern": pattern, "patternErrorMessage": f"Should be {wanted}."}


def _in_any_case(words: str) -> str:
    return "".join(f"[{char}{char.upper()}]" if char.isalpha() else char for char in words)


NULL: Schema = {"type": "null"}
TEXT: Schema = {"type": "string"}
NAME: Schema = {"type": ["string", "number", "boolean"]}
NAMES = either(NAME, list_of(NAME))
WHOLE = _or_text(["integer"], r"^\s*[-+]?\d[\d_]*(\.0*)?\s*$", "a whole number")
NUMBER = _or_text(["number"], r"^\s*[-+]?\.?\d[-+\d_.eE]*\s*$", "a number")
FLAG = _or_text(["boolean", "integer"], f"^({_in_any_case('true|false|yes|no|on|off|0|1|t|f|y|n')})$", "true or false")
FLAG |= {"minimum": 0, "maximum": 1}
NUMBER_OR_DATE = _or_text(["number"], r"^(\d{4}-\d\d?-\d\d?|[-+]?\d[\d.]*_[\d_.]*$)", "a number or a date")
FEATURE_RULE = either({"enum": ["sqrt", "log2", None]}, {"type": "number", "exclusiveMinimum": 0})
CUT_POINTS = either({"type": "number"}, list_of({"type": "number"}, minItems=1))

BUDGET: Schema = {
    "description": "Draw this many settings at random from the lists and ranges.",
    "type": ["integer", "null"],
    "minimum": 1,
    "maximum": MOST_SETTINGS,
    "default": None,
}
RANGE: Schema = {
    "type": "object",
    "properties": {
        kind: list_of({"type": "number"}, minItems=2, maxItems=2, description=f"[low, high]: {meaning}.")
        for kind, meaning in RANGES.items()
    },
    "additionalProperties": False,
    "minProperties": 1,
    "maxProperties": 1,
}


def swept(form: Schema) -> Schema:
    """The value, a list of values or, unless it is only text, a range."""
    is_text = all(each in (TEXT, NULL) or "enum" in each for each in either(form)["anyOf"])
    return either(form, list_of(form, minItems=1), *[defined("range")] * (not is_text))
