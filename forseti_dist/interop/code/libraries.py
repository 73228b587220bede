"""Installed libraries, which workers have too, told from the user's own code, which they lack."""

import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

OURS = "forseti_dist"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def is_installed(module: str, file: str | None) -> bool:
    if module.partition(".")[0] == OURS:
        return True
    if file is None or module == "__main__":
        return module != "__main__"
    path = Path(file)
    return (
        path.suffix != ".py"
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or is_recorded(path, module)
    )


def distributions(libraries: Iterable[Mapping[str, str | None]]) -> dict[str, str]:
    """Their versions, under the names that they are installed by."""
    found = (pair for each in libraries for pair in each.items())
    return {_DISTRIBUTIONS.get(name, name): version for name, version in found if version and name != OURS}


def is_recorded(path: Path, module: str) -> bool:
    """Whether an installer put the file there, as `pip install --target` does. An editable install lists none."""
    depth = module.count(".") + (path.name == "__init__.py")
    return depth < len(path.parents) and path in _recorded_under(path.parents[depth])


@cache
def _recorded_under(root: Path) -> frozenset[Path]:
    installed = (each for each in metadata.distributions(path=[str(root)]) if each.read_text("RECORD"))
    return frozenset(root / file for each in installed for file in each.files or ())


@cache
def library_version(module: str) -> str | None:
    library = module.partition(".")[0]
    if library in sys.stdlib_module_names:
        return None
    with suppress(ImportError, AttributeError):
        return str(import_module(library).__version__)
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(library)
    return None
