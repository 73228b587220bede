"""A study's files as text. The Jobs API has no download, so they travel in the log of a small job."""

import base64
import io
import re
from collections.abc import Collection
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile

from forseti_dist.base.errors import ClusterError, InputError
from forseti_dist.store import MARKER, look_into

_MOST_BYTES_AT_ONCE = 64 * 2**20
_REMADE = "results.parquet"  # as large as all the parts, from which it is made again
_BEGIN, _END = "-----BEGIN STUDY FILES-----", "-----END STUDY FILES-----"
_MORE = b"more"


def send(store: str, have: Collection[str], most_bytes: int = _MOST_BYTES_AT_ONCE) -> None:
    try:
        place = look_into(store, "study").place
        if place.is_empty():
            raise InputError(f"the cluster has no study in {store}")
    except InputError as error:
        raise SystemExit(str(error)) from None
    skipped, packed = {*have, MARKER, _REMADE}, io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name in (name for name in place.names() if name not in skipped):
            if packed.tell() >= most_bytes:
                archive.comment = _MORE
                break
            if (content := place.read(name)) is not None:
                archive.writestr(name, content)
    print(_BEGIN, base64.encodebytes(packed.getvalue()).decode(), _END, sep="\n")


def receive(log: str) -> tuple[dict[str, bytes], bool]:
    """The files by name, and whether there are more."""
    try:
        with ZipFile(io.BytesIO(base64.b64decode(log[log.index(_BEGIN) + len(_BEGIN) : log.index(_END)]))) as archive:
            return {_inside(name): archive.read(name) for name in archive.namelist()}, archive.comment == _MORE
    except ValueError, BadZipFile:
        raise ClusterError("the study's files arrived damaged. Fetch again.") from None


def _inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or re.search(r"[\\:]", name) or any(part.startswith(".") for part in path.parts):
        raise ClusterError(f"the cluster sent a file that is no part of a study: {name!r}")
    return name
