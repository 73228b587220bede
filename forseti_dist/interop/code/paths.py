"""From an import path to what it names, and back."""

import pkgutil
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from forseti_dist.base.errors import InputError, unknown_name
from forseti_dist.interop.code.libraries import is_installed
from forseti_dist.interop.code.places import with_place
from forseti_dist.interop.code.sources import PRIVATE_PREFIX, Sources, source_file

_EXAMPLES = {"class": "sklearn.svm.SVC, or my_model.MyClassifier", "function": "my_file.my_function"}
_USUAL_LIBRARIES = ("sklearn", "fairlearn", "forseti_dist")


def resolve(path: str, folder: Path, what: str = "class") -> tuple[Any, Sources | None]:
    """What `path` names, and its source if that is the user's. Files in `folder` come before libraries."""
    module_name, _, name = path.rpartition(".")
    if not (module_name and all(part.isidentifier() for part in path.split("."))):
        raise InputError(f"{path!r} is no import path. Write one like {_EXAMPLES[what]}.")
    try:
        root = _own_root(module_name, folder)
        sources = Sources.gather(module_name, root) if root else None
        module = sources.load(module_name) if sources else import_module(module_name)
        found = getattr(module, name, None)
    except (Exception, SystemExit) as error:
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        if absent and f"{module_name}.".startswith(f"{absent}."):
            raise InputError(_unknown_module(absent, folder)) from None
        raise InputError(f"importing {module_name} failed: {with_place(error)}") from None
    if found is None or isinstance(found, ModuleType):
        raise InputError(f"in {module_name}: {unknown_name(what, name, _defined(found or module, what))}")
    return found, sources


def path_of(definition: Any) -> str:
    """The shortest import path of a class or function."""
    parts, name = definition.__module__.split("."), definition.__name__
    homes = (".".join(parts[:end]) for end in range(1, len(parts)))
    home = next((home for home in homes if getattr(sys.modules.get(home), name, None) is definition), ".".join(parts))
    return f"{home.partition('.')[2] if home.startswith(PRIVATE_PREFIX) else home}.{name}"


def sources_of(modules: Iterable[ModuleType]) -> list[Sources]:
    """The files behind objects that came from Python, as far as they can be imported."""
    found = []
    for name in sorted(module.__name__ for module in modules):
        with suppress(ImportError, OSError, SyntaxError, ValueError):
            found += [Sources.gather(name, root)] if (root := _own_root(name, Path())) else []
    return found


def was_edited(module: ModuleType) -> bool:
    """Since its import, as the bytecode that Python saved then tells: its header has the source's time and size."""
    try:
        source, header = Path(module.__file__ or "").stat(), Path(cache_from_source(module.__file__ or "")).read_bytes()
    except AttributeError, OSError:
        return False
    by_hash, *saved = struct.unpack_from("<4xIII", header)
    return not by_hash and saved != [int(source.st_mtime) % 2**32, source.st_size % 2**32]


def _own_root(module: str, folder: Path) -> Path | None:
    """The folder of a module that is not installed: the job's, or one on `sys.path`."""
    if source_file(module, folder):
        return folder
    top = module.partition(".")[0]
    spec = None if top == "__main__" else find_spec(top)
    if spec is None or spec.origin is None or is_installed(top, spec.origin):
        return None
    root = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
    return root if source_file(module, root) else None


def _unknown_module(absent: str, folder: Path) -> str:
    package, _, name = absent.rpartition(".")
    if package:
        inside = pkgutil.iter_modules(getattr(sys.modules.get(package), "__path__", []))
        return f"in {package}: {unknown_name('module', name, (m.name for m in inside if m.name[0] != '_'))}"
    known = [*sorted(path.stem for path in folder.glob("*.py")), *_USUAL_LIBRARIES]
    nearest = unknown_name("module", name, known).partition(" Valid:")[0]
    return f"{nearest} Install it, or put {name}.py in {folder.resolve()}."


def _defined(module: ModuleType, what: str) -> list[str]:
    kind = type if what == "class" else FunctionType
    return [name for name, value in vars(module).items() if isinstance(value, kind) and name[0] != "_"]
