"""A user's function at one setting: a generator, a metric or a whole trial."""

import inspect
import math
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import digest, global_seed
from forseti_dist.base.spec import mistake, require_known
from forseti_dist.interop.code.paths import path_of, resolve
from forseti_dist.interop.code.prototype import Prototype


@dataclass(frozen=True)
class OwnFunction:
    path: str
    place: str  # of its definition
    summary: str  # its docstring's first line
    prototype: Prototype
    holds_state: bool  # which a call could change, so that each gets a copy

    @classmethod
    def of(cls, given: Any, key: str, settings: Mapping[str, Any], first: str, folder: Path) -> OwnFunction:
        """For a pydantic validator to call. `given` is at `key`, and `first` names the argument that we pass."""
        try:
            function, sources = resolve(given, folder, "function") if isinstance(given, str) else (given, None)
        except InputError as error:
            raise mistake(str(error), key) from None
        if not callable(function):
            raise mistake(f"should be a function, such as my_file.my_function, not {given!r}", key)
        path = given if isinstance(given, str) else spelled(function)
        _require_fitting(function, path, key, settings, first)
        try:
            prototype = Prototype(partial(function, **dict(sorted(settings.items()))), [sources] if sources else [])
        except Exception as error:
            raise mistake(f"cannot be pickled for the workers: {type(error).__name__}: {error}", key) from None
        summary = (getattr(_inner(function), "__doc__", None) or "").strip().partition("\n")[0].rstrip(".")
        is_plain = inspect.isfunction(function) and all(
            isinstance(each, str | Real | None) for each in settings.values()
        )
        return cls(path, _place_of(function), summary, prototype, not is_plain)

    @property
    def identity(self) -> str:
        """Changes with its code and its settings."""
        return digest(self.path, self.prototype.fingerprint)

    def load(self) -> None:
        self.prototype.loaded()

    def __call__(self, first: Any, seed: int) -> Any:
        try:
            with global_seed(seed):
                return (self.prototype.fresh() if self.holds_state else self.prototype.loaded())(first)
        except SystemExit as error:
            raise RuntimeError(f"{self.path} called exit{self.place}") from error

    def misfit(self, problem: str) -> InputError:
        return InputError(f"{self.path} {problem}{self.place}")

    def as_number(self, value: Any, under: str = "") -> float:
        """None is undefined."""
        if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
            value = value.item()
        if value is getattr(sys.modules.get("pandas"), "NA", None):
            value = None
        if value is not None and not isinstance(value, Real):
            raise self.misfit(f"should return one number{under}, not {kind_of(value)}")
        if value is not None and math.isinf(value):
            raise self.misfit(f"returned an infinite number{under}. For an undefined one, return NaN")
        return np.nan if value is None else float(value)


def kind_of(value: Any) -> str:
    """Never the value itself, which may be people's rows."""
    shape = f" of shape {value.shape}" if getattr(value, "shape", None) else ""
    return "None" if value is None else f"{type(value).__name__}{shape}"


def spelled(value: Any) -> str:
    """A Python object as a job's record has it."""
    return path_of(inner) if hasattr(inner := _inner(value), "__qualname__") else repr(value)


def _inner(function: Any) -> Any:
    return _inner(function.func) if isinstance(function, partial) else inspect.unwrap(function)


def _place_of(function: Any) -> str:
    inner = _inner(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""


def _require_fitting(function: Any, path: str, key: str, settings: Mapping[str, Any], first: str) -> None:
    signature = None
    with suppress(ValueError):  # compiled code may not tell
        signature = inspect.signature(function)
    if signature is None:
        return
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        for name in settings:
            require_known(f"setting of {path}", name, list(signature.parameters)[1:], name)
    try:
        signature.bind(first, **settings)
    except TypeError as error:
        raise mistake(f"{path} is called with ({first}, **settings): {error}{_place_of(function)}", key) from None
