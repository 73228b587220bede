"""From a job's words to an estimator, and from an estimator to words."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from forseti_dist.base.spec import Place, mistake
from forseti_dist.data.recipe import Recipe
from forseti_dist.interop.code.fingerprint import Fingerprint
from forseti_dist.interop.code.paths import path_of, resolve
from forseti_dist.interop.code.sources import Sources
from forseti_dist.interop.parts import is_estimator, parameters_of, parts_of
from forseti_dist.models.external.habits import ignored_parameters, named_parameters, unknown_parameter

# Lists of (name, estimator), which a job writes as mappings because its lists are sweeps.
_NAMED_PARTS = ("steps", "estimators", "transformer_list")
_PLACEHOLDER = re.compile(r"<\w+ [0-9a-f]{16}>")


class Builder:
    """Makes the objects that mappings with a `kind` describe, and collects the user's files behind them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.sources: list[Sources] = []

    def find(self, kind: Any, place: Place = ()) -> Any:
        """The class, function or object that a `kind` stands for."""
        if not isinstance(kind, str):
            return kind
        with _located(*place, "kind"):
            found, sources = resolve(kind, self._folder)
        self.sources += [sources] if sources else []
        return found

    def make(self, origin: Any, parameters: Mapping[str, Any], place: Place = ()) -> Any:
        """A new instance of a class, or an unfitted copy of an object, with these parameters."""
        values = {name: self._value(value, (*place, name)) for name, value in parameters.items()}
        for name in _NAMED_PARTS:
            if isinstance(values.get(name), dict):
                values[name] = list(values[name].items())
        if isinstance(origin, type):
            direct = {name: values.pop(name) for name in list(values) if "__" not in name}
            made = _construct(origin, direct, place)
        else:
            with _located(*place):
                made = _unfitted(origin)
        for name, value in values.items():
            owner, _, own_name = name.rpartition("__")
            known = {"": made, **parameters_of(made, deep=True)}
            if name not in known and not (owner in known and _takes(type(known[owner]), own_name)):
                raise mistake(unknown_parameter(name, [*known][1:] or named_parameters(type(made))), *place, name)
            made.set_params(**{name: value})
        for name, message in _ignored(made):
            raise mistake(message, *place, name)
        if hasattr(made, "_parameter_constraints"):
            with _located(*place):
                made._validate_params()
        return made

    def _value(self, given: Any, place: Place) -> Any:
        if isinstance(given, Mapping) and "kind" in given:
            origin = self.find(given["kind"], place)
            parameters = {name: value for name, value in given.items() if name != "kind"}
            return self.make(origin, parameters, place)
        if isinstance(given, Mapping):
            # A job's keys are all text, and those of `class_weight` are labels.
            keys = [int(key) if re.fullmatch(r"-?\d+", str(key)) else key for key in given]
            return {key: self._value(item, (*place, str(key))) for key, item in zip(keys, given.values(), strict=True)}
        if isinstance(given, list | tuple):
            items = [self._value(item, (*place, index)) for index, item in enumerate(given)]
            return items if isinstance(given, list) else tuple(items)
        if isinstance(given, str) and _PLACEHOLDER.fullmatch(given):
            raise mistake("stands for a Python object that cannot be written down: give the object", *place)
        return _unfitted(given) if hasattr(given, "get_params") and not isinstance(given, type) else _built_in(given)


def describe(value: Any) -> Any:
    """Plain values that build `value` again, with a placeholder for any part that words cannot give."""
    value = _built_in(value)
    if value is None or isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, Mapping):
        described = {str(key): describe(item) for key, item in value.items()}
        if isinstance(kind := value.get("kind"), type):
            return described | {"kind": path_of(kind)}
        return described.pop("kind") | described if isinstance(described.get("kind"), dict) else described
    if hasattr(value, "get_params") and not isinstance(value, type):
        return {"kind": path_of(type(value))} | _changed_parameters(value)
    return f"<{type(value).__name__} {Fingerprint([value]).text}>"


def _changed_parameters(estimator: Any) -> dict[str, Any]:
    defaults = _defaults(type(estimator))
    changed = {}
    for name, value in parameters_of(estimator).items():
        described = describe(dict(value) if name in _NAMED_PARTS and _are_pairs(value) else value)
        if name != "kind" and (name not in defaults or repr(described) != repr(describe(defaults[name]))):
            changed[name] = described
    return changed


def _are_pairs(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value)


def _defaults(cls: type) -> dict[str, Any]:
    return {name: found.default for name, found in inspect.signature(cls).parameters.items()}


def _construct(cls: type, arguments: dict[str, Any], place: Place) -> Any:
    with _located(*place):
        accepted = inspect.signature(cls).parameters
    for name, value in arguments.items():
        if not _takes(cls, name):
            raise mistake(unknown_parameter(name, list(accepted)), *place, name)
        if isinstance(value, list) and name in accepted and isinstance(accepted[name].default, tuple):
            arguments[name] = tuple(value)
    with _located(*place):
        return cls(**arguments)


def _unfitted(estimator: Any) -> Any:
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # it copies its parameters, as CatBoost does, which `clone` takes for a fault
        return deepcopy(estimator)


def _takes(cls: type, name: str) -> bool:
    """A class that takes any keyword would take one of a job's `data` too, and do nothing with it."""
    accepted = inspect.signature(cls).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return name in named_parameters(cls) or name not in Recipe.model_fields
    return name in accepted


def _ignored(estimator: Any) -> Iterator[tuple[str, str]]:
    for owner, part in parts_of(estimator).items():
        for name, message in ignored_parameters(part) if is_estimator(part) else ():
            yield f"{owner}__{name}".removeprefix("__"), message


def _built_in(value: Any) -> Any:
    """A number or text without the subclass that NumPy or the YAML parser gave it."""
    if isinstance(value, np.generic):
        return value.item()
    from_yaml = type(value).__module__.startswith("ruamel")
    return next((plain(value) for plain in (float, int, str) if from_yaml and isinstance(value, plain)), value)


@contextmanager
def _located(*place: str | int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise mistake(cause, *place) from None
