"""A study's files in object storage, where each is sent under another name and then copied by the server."""

import shutil
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING

import pyarrow as pa
from pyarrow import fs

from forseti_dist.base.errors import InputError
from forseti_dist.store.folder import UNFINISHED

if TYPE_CHECKING:
    from forseti_dist.store.places import Url

LEASE_SECONDS = 60
_SECONDS_BETWEEN_RENEWALS = 20
_LEASES = ".leases"
_MOST_BYTES_IN_MEMORY = 32 * 2**20
_MOST_BYTES_COPIED = 5 * 10**9  # S3's limit. Only results.parquet can pass it, which is made again from the parts.


class Bucket:
    def __init__(self, location: "Url") -> None:
        self.location = location
        try:
            self._files, root = fs.FileSystem.from_uri(str(location))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"cannot open {location}: {error}") from None
        self._root, self._unfinished = root.rstrip("/"), f"{UNFINISHED}/{uuid.uuid4().hex}"

    def is_empty(self) -> bool:
        return all(self._name(file).partition("/")[0] in (_LEASES, UNFINISHED) for file in self._listed(""))

    def names(self, prefix: str = "") -> list[str]:
        return sorted(name for name in map(self._name, self._listed(prefix)) if not name.startswith("."))

    def read(self, name: str) -> bytes | None:
        try:
            with self.open(name) as file:
                return file.read()
        except FileNotFoundError:
            return None

    def open(self, name: str) -> IO[bytes]:
        return self._files.open_input_file(f"{self._root}/{name}")

    def write(self, name: str, write: Callable[[IO[bytes]], object]) -> None:
        # Never in place: opening a file empties it on Azure, and anywhere an interrupt completes half an upload.
        # Not by `move`, which Azure's plain accounts lack.
        with SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as made:
            write(made)
            if made.tell() > _MOST_BYTES_COPIED:
                return self._upload(made, name)
            self._upload(made, self._unfinished)
        self._files.copy_file(f"{self._root}/{self._unfinished}", f"{self._root}/{name}")

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.delete_file(f"{self._root}/{name}")

    def remove(self, prefix: str) -> None:
        for file in self._listed(prefix):
            self._files.delete_file(file.path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Buckets have no locks. A run keeps touching a file of its own, and yields to any other that is fresh."""
        lease, released = f"{_LEASES}/{uuid.uuid4().hex}", threading.Event()
        renewing = threading.Thread(target=self._renew, args=(lease, released), daemon=True)
        try:
            self._touch(lease)
        except OSError as error:
            raise InputError(f"cannot write to {self.location}: {error}") from None
        renewing.start()
        try:
            self._require_alone(lease)
            yield
            with suppress(OSError):
                self.remove(UNFINISHED)
        finally:
            released.set()
            renewing.join()
            with suppress(OSError):
                self._files.delete_file(f"{self._root}/{lease}")

    def _require_alone(self, lease: str) -> None:
        touched = {self._name(file): file.mtime for file in self._listed(_LEASES)}
        now = touched.pop(lease)  # by the server's clock, as the others are
        for other, then in touched.items():
            if (now - then).total_seconds() < LEASE_SECONDS:
                raise InputError(
                    f"another run is using {self.location}. If that was killed, try again in {LEASE_SECONDS} seconds."
                )
            self.delete(other)

    def _renew(self, lease: str, released: threading.Event) -> None:
        while not released.wait(_SECONDS_BETWEEN_RENEWALS):
            with suppress(OSError):
                self._touch(lease)

    def _touch(self, name: str) -> None:
        self._upload(BytesIO(uuid.uuid4().bytes), name)

    def _upload(self, content: IO[bytes], name: str) -> None:
        content.seek(0)
        with self._files.open_output_stream(f"{self._root}/{name}", compression=None) as upload:
            shutil.copyfileobj(content, upload, _MOST_BYTES_IN_MEMORY)

    def _listed(self, prefix: str) -> list[fs.FileInfo]:
        below = fs.FileSelector(f"{self._root}/{prefix}".rstrip("/"), allow_not_found=True, recursive=True)
        return [found for found in self._files.get_file_info(below) if found.is_file]

    def _name(self, file: fs.FileInfo) -> str:
        return file.path.removeprefix(f"{self._root}/")
