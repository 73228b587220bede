"""JSON and JSON Lines. An object within a record gives columns such as `person.sex`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from forseti_dist.base.errors import InputError, some_of
from forseti_dist.data.files.columnar import from_arrow
from forseti_dist.data.files.header import has_all
from forseti_dist.data.files.sheet import Sheet, require_within_limits
from forseti_dist.data.files.typed import from_frame, from_grid
from forseti_dist.data.recipe import Reading
from forseti_dist.data.text import MOST_BYTES, encoding_of, open_bytes, open_text

_HEAD = 100_000
_SHARE_OF_STRAY_KEY = 0.02
_IN_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1e\x1a]*")
_PROBLEMS = {  # by the character at which the parser stopped
    "": "the file ends too soon",
    "`": "remove the Markdown fence",
    "'": "text needs double quotes",
    **dict.fromkeys("#/", "it allows no comments"),
}


def read_json(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    sheet = _read(path, reading, wanted)
    rows = {name: values.count() for name, values in sheet.columns.items()}
    if stray := [name for name in rows if 0 < rows[name] < _SHARE_OF_STRAY_KEY * len(sheet.rows)]:
        sheet.notes.add(
            "reading", f"Few records have {some_of(stray)}. Each key is a column: check the spelling, or use `drop`."
        )
    return sheet


def _read(path: Path, reading: Reading, wanted: Sequence[str]) -> Sheet:
    encoding = reading.encoding or encoding_of(path, MOST_BYTES)
    with open_text(path, encoding) as text:
        head = text.read(_HEAD)
        if encoding == "utf-8" and _IN_LINES.match(head):
            with suppress(pa.ArrowInvalid):  # Arrow is quick, but takes no column with both numbers and text
                return from_arrow(_typed_lines(path), path, reading, wanted, "record")
        values = list(_values(head + text.read(), path))
    content = _table_in(values[0], path, wanted) if len(values) == 1 else values
    if isinstance(content, list) and content and all(isinstance(row, list) for row in content):
        return from_grid(_even(content, path), str(path), reading, wanted)
    frame = _from_records(content, path) if isinstance(content, list) else content
    return from_frame(frame.infer_objects(), str(path), reading, wanted, "record")


def _typed_lines(path: Path) -> pa.Table:
    import pyarrow.json

    with open_bytes(path) as file:
        table = pyarrow.json.read_json(file)
    table.validate(full=True)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _values(text: str, path: Path) -> Iterator[Any]:
    """One document, or one after another."""

    def with_distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs) and any(found[key] != value for key, value in pairs):
            raise json.JSONDecodeError("from here on, an object has two values for one key", text, position)
        return found

    decoder, position = json.JSONDecoder(object_pairs_hook=with_distinct_keys), 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and (position := gap.end()) < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            place = f"{path}, line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: not valid JSON: {_problem(error)}") from None
        yield value


def _problem(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].lstrip()
    if rest[:1] in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
        return "a comma stands before the closing bracket"
    return _PROBLEMS.get(rest[:1], error.msg.removesuffix(" at"))


def _table_in(document: Any, path: Path, wanted: Sequence[str]) -> list | pd.DataFrame:
    """A list of rows, or any other layout that pandas writes."""
    if not isinstance(document, dict) or not document:
        return document if isinstance(document, list) else []
    if isinstance(document.get("columns"), list) and _is_list_of(list, document.get("data")):
        return [document["columns"], *document["data"]]
    if len(lists := [key for key, value in document.items() if _is_list_of(dict, value)]) > 1:
        raise InputError(f"{path} has several lists of records, {some_of(lists)}. Save the table on its own.")
    if lists:
        # The schema that pandas writes tells its index from the columns.
        is_indexed = isinstance(schema := document.get("schema"), dict) and schema.get("primaryKey") == ["index"]
        return _from_records(document[lists[0]], path).drop(columns=["index"] * is_indexed)
    if _is_list_of(dict, inner := list(document.values())):
        is_by_row = has_all(list(inner[0]), wanted) if wanted else not all(map(str.isdecimal, inner[0]))
        if is_by_row or all(map(str.isdecimal, document)):
            return inner
    elif not _is_list_of(list, inner):
        raise InputError(f"{path} holds no table, which is a list of records or a mapping of columns")
    return pd.DataFrame(document)


def _is_list_of(kind: type, given: Any) -> bool:
    return isinstance(given, list) and bool(given) and all(isinstance(each, kind) for each in given)


def _even(rows: list[list], path: Path) -> list[list]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(f"{path}, row {number}: the row has {len(row)} cells, and the first {len(rows[0])}")
    return [["" if cell is None else cell for cell in row] for row in rows]


def _from_records(records: list, path: Path) -> pd.DataFrame:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}, record {number}: should be an object, with a value for each column")
    require_within_limits(path, len(records), len(set().union(*records)))
    frame = pd.DataFrame(records)
    is_nested = any(dict in set(map(type, values)) for _, values in frame.items() if values.dtype == object)
    return pd.json_normalize(records) if is_nested else frame
