"""Users' text files, compressed or not."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from forseti_dist.base.errors import InputError
from forseti_dist.data.formats import is_compressed

MOST_BYTES = 5_000_000_000
_BLOCK = 1_000_000


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    _require_at_most(len(content), most_bytes, path)
    return content.decode(_encoding(content, path)).removeprefix("\ufeff")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    from pandas.io.common import get_handle

    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        yield io.BufferedReader(opened.handle)


def seekable(path: Path) -> Path | IO[bytes]:
    """For a library that jumps about in a file."""
    if not is_compressed(path):
        return path
    with open_bytes(path) as file:
        content = io.BytesIO()
        while block := file.read(_BLOCK):
            _require_at_most(content.tell() + content.write(block), MOST_BYTES, path)
    content.seek(0)
    return content


@contextmanager
def open_text(path: Path, encoding: str | None, most_bytes: int = 2**63) -> Iterator[IO[str]]:
    encoding = encoding or encoding_of(path, most_bytes)
    with open_bytes(path) as file:
        yield io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)


def encoding_of(path: Path, most_bytes: int) -> str:
    """Judged by the first block that is more than ASCII, since the file may not fit in memory twice."""
    size = 0
    with open_bytes(path) as file:
        while (block := file.read(_BLOCK) + file.readline(_BLOCK)) and block.isascii():
            _require_at_most(size := size + len(block), most_bytes, path)
    # A line's end can split a UTF-16 character.
    return _encoding(block + b"\0" * (len(block) % 2 and b"\0" in block), path)


def _encoding(content: bytes, path: Path) -> str:
    found = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9)
    if not found:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. For a table, name its `encoding`.")
    # Text that is valid UTF-8 is hardly ever anything else, however odd its characters look.
    return "utf-8" if any("utf_8" in match.could_be_from_charset for match in found) else found[0].encoding


def _require_at_most(size: int, most_bytes: int, path: Path) -> None:
    if size > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes:,} bytes")
