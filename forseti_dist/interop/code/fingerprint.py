"""A hash of any Python object that is the same in every process, which a pickle's is not."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from forseti_dist.base.seeds import digest
from forseti_dist.interop.code.libraries import is_installed, library_version
from forseti_dist.interop.code.paths import sources_of
from forseti_dist.interop.code.sources import PRIVATE_PREFIX, Sources

# What Python keeps in a class for itself, some of it only once an instance has been copied.
_BOOKKEEPING = {
    "__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__", "__annotations__",
    "__annotate_func__", "__annotations_cache__", "__abstractmethods__", "_abc_impl",
}  # fmt: skip


class Fingerprint:
    """Installed code counts by its name and version, the user's by what it does, and the rest by its state."""

    def __init__(self, value: Any) -> None:
        self.own_modules: set[ModuleType] = set()
        self.libraries: dict[str, str | None] = {}  # their versions
        self.has_own_code = False
        self.elsewhere: list[Sources] = []  # what the job's files import from other folders
        self._open: list[int] = []
        self._definitions: dict[int, Any] = {}
        self.text = self._hash(value)

    def _hash(self, value: Any) -> str:
        if isinstance(value, np.integer | np.float64 | np.bool_ | np.str_):
            value = value.item()
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if type(value) in (set, frozenset):
            return digest(sorted(map(self._hash, sorted(value, key=repr))))
        if id(value) in self._open:
            return f"cycle {self._open.index(id(value))}"
        self._open.append(id(value))
        found = digest([self._hash(part) for part in self._parts(value)])
        self._open.pop()
        return found

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            return ["dict", *value.items()]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
        if isinstance(value, type | FunctionType | ModuleType):
            if id(value) in self._definitions:
                return ["as before", list(self._definitions).index(id(value))]
            return self._definition(value)
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [type(value), reduced, getattr(value, "__wrapped__", None)]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _definition(self, value: type | FunctionType | ModuleType) -> list[Any]:
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__ or "__main__"
        name = getattr(value, "__qualname__", "")
        module = sys.modules.get(home)
        if home.startswith(PRIVATE_PREFIX):
            self.has_own_code = True
            sources, own_name = getattr(getattr(module, "__spec__", None), "loader", None), home.partition(".")[2]
            if isinstance(sources, Sources) and name:
                self.elsewhere += (elsewhere := sources_of(sources.found_elsewhere))
                identity = sources.identity(own_name, name.partition(".")[0])
                return [own_name, name, identity, *(each.package for each in elsewhere)]
            return [home, name]
        if module and is_installed(home, getattr(module, "__file__", None)) and "<" not in name:
            self.libraries[home.partition(".")[0]] = library_version(home)
            # Our estimators' learners have versions of their own.
            return [home, name, library_version(home), getattr(getattr(value, "_learner", None), "version", None)]
        if module and home != "__main__" and not is_installed(home, getattr(module, "__file__", None)):
            self.own_modules.add(module)
        self._definitions[id(value)] = value
        self.has_own_code = True
        if isinstance(value, FunctionType):
            return [name, *_function_parts(value)]
        members = {key: member for key, member in sorted(vars(value).items()) if key not in _BOOKKEEPING}
        if isinstance(value, ModuleType):
            return [{key: member for key, member in members.items() if not key.startswith("__")}]
        return [name, value.__bases__, members]


def _function_parts(function: FunctionType) -> list[Any]:
    names = sorted(set(_names_used(function.__code__)) & set(function.__globals__) - {"__file__", "__name__"})
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        function.__closure__,
        {name: function.__globals__[name] for name in names},
    ]


def _names_used(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)
