"""The study folder, on a disk or in a bucket. Only the driver writes to it, and a file appears whole or not at all."""

import json
import math
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.store.parts import DETAIL, HAS_METRICS, PARTS, Parts, encode
from forseti_dist.store.places import Place, locate
from forseti_dist.store.predictions import KeptPredictions

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
Kind = Literal["study", "comparison", "audit"]

CONTENT = "explanation"  # the column of an explanation's entries
VALUE, TRICKS = "value", "tricks"  # of a user's metric
RETURNED, RETURNED_PREFIX = "returned", "returned_"  # the names that a user's function gave, and its numbers
# Counts by group serve the verdicts, which more repetitions would not change.
MOST_REPETITIONS_COUNTED = 300
MARKER = "study.json"
_SECONDS_PER_PART = 2.0
_ELSEWHERE = "Choose a new or empty folder."
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Store:
    def __init__(self, place: Place) -> None:
        self.place, self.parts = place, Parts(place, {})
        self.predictions = KeptPredictions(place)
        self.folder: Any = place.location  # a Path, or a bucket's Url
        self._waiting: list[dict[str, Any]] = []
        self._flushed = time.monotonic()

    def expect(self, metrics: Mapping[str, list[str]]) -> "Store":
        """From now on, a stored trial that lacks one of its key's metrics yields to one that has them."""
        self.parts = Parts(self.place, metrics)
        return self

    def add(self, rows: list[dict[str, Any]]) -> None:
        """A few trials, which wait for more so that parts do not get tiny."""
        self._waiting += rows
        if time.monotonic() - self._flushed >= _SECONDS_PER_PART:
            self.flush()

    def add_part(self, content: bytes | memoryview) -> None:
        self.write_bytes(f"{PARTS}/{uuid.uuid4().hex}.parquet", content)

    def flush(self) -> None:
        if self._waiting:
            self.add_part(encode(self._waiting))
        self._waiting, self._flushed = [], time.monotonic()

    def stored_repetitions(self, details: Mapping[str, int]) -> dict[str, NDArray]:
        """By key. One that lacks a metric does not count, nor an early repetition with too little detail."""
        if not self.parts.sound():
            return self.predictions.repetitions()
        trials = self.trials([])
        needed = np.array([details.get(key, 0) for key in trials["key"].cat.categories], int)[trials["key"].cat.codes]
        has_detail = (trials[DETAIL] >= needed) | (trials["repetition"] >= MOST_REPETITIONS_COUNTED)
        trials = trials[trials[HAS_METRICS] & has_detail]
        found = {str(key): each.to_numpy() for key, each in trials.groupby("key", observed=True)["repetition"]}
        return found | self.predictions.repetitions()

    def trials(
        self,
        columns: list[str],
        repetitions: float = math.inf,
        keys: Collection[str] | None = None,
        in_single: Collection[str] = (),
    ) -> "pd.DataFrame":
        """Every stored trial of the first `repetitions` once, with those of `columns` that it has.

        Those `in_single` precision take half the memory.
        """
        return self.parts.read(columns, repetitions, keys, in_single)

    def write_parquet(self, name: str, frame: "pd.DataFrame") -> None:
        # Looking for repeats among measured numbers would take most of the time.
        repeating = [column for column, kind in frame.dtypes.items() if kind.kind != "f"]
        options = {"index": False, "write_page_checksum": True, "use_dictionary": repeating}
        self.place.write(name, lambda file: frame.to_parquet(file, **options))

    def write_csv(self, name: str, frame: "pd.DataFrame") -> None:
        texts = {column: values.map(_as_text) for column, values in frame.items() if values.dtype.kind not in "biuf"}
        self.write_text(name, frame.assign(**texts).rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))

    def write_text(self, name: str, text: str) -> None:
        self.write_bytes(name, text.encode())

    def write_bytes(self, name: str, content: bytes | memoryview) -> None:
        self.place.write(name, lambda file: file.write(content))

    def read_bytes(self, name: str) -> bytes | None:
        return self.place.read(name)

    def remove(self, prefix: str) -> None:
        """A subfolder of files that are made anew from the stored trials."""
        self.place.remove(prefix)


@contextmanager
def open_store(folder: str | Path, kind: Kind) -> Iterator[Store]:
    """Make or take over the folder, and hold its lock. Finished trials are kept however this ends."""
    store = look_into(folder, kind)
    with store.place.locked():
        marker = json.dumps({"forseti": kind, "format": FORMAT}).encode() + b"\n"
        if store.read_bytes(MARKER) != marker:
            store.write_bytes(MARKER, marker)
        try:
            yield store
        finally:
            store.flush()


def look_into(folder: str | Path, kind: Kind) -> Store:
    """For reading only: it makes nothing, and another run may be writing."""
    place = locate(folder)
    try:
        if not place.is_empty():
            _require_ours(place.read(MARKER), place.location, kind)
    except OSError as error:
        raise InputError(f"cannot write to {place.location}: {error.strerror or error}") from None
    return Store(place)


def _require_ours(content: bytes | None, folder: object, kind: Kind) -> None:
    try:
        marker = json.loads(content or "")
        found, version = marker["forseti"], int(marker["format"])
    except ValueError, KeyError, TypeError:
        raise InputError(f"{folder} holds other files and is not {_one(kind)}. {_ELSEWHERE}") from None
    if version > FORMAT:
        raise InputError(f"{folder} has format {version}, and this version knows up to {FORMAT}. Upgrade forseti-dist.")
    if found != kind:
        raise InputError(f"{folder} holds {_one(found)}, not {_one(kind)}. {_ELSEWHERE}")


def _one(kind: object) -> str:
    return "an audit" if kind == "audit" else f"a {kind}"


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NEGATIVE.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
