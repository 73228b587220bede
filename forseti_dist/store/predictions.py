"""Kept predictions: Parquet files that any reader takes as one table, and whose footers say which trials they hold.

The current job's test rows are in one folder. Whatever else was kept is in another, under the same file names:
validation rows, refits and earlier jobs' models.
"""

import json
import uuid
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.store.places import Place

if TYPE_CHECKING:
    import pyarrow as pa

CURRENT, OTHER = "predictions", "other-predictions"
NAMES, GROUP = ("dataset", "model", "setting"), "group"
_FIRST = ("dataset", "repetition", "model", "setting", "row", "label", "score", "decision")
PREDICTION_COLUMNS = frozenset((*_FIRST, "weight"))
_FOOTER = "forseti"
_FEWEST_ROWS_IN_GROUP, _MOST_ROWS_IN_GROUP = 2**16, 2**19
_BITS_DROPPED = 20  # of a score's 52, which leaves nine digits. Rounded down, none crosses one half.


class Layout(NamedTuple):
    names: Mapping[str, tuple[str, str, str]]  # by key, of the current job's
    columns: Mapping[str, str]  # the types of those besides the first


class Run(NamedTuple):
    """One key's predictions in one file, repetition after repetition."""

    key: str
    repetitions: Sequence[int]
    sizes: Sequence[int]
    table: "pa.Table"  # without the names and the repetition


class _Entry(NamedTuple):
    """A `Run` as a footer has it."""

    key: str
    names: list[str] | None
    repetitions: NDArray[np.int64]
    starts: NDArray[np.int64]  # and then the end


def as_kept(score: NDArray[np.float64]) -> NDArray[np.float64]:
    bits = np.ascontiguousarray(score, np.float64).view(np.uint64)
    return (bits >> _BITS_DROPPED << _BITS_DROPPED).view(np.float64)


def encode(runs: Sequence[Run], layout: Layout) -> dict[str, NDArray[np.uint8]]:
    """By folder. As arrays, Ray and pickle pass them on without copying."""
    by_folder = {
        CURRENT: [run for run in runs if run.key in layout.names],
        OTHER: [run for run in runs if run.key not in layout.names],
    }
    return {folder: _encoded(found, layout, folder == CURRENT) for folder, found in by_folder.items() if found}


def _encoded(runs: Sequence[Run], layout: Layout, is_current: bool) -> NDArray[np.uint8]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = [_whole(run, layout, is_current) for run in runs]
    table, sink = pa.concat_tables(tables, promote_options="permissive"), pa.BufferOutputStream()
    encodings = {"score": "BYTE_STREAM_SPLIT", "row": "DELTA_BINARY_PACKED"}
    encodings |= {
        name: "DELTA_BINARY_PACKED" for name, kind in layout.columns.items() if kind == "int64" and is_current
    }
    with pq.ParquetWriter(
        sink, table.schema, compression="zstd", column_encoding=encodings, store_schema=False,
        use_dictionary=[name for name in table.column_names if name not in encodings], write_page_checksum=True,
        write_statistics=[*NAMES, "repetition"],
    ) as writer:  # fmt: skip
        start = 0
        # A row group ends with a model's rows, so that a reader can pass over the others'.
        for end in np.cumsum([len(each) for each in tables]).tolist():
            if end - start >= _FEWEST_ROWS_IN_GROUP or end == len(table):
                writer.write_table(table.slice(start, end - start).combine_chunks(), _MOST_ROWS_IN_GROUP)
                start = end
        entries = [[run.key, layout.names.get(run.key), list(run.repetitions), list(run.sizes)] for run in runs]
        footer = {"columns": layout.columns, "entries": entries}
        writer.add_key_value_metadata({_FOOTER: json.dumps(footer, separators=(",", ":"))})
    return np.frombuffer(sink.getvalue(), np.uint8).copy()


def _whole(run: Run, layout: Layout, is_current: bool) -> "pa.Table":
    import pyarrow as pa

    zeros, text = np.zeros(len(run.table), np.int8), pa.dictionary(pa.int32(), pa.string())
    names = zip(NAMES, layout.names.get(run.key, ("",) * len(NAMES)), strict=True)
    columns: dict[str, Any] = {name: pa.DictionaryArray.from_arrays(zeros, [value]) for name, value in names}
    columns["repetition"] = np.repeat(np.array(run.repetitions, np.int32), run.sizes)
    columns |= {name: run.table[name] for name in run.table.column_names}
    for name, kind in layout.columns.items():
        wanted = text if kind == GROUP else pa.type_for_alias(kind)
        columns[name] = columns[name].cast(wanted) if name in columns else pa.nulls(len(zeros), wanted)
    order = [*_FIRST, *(layout.columns if is_current else (name for name in columns if name not in _FIRST))]
    return pa.table({name: columns[name] for name in order})


class KeptPredictions:
    def __init__(self, place: Place) -> None:
        self._place = place

    @cached_property
    def _footers(self) -> dict[str, tuple[dict[str, str], list[_Entry]]]:
        names = (name for folder in (CURRENT, OTHER) for name in self._place.names(folder))
        return {name: found for name in names if name.endswith(".parquet") and (found := self._footer(name))}

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[str, _Entry]]]:
        found = defaultdict(list)
        for name, (_, entries) in self._footers.items():
            for entry in entries:
                found[entry.key].append((name, entry))
        return dict(found)

    def repetitions(self) -> dict[str, NDArray]:
        return {key: np.concatenate([each.repetitions for _, each in found]) for key, found in self._by_key.items()}

    def add(self, files: Mapping[str, NDArray[np.uint8]]) -> None:
        self._write(f"{uuid.uuid4().hex}.parquet", files, OTHER, CURRENT)

    def read(self, key: str, repetitions: Iterable[int], columns: Collection[str] | None = None) -> Iterator[Run]:
        """Those of these repetitions that are kept, each once."""
        wanted = np.fromiter(repetitions, np.int64)
        for name, entry in self._by_key.get(key, ()):
            if (chosen := np.flatnonzero(np.isin(entry.repetitions, wanted))).size:
                wanted = np.setdiff1d(wanted, entry.repetitions)
                yield self._run(name, entry, chosen, columns)

    def arrange(self, layout: Layout) -> None:
        """After a job has changed: its models' predictions get their names, and all others go aside."""
        stale = {
            name.partition("/")[2]
            for name, (columns, entries) in self._footers.items()
            for entry in entries
            if tuple(entry.names or ()) != layout.names.get(entry.key, ())
            or (entry.names is None) != name.startswith(OTHER)
            or (entry.names and columns != layout.columns)
        }
        for file in sorted(stale):
            names = [name for folder in (CURRENT, OTHER) if (name := f"{folder}/{file}") in self._footers]
            entries = {entry.key: (name, entry) for name in names for entry in self._footers[name][1]}
            runs = [self._run(name, entry, np.arange(len(entry.repetitions))) for name, entry in entries.values()]
            # All of them aside first, so that an interruption loses none.
            self._write(file, encode(runs, Layout({}, {})), OTHER)
            self._write(file, encode(runs, layout), CURRENT, OTHER)
        for cached in ("_footers", "_by_key") if stale else ():
            vars(self).pop(cached, None)

    def _write(self, file: str, files: Mapping[str, NDArray[np.uint8]], *folders: str) -> None:
        for folder in folders:
            if folder in files:
                self._place.write(f"{folder}/{file}", lambda opened, at=folder: opened.write(files[at].data))  # type: ignore[misc]
            else:
                self._place.delete(f"{folder}/{file}")

    def _footer(self, name: str) -> tuple[dict[str, str], list[_Entry]] | None:
        import pyarrow.parquet as pq

        with self._place.open(name) as file:
            try:
                footer = json.loads((pq.read_metadata(file).metadata or {})[_FOOTER.encode()])
            except ValueError, KeyError:
                warnings.warn(f"{self._place.location / name} is damaged, or is not ours. Delete it.", stacklevel=2)
                return None
        return footer["columns"], [
            _Entry(key, names, np.array(repetitions), start + np.cumsum([0, *sizes]))
            for (key, names, repetitions, sizes), start in zip(
                footer["entries"], np.cumsum([0, *(sum(each[-1]) for each in footer["entries"])]), strict=False
            )
        ]

    def _run(self, name: str, entry: _Entry, chosen: NDArray, columns: Collection[str] | None = None) -> Run:
        import pyarrow as pa
        import pyarrow.parquet as pq

        starts, ends = entry.starts[chosen], entry.starts[chosen + 1]
        groups_of_people = [column for column, kind in self._footers[name][0].items() if kind == GROUP]
        with self._place.open(name) as file:
            part = pq.ParquetFile(file, page_checksum_verification=True, read_dictionary=groups_of_people)
            edges = np.cumsum([0, *(part.metadata.row_group(at).num_rows for at in range(part.num_row_groups))])
            first, last = edges.searchsorted([starts[0], ends[-1] - 1], side="right") - 1
            wanted = [each for each in part.schema_arrow.names if each not in (*NAMES, "repetition")]
            try:
                table = part.read_row_groups(range(first, last + 1), [n for n in wanted if n in (columns or wanted)])
            except OSError, ValueError:
                raise InputError(
                    f"{self._place.location / name} is damaged. Delete it, and run the job again."
                ) from None
        breaks = np.flatnonzero(starts[1:] != ends[:-1])
        stretches = zip(starts[np.r_[0, breaks + 1]], ends[np.r_[breaks, -1]], strict=True)
        table = pa.concat_tables(table.slice(start - edges[first], end - start) for start, end in stretches)
        return Run(entry.key, entry.repetitions[chosen].tolist(), (ends - starts).tolist(), table)
