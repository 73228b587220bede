"""The study folder. Only the driver writes to it, and every file is written whole and then renamed."""

import json
import math
import os
import shutil
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from filelock import FileLock, Timeout
from numpy.typing import NDArray

from forseti_dist.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
Kind = Literal["study", "comparison", "audit"]

_MARKER = "study.json"
_LOCK = ".lock"
_UNFINISHED = ".unfinished"
_SECONDS_PER_PART = 2.0
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._waiting: list[dict[str, Any]] = []
        self._flushed = time.monotonic()
        self._damaged: set[Path] = set()

    def add(self, rows: list[dict[str, Any]]) -> None:
        self._waiting += rows
        if time.monotonic() - self._flushed >= _SECONDS_PER_PART:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            import pandas as pd

            self.write_parquet(f"parts/{uuid.uuid4().hex}.parquet", pd.DataFrame(self._waiting))
        self._waiting, self._flushed = [], time.monotonic()

    def stored_repetitions(self) -> dict[str, NDArray]:
        if not any(self.folder.glob("parts/*.parquet")):
            return {}
        by_key = self.trials([]).groupby("key")["repetition"]
        return {str(key): repetitions.to_numpy() for key, repetitions in by_key}

    def trials(self, columns: list[str], repetitions: float = math.inf) -> "pd.DataFrame":
        """Every stored trial of the first `repetitions` once, of any job, with those of `columns` that it has."""
        import pandas as pd

        parts = [
            part[part["repetition"] < repetitions]
            for path in sorted(self.folder.glob("parts/*.parquet"))
            if path not in self._damaged and (part := self._read_part(path, columns)) is not None
        ]
        if not parts:
            return pd.DataFrame(columns=["key", "repetition"]).astype({"key": str, "repetition": int})
        return pd.concat(parts, ignore_index=True).drop_duplicates(["key", "repetition"], ignore_index=True)

    def write_parquet(self, name: str, frame: "pd.DataFrame") -> None:
        self._write(name, lambda file: frame.to_parquet(file, index=False, write_page_checksum=True))

    def write_csv(self, name: str, frame: "pd.DataFrame") -> None:
        texts = {column: values.map(_as_text) for column, values in frame.items() if values.dtype.kind not in "biuf"}
        self.write_text(name, frame.assign(**texts).rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_bytes(self, name: str, content: bytes) -> None:
        self._write(name, lambda file: file.write(content))

    def read_bytes(self, name: str) -> bytes | None:
        path = self.folder / name
        return path.read_bytes() if path.is_file() else None

    def remove(self, prefix: str) -> None:
        """A subfolder of files that are made anew from the stored trials."""
        shutil.rmtree(self.folder / prefix, ignore_errors=True)

    def _write(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        path, unfinished = self.folder / name, self.folder / _UNFINISHED
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)

    def _read_part(self, path: Path, columns: list[str]) -> "pd.DataFrame | None":
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as part:
                # All of it, so that damage to any column shows before the trials count as stored.
                whole = part.read()
            return whole.select([c for c in ("key", "repetition", *columns) if c in whole.schema.names]).to_pandas()
        except (OSError, ValueError):
            self._damaged.add(path)
            warnings.warn(f"{path} is damaged, so its trials count as not yet run", stacklevel=2)
            return None


@contextmanager
def open_store(folder: Path, kind: Kind) -> Iterator[Store]:
    """Make or take over the folder, and hold its lock. Finished trials are kept however this ends."""
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _require_ours(folder, kind)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is using {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    store = Store(folder)
    try:
        store.write_text(_MARKER, json.dumps({"forseti": kind, "format": FORMAT}) + "\n")
        yield store
    finally:
        try:
            store.flush()
        finally:
            lock.release()


def _require_ours(folder: Path, kind: Kind) -> None:
    if all(path.name in (_LOCK, _UNFINISHED, ".DS_Store") for path in folder.iterdir()):
        return
    try:
        marker = json.loads((folder / _MARKER).read_bytes())
        found, version = marker["forseti"], int(marker["format"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} holds other files and is not a {kind}. Choose a new or empty folder.") from None
    if version > FORMAT:
        raise InputError(f"{folder} has format {version}, and this version knows up to {FORMAT}. Upgrade forseti-dist.")
    if found != kind:
        raise InputError(f"{folder} holds a {found}, not a {kind}. Choose a new or empty folder.")


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
