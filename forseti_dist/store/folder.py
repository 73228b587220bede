"""A study's files on a disk. Each is written under another name, and then renamed."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from forseti_dist.errors import InputError

UNFINISHED = ".unfinished"
_LOCK = ".lock"


class Folder:
    def __init__(self, location: Path) -> None:
        self.location = location

    def is_empty(self) -> bool:
        entries = self.location.iterdir() if self.location.exists() else ()
        return all(path.name in (_LOCK, UNFINISHED, ".DS_Store") for path in entries)

    def names(self, prefix: str = "") -> list[str]:
        files = (path for path in (self.location / prefix).rglob("[!.]*") if path.is_file())
        return sorted(path.relative_to(self.location).as_posix() for path in files)

    def read(self, name: str) -> bytes | None:
        path = self.location / name
        return path.read_bytes() if path.is_file() else None

    def write(self, name: str, write: Callable[[IO[bytes]], object]) -> None:
        path, unfinished = self.location / name, self.location / UNFINISHED
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                write(file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        except OSError as error:
            unfinished.unlink(missing_ok=True)
            raise OSError(f"cannot write {path}: {error.strerror or error}. What was stored before is kept.") from error

    def remove(self, prefix: str) -> None:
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
