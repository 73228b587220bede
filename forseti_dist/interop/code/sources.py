"""The user's Python files, carried as text and imported under a private name.

The name is made from their content, so neither `sys.path` nor another job's file of the same name matters.
"""

import ast
import builtins
import linecache
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import digest
from forseti_dist.interop.code.libraries import OURS, is_installed, is_recorded, library_version
from forseti_dist.interop.code.reach import reached_from

PRIVATE_PREFIX = "_forseti_sources_"


class _File(NamedTuple):
    path: str
    text: str
    is_package: bool


@dataclass(frozen=True)
class Sources:
    """Modules by name, and the importer of them."""

    files: dict[str, _File]
    versions: dict[str, str | None]  # of the libraries that they import
    folder: str

    @classmethod
    def gather(cls, module: str, folder: Path) -> Sources:
        """A module in `folder`, and all that it imports from there, however indirectly or late."""
        files: dict[str, _File] = {}
        libraries, waiting = set(), [module]
        while waiting:
            name = waiting.pop()
            if name in files:
                continue
            if (path := source_file(name, folder)) is None:
                libraries.add(name.partition(".")[0])
                continue
            files[name] = _File(str(path.resolve()), decode_source(path.read_bytes()), path.name == "__init__.py")
            waiting += [*_lineage(name), *_imports(name, files[name], ast.parse(files[name].text, files[name].path))]
        for package in {package for name in files for package in _lineage(name)} - set(files):
            files[package] = _File(str(folder.resolve().joinpath(*package.split("."), "__init__.py")), "", True)
        return cls(files, {name: library_version(name) for name in libraries - set(files)}, str(folder.resolve()))

    @cached_property
    def package(self) -> str:
        return PRIVATE_PREFIX + digest({name: file.text for name, file in self.files.items()}, self.versions)

    @property
    def found_elsewhere(self) -> list[ModuleType]:
        """The user's other modules that these have imported, by way of `sys.path`."""
        loaded = ((name, sys.modules.get(name)) for name in sorted(self.versions.keys() - {"__main__"}))
        return [each for name, each in loaded if each and not is_installed(name, getattr(each, "__file__", None))]

    def identity(self, module: str, name: str) -> str:
        """Of all that can change what this definition does."""
        trees = {each: ast.parse(file.text) for each, file in self.files.items()}
        others = {found for each in trees.keys() - {module} for found in _imports(each, self.files[each], trees[each])}
        if module not in others:
            trees[module] = reached_from(
                name, trees[module], {*self.files, *(each.__name__ for each in self.found_elsewhere)}
            )
        used = {found.partition(".")[0] for found in (*others, *_imports(module, self.files[module], trees[module]))}
        versions = {library: version for library, version in self.versions.items() if library in used}
        return digest({each: ast.unparse(tree) for each, tree in trees.items()}, versions)

    def install(self) -> None:
        if self.package not in sys.modules:
            sys.meta_path.insert(0, self)
            import_module(self.package)

    def load(self, module: str) -> ModuleType:
        self.install()
        return import_module(f"{self.package}.{module}")

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != self.package or (module and module not in self.files):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=not module or self.files[module].is_package)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if file := self.files.get(module.__name__.partition(".")[2]):
            # Tracebacks then show the lines, on a machine that lacks the file.
            linecache.cache[file.path] = (len(file.text), None, file.text.splitlines(keepends=True), file.path)
            vars(module).update(__file__=file.path, __builtins__=vars(builtins) | {"__import__": self._import})
            exec(compile(file.text, file.path, "exec"), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        """The `import` statement inside these files, which finds their siblings first."""
        top = name.partition(".")[0]
        if level or top not in self.files:
            return builtins.__import__(name, globals, locals, fromlist, level)
        imported = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return imported if fromlist else sys.modules[f"{self.package}.{top}"]


def laid_out(gathered: Iterable[Sources]) -> dict[str, str]:
    """Texts by path, such that they import from one folder, wherever they were found."""
    texts: dict[str, str] = {}
    for sources in gathered:
        for module, file in sources.files.items():
            name = module.replace(".", "/") + ("/__init__.py" if file.is_package else ".py")
            if texts.setdefault(name, file.text) != file.text:
                raise InputError(f"two different files are both imported as {module}: rename one")
    return texts


def source_file(module: str, folder: Path) -> Path | None:
    parts = module.split(".")
    if parts[0] in (OURS, "__main__"):
        return None
    stem = folder.joinpath(*parts)
    files = (path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file())
    return next((path for path in files if not is_recorded(path, module)), None)


def _lineage(module: str) -> list[str]:
    """The packages above a module."""
    parts = module.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts))]


def _imports(module: str, file: _File, tree: ast.Module) -> Iterator[str]:
    """Every name in the file's import statements that could be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = module.split(".") + ["__init__"] * file.is_package
            origin = parts[: -node.level] + ([node.module] if node.module else [])
            names = [origin, *([*origin, alias.name] for alias in node.names)]
            yield from (".".join(name) for name in names if name)
