"""A study's files on a disk. Each is written under another name, and then renamed."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from forseti_dist.base.errors import InputError

UNFINISHED = ".unfinished"
_LOCK = ".lock"
_LEFT_BY_FILE_BROWSERS = (".DS_Store", "desktop.ini", "Thumbs.db")
_SECONDS_TO_BE_LET_GO = (0.05, 0.2, 0.75)


class Folder:
    def __init__(self, location: Path) -> None:
        self.location = location

    def is_empty(self) -> bool:
        entries = self.location.iterdir() if self.location.exists() else ()
        return all(path.name in (_LOCK, UNFINISHED, *_LEFT_BY_FILE_BROWSERS) for path in entries)

    def names(self, prefix: str = "") -> list[str]:
        files = (path for path in (self.location / prefix).rglob("[!.]*") if path.is_file())
        return sorted(path.relative_to(self.location).as_posix() for path in files)

    def read(self, name: str) -> bytes | None:
        path = self.location / name
        return path.read_bytes() if path.is_file() else None

    def open(self, name: str) -> IO[bytes]:
        return (self.location / name).open("rb")

    def write(self, name: str, write: Callable[[IO[bytes]], object]) -> None:
        path, unfinished = self.location / name, self.location / UNFINISHED
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                write(file)
                file.flush()
                os.fsync(file.fileno())
            _when_let_go(partial(unfinished.replace, path))
        except OSError as error:
            with suppress(OSError):
                unfinished.unlink()
            raise _failure("write", path, error) from error

    def delete(self, name: str) -> None:
        try:
            _when_let_go(partial((self.location / name).unlink, missing_ok=True))
        except OSError as error:
            raise _failure("remove", self.location / name, error) from error

    def remove(self, prefix: str) -> None:
        # A file that stayed would pass for a new one. An empty folder may stay.
        for name in self.names(prefix):
            self.delete(name)
        shutil.rmtree(self.location / prefix, ignore_errors=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.location / _LOCK, timeout=0)
        try:
            self.location.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"another run is using {self.location}") from None
        except OSError as error:
            raise InputError(f"cannot write to {self.location}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()


def _when_let_go(change: Callable[[], object]) -> None:
    """Windows changes no file that is open, as a new one is for a moment in a virus scanner."""
    for seconds in _SECONDS_TO_BE_LET_GO:
        with suppress(PermissionError):
            change()
            return
        time.sleep(seconds)
    change()


def _failure(verb: str, path: Path, error: OSError) -> OSError:
    advice = " If another program has it open, close that." * isinstance(error, PermissionError)
    return OSError(f"cannot {verb} {path}: {error.strerror or error}.{advice} What was stored before is kept.")
