"""Trials as Parquet parts, which never change once they are written."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.store.places import Place

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PARTS, DETAIL, HAS_METRICS = "parts", "detail", "has_metrics"


def encode(rows: list[dict[str, Any]]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    names = dict.fromkeys(name for shape in dict.fromkeys(map(tuple, rows)) for name in shape)
    table = pa.table({name: [row.get(name) for row in rows] for name in names})
    sink = pa.BufferOutputStream()
    pq.write_table(
        table, sink, compression="zstd", use_dictionary=False, write_statistics=False, write_page_checksum=True
    )
    return sink.getvalue().to_pybytes()


class _Contents(NamedTuple):
    keys: NDArray[np.int64]  # as numbered in `Parts`
    repetitions: NDArray[np.int64]
    details: NDArray[np.int8]
    has_metrics: NDArray[np.bool_]


class Parts:
    def __init__(self, place: Place, metrics: Mapping[str, Collection[str]]) -> None:
        """`metrics` are those that each key's trials give now. An earlier version may have stored fewer."""
        self._place, self._metrics = place, metrics
        self._numbers: dict[str, int] = {}
        self._contents: dict[str, _Contents | None] = {}

    def sound(self) -> dict[str, _Contents]:
        """The undamaged parts, by name."""
        names = [name for name in self._place.names(PARTS) if name.endswith(".parquet")]
        self._contents |= {name: self._check(name) for name in names if name not in self._contents}
        return {name: contents for name in names if (contents := self._contents[name])}

    def read(
        self, columns: list[str], repetitions: float, keys: Collection[str] | None, in_single: Collection[str] = ()
    ) -> "pd.DataFrame":
        import pandas as pd

        parts = self.sound()
        (key, repetition, detail, has_metrics), wanted = self._wanted(parts, repetitions, keys)
        found = {
            "key": pd.Categorical.from_codes(key[wanted], pd.Index(list(self._numbers), dtype=str)),
            "repetition": repetition[wanted],
            DETAIL: detail[wanted],
            HAS_METRICS: has_metrics[wanted],
        }
        # Filled part by part, since a long study's table is too large to hold twice.
        for rows, table in self._tables(parts, wanted, columns) if columns else ():
            for name in table.column_names:
                values = table[name].to_numpy()
                if name not in found:
                    kind = np.dtype(np.float32) if name in in_single else values.dtype
                    found[name] = np.full(len(found["key"]), 0 if kind.kind in "biu" else np.nan, kind)
                elif found[name].dtype.kind in "biu":  # a later part may have fractions, or gaps
                    found[name] = found[name].astype(np.result_type(found[name], values), copy=False)
                found[name][rows] = values
        return pd.DataFrame(found, copy=False)

    def without_detail(
        self, columns: list[str], repetitions: float, keys: Collection[str] | None
    ) -> Iterator[tuple[slice, "pa.Table"]]:
        """The trials that 0.2.0 stored, part by part, with their places among those that `read` gives."""
        parts = self.sound()
        return self._tables(parts, self._wanted(parts, repetitions, keys)[1], columns, most_detail=0)

    def _wanted(
        self, parts: dict[str, _Contents], repetitions: float, keys: Collection[str] | None
    ) -> tuple[_Contents, NDArray[np.bool_]]:
        """Of a trial that is stored twice, the one with every metric, and then the one with more detail."""
        import pandas as pd

        empty = _Contents(*(np.empty(0, kind) for kind in (np.int64, np.int64, np.int8, bool)))
        everything = _Contents(*map(np.concatenate, zip(empty, *parts.values(), strict=True)))
        key, repetition, detail, has_metrics = everything
        wanted, order = repetition < repetitions, np.lexsort((-detail, ~has_metrics))
        wanted[order] &= ~pd.Index((repetition * len(self._numbers) + key)[order]).duplicated()
        if keys is not None:
            wanted &= np.array([name in keys for name in self._numbers], bool)[key]
        return everything, wanted

    def _tables(
        self, parts: dict[str, _Contents], wanted: NDArray[np.bool_], columns: list[str], most_detail: float = np.inf
    ) -> Iterator[tuple[slice, "pa.Table"]]:
        start = filled = 0
        for name, contents in parts.items():
            chosen = np.flatnonzero(wanted[start : (start := start + len(contents.keys))])
            rows = slice(filled, filled := filled + chosen.size)
            if chosen.size and contents.details.max() <= most_detail:
                table = _decode(self._place.read(name), columns)
                yield rows, table.take(chosen) if chosen.size < len(table) else table

    def _check(self, name: str) -> _Contents | None:
        content = self._place.read(name)  # a failure to fetch it is no damage, and is not caught
        try:
            # All of it, so that damage to any column shows before the trials count as stored.
            whole = _decode(content)
            keys, repetitions = whole["key"].combine_chunks().dictionary_encode(), whole["repetition"].to_numpy()
        except OSError, ValueError, KeyError:
            warnings.warn(f"{self._place.location / name} is damaged, so its trials count as not yet run", stacklevel=2)
            return None
        names, codes, columns = keys.dictionary.to_pylist(), keys.indices.to_numpy(), set(whole.column_names)
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in names], np.int64)
        # By column and not by value: a metric that is undefined would be so again.
        has_metrics = np.array([columns.issuperset(self._metrics.get(key, ())) for key in names], bool)
        details = whole[DETAIL].to_numpy() if DETAIL in columns else np.zeros(len(whole))
        return _Contents(numbers[codes], repetitions.copy(), np.nan_to_num(details).astype(np.int8), has_metrics[codes])


def _decode(content: bytes | None, columns: list[str] | None = None) -> "pa.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    part = pq.ParquetFile(pa.BufferReader(content or b""), page_checksum_verification=True)
    return part.read(columns, use_threads=False)  # it passes over the columns that it lacks
