"""Where compiled kernels are kept. It does without Numba, so a run can see at no cost what is left to compile."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from forseti_dist.base.seeds import digest

PACKAGE = Path(__file__).parents[1]
_VARIABLE = "NUMBA_CACHE_DIR"


def folder_for(source: Path) -> Path:
    """Other code gets another folder: Numba, if killed while replacing a kernel, would go on with the old one.

    The same code gets the same one wherever it lies, since a cluster unpacks the package in ever new places.
    """
    code = source.read_bytes() + Path(__file__).with_name("compiled.py").read_bytes()
    folder = _root() / digest(source.parent.name, source.name, code.hex(), _tools())
    folder.mkdir(exist_ok=True)
    return folder


@cache
def announce_compiling() -> None:
    """Once in a process."""
    print("Compiling for this machine, which takes about 10 s. Later runs skip this.", file=sys.stderr, flush=True)


@cache
def _tools() -> list[str]:
    return [sys.version, version("numba")]


def _root() -> Path:
    for folder in _places():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # `os.access` knows nothing of Windows' permissions, and `tempfile` there retries a refusal for hours.
            (folder / "writable").write_bytes(b"")
            return folder
    raise OSError(f"there is no folder to keep compiled code in. Name one in {_VARIABLE}.")


def _places() -> Iterator[Path]:
    if chosen := os.environ.get(_VARIABLE):
        yield Path(chosen).absolute() / "forseti-dist"
    yield PACKAGE / "__pycache__" / "kernels"
    if (of_user := user_cache_path("forseti-dist", appauthor=False)).is_absolute():  # not so without a home
        yield of_user / "kernels"
    if sys.platform != "win32":
        # What is kept there gets run, so it must be a folder that nobody else has made or can write to.
        temporary = Path(tempfile.gettempdir(), f"forseti-kernels-{os.getuid()}")
        temporary.mkdir(0o700, exist_ok=True)
        if (found := temporary.lstat()).st_uid == os.getuid() and not found.st_mode & 0o077:
            yield temporary
