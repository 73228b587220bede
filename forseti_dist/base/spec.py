"""The base of everything that a user configures, and the wording of its mistakes."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, field_validator, model_validator
from pydantic_core import PydanticCustomError
from pydantic_core.core_schema import ValidationInfo

from forseti_dist.base.errors import InputError, unknown_name

Place = tuple[str | int, ...]


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Number = Annotated[float, BeforeValidator(_not_a_flag)]


def _beside_the_job(given: object, info: ValidationInfo) -> object:
    if hasattr(given, "columns"):
        raise ValueError("takes a file. Give a DataFrame as `frame`.")
    if not isinstance(given, str | Path):
        return given
    return str(((info.context or {}).get("folder", Path()) / Path(given).expanduser()).absolute())


JobPath = Annotated[str, BeforeValidator(_beside_the_job)]


def code_folder(info: ValidationInfo) -> Path:
    """Where a job's own Python files lie."""
    context = info.context or {}
    return Path((info.data or {}).get("code") or context.get("code") or context.get("folder", ""))


def mistake(message: str, *place: str | int) -> PydanticCustomError:
    """An error for a validator to raise about `place`, which lies below the value that it checks."""
    return PydanticCustomError("mistake", "{message}", {"place": place, "message": message})


def require_known(what: str, name: object, valid: Iterable[str], *place: str | int) -> None:
    choices = list(valid)
    if name not in choices:
        raise mistake(unknown_name(what, name, choices), *place)


class Spec(BaseModel):
    """Immutable settings that refuse unknown keys and choices, naming the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                require_known("key", key, cls.model_fields, str(key))
        return given

    @field_validator("*", mode="before")
    @classmethod
    def _known_choice(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        options = [each for each in get_args(annotation) if each is not type(None)]
        choices = options[0] if len(options) == 1 else annotation
        if get_origin(choices) is Literal and isinstance(value, str):
            require_known("choice", value, get_args(choices))
        return value


def problems(error: ValidationError) -> Iterator[tuple[Place, str]]:
    """Each mistake's place and a sentence about it."""
    every = error.errors(include_url=False)
    for found in every:
        context, place = found.get("ctx", {}), found["loc"]
        if found["type"] == "too_short" and any(other["loc"][:-1][: len(place)] == place for other in every):
            continue  # it seems empty only because its entries are at fault
        if found["type"] == "missing":
            message = "is required"
        elif found["type"] in ("mistake", "value_error"):
            message = found["msg"].removeprefix("Value error, ")
        elif found["input"] is None:
            message = "has no value. Give it one, or leave it out."
        else:
            wanted = _PLAIN_WORDING.get(found["type"], found["msg"].removeprefix("Input "))
            message = f"{wanted}, not {reprlib.repr(found['input'])}"
        yield (*place, *context.get("place", ())), message


_PLAIN_WORDING = {
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "tuple_type": "should be a list",
    "too_short": "should have at least one entry",
    "float_parsing": "should be a number",
    "float_type": "should be one number",
    "int_parsing": "should be a whole number",
    "int_type": "should be one whole number",
    "int_from_float": "should be a whole number",
    "bool_parsing": "should be true or false",
    "string_type": "should be text",
}


def dotted(place: Place) -> str:
    return ".".join(map(str, place))


def validated[SomeSpec: Spec](schema: type[SomeSpec], arguments: Any, caller: str) -> SomeSpec:
    """Settings from a function's arguments."""
    try:
        return schema.model_validate(arguments)
    except ValidationError as error:
        found = "; ".join(f"{dotted(place)}: {message}".removeprefix(": ") for place, message in problems(error))
        raise InputError(f"{caller}: {found}") from None
