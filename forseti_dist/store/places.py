"""Where a study's files lie."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import urlsplit

from forseti_dist.base.errors import InputError
from forseti_dist.store.folder import Folder

# With one slash too, which is what `Path` leaves of two. A single letter is a Windows drive.
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/+", re.IGNORECASE)
_SCHEMES = ("s3", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs", "hf", "file")  # PyArrow's


class Url(str):
    def __truediv__(self, name: str) -> Url:
        base, mark, options = self.partition("?")
        return Url(f"{base.rstrip('/')}/{name}{mark}{options}")


class Place(Protocol):
    @property
    def location(self) -> Path | Url: ...

    def is_empty(self) -> bool:
        """Or absent."""

    def names(self, prefix: str = "") -> list[str]:
        """The files at any depth below a subfolder, hidden ones aside."""

    def read(self, name: str) -> bytes | None: ...

    def open(self, name: str) -> IO[bytes]:
        """To read a part of a large file."""

    def write(self, name: str, write: Callable[[IO[bytes]], object]) -> None: ...

    def delete(self, name: str) -> None:
        """If it is there."""

    def remove(self, prefix: str) -> None: ...

    def locked(self) -> AbstractContextManager[None]: ...


def as_url(location: str | Path) -> Url | None:
    if not (scheme := _SCHEME.match(str(location))):
        return None
    rest = str(location)[scheme.end() :]
    # They would show in messages and in a cluster's list of jobs.
    if re.match(r"[^/]*:[^?]*@", rest) or re.search(r"[?&](sig|secret\w*|\w*token)=", rest, re.IGNORECASE):
        raise InputError("give the storage's credentials in its environment variables, not in the address")
    if (name := scheme[1].lower()) not in _SCHEMES:
        raise InputError(f"cannot open a folder at {scheme[1]}://. Give a path, or a URL of {', '.join(_SCHEMES)}.")
    return Url(f"{name}://{'/' * (name == 'file')}{rest}")


def locate(location: str | Path) -> Place:
    if (url := as_url(location)) is None:
        return Folder(Path(location).expanduser())
    if url.startswith("file:"):
        from urllib.request import url2pathname

        return Folder(Path(url2pathname(urlsplit(url).path)))
    from forseti_dist.store.bucket import Bucket

    return Bucket(url)
