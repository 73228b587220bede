"""Columns to a matrix of finite numbers, by rules that are learned on training rows only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.table import MISSING, Column, Floats

if TYPE_CHECKING:
    from forseti_dist.data.compact import Compact

MOST_INDICATORS = 100
MOST_CELLS = 2**30
_MOST_DOUBLE_CELLS = 2**24
_COMPACT_ROWS, _COMPACT_CELLS = 2**15, 2**22


@dataclass(frozen=True)
class _Numbers:
    """A gap becomes the mean, and an infinity the nearest finite training value."""

    name: str
    low: float
    high: float
    mean: float
    centre: float
    scale: float
    marks_gaps: bool

    @classmethod
    def learn(cls, column: Column, standardised: bool, weight: Floats | None) -> "_Numbers":
        finite = values = column.values.astype(float, copy=False)
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        if has_odd := not np.isfinite([low, high]).all():
            finite = values[is_finite := np.isfinite(values)]
            weight = None if weight is None else weight[is_finite]
            low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
        mean, spread = low, 1.0
        if low < high:
            scaled = finite / (unit := max(-low, high))  # so that no square overflows
            scaled -= (middle := weighted_mean(scaled, weight))
            variance = weighted_mean(np.square(scaled, out=scaled), weight)
            mean, spread = middle * unit, np.sqrt(variance) * unit or 1.0
        centre, scale = (mean, spread) if standardised else (0.0, 1.0)
        return cls(column.name, low, high, mean, centre, scale, has_odd and bool(np.isnan(values).any()))

    def names(self) -> list[str]:
        return [self.name, f"{self.name} = {MISSING}"][: 1 + self.marks_gaps]

    def write(self, column: Column, out: NDArray) -> None:
        out[:] = self.lines(column, np.empty(out.shape[::-1])).T

    def lines(self, column: Column, out: Floats) -> Floats:
        """Into `out[name, row]`."""
        from forseti_dist.data.compact import standardise

        values = np.ascontiguousarray(column.values, float)
        if self.marks_gaps:
            out[1] = np.isnan(values)
        standardise(values, self.low, self.high, self.mean, self.centre, self.scale, out[0])
        return out


@dataclass(frozen=True)
class _Indicators:
    """One for each of the commonest categories, of which a gap (None) may be one. The rest are all zeros."""

    name: str
    position_of: dict[str | None, int]

    @classmethod
    def learn(cls, column: Column, weight: Floats | None) -> "_Indicators":
        levels = (None, *(column.levels or ()))
        counts = np.bincount(column.values.astype(np.intp) + 1, weight)
        seen = np.flatnonzero(counts)
        kept = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:MOST_INDICATORS]])
        return cls(column.name, {levels[level]: position for position, level in enumerate(kept.tolist())})

    def names(self) -> list[str]:
        return [f"{self.name} = {MISSING if level is None else level}" for level in self.position_of]

    def positions(self, column: Column, first: int, none: int) -> NDArray[np.int32]:
        """Each row's indicator, counted from `first`, or else `none`."""
        lookup = [first + self.position_of.get(level, none - first) for level in (*(column.levels or ()), None)]
        return np.array(lookup, np.int32).take(column.values)

    def write(self, column: Column, out: NDArray) -> None:
        positions = self.positions(column, 0, -1)
        out[np.arange(len(out)), positions] = positions >= 0


class Design:
    """How columns become a matrix. `names` are the matrix's columns."""

    def __init__(self, columns: Sequence[Column], standardise: bool = True, weight: Floats | None = None) -> None:
        self._rules = [
            _Numbers.learn(column, standardise, weight) if column.levels is None else _Indicators.learn(column, weight)
            for column in columns
        ]
        self.names = [name for rule in self._rules for name in rule.names()]
        ends = accumulate((len(rule.names()) for rule in self._rules), initial=0)
        self._spans = [slice(start, end) for start, end in pairwise(ends)]
        are_numbers = [isinstance(rule, _Numbers) for rule in self._rules for _ in rule.names()]
        self._held = np.flatnonzero([*are_numbers, True])
        self._text_columns = sum(column.levels is not None for column in columns)
        self._is_large = row_count(columns) * len(self.names) > _MOST_DOUBLE_CELLS

    def matrix(self, columns: Sequence[Column], dtype: type | None = None) -> NDArray:
        """By default in double precision, unless the training rows are many."""
        shape = row_count(columns), len(self.names)
        if shape[0] * shape[1] > MOST_CELLS:
            raise InputError(
                f"with an indicator per category the rows would fill {shape[0] * shape[1]:,} cells, and the limit "
                f"is {MOST_CELLS:,}. Drop text columns with many values, or give an outside classifier `encode: false`."
            )
        matrix: NDArray = np.zeros(shape, dtype or (np.float32 if self._is_large else np.float64))
        for rule, column, span in zip(self._rules, columns, self._spans, strict=True):
            rule.write(column, matrix[:, span])
        return matrix

    def compact_blocks(self, columns: Sequence[Column]) -> Iterator["Compact"]:
        return map(self._compact, _in_blocks(columns, min(_COMPACT_ROWS, max(1000, _COMPACT_CELLS // len(columns)))))

    def _compact(self, columns: Sequence[Column]) -> "Compact":
        from forseti_dist.data.compact import Compact

        rows, width = row_count(columns), len(self.names) + 1
        numbers = np.empty((len(self._held), rows))
        numbers[-1] = 1
        cells, number, text = np.empty((self._text_columns, rows), np.uint32), 0, 0
        for rule, column, span in zip(self._rules, columns, self._spans, strict=True):
            if isinstance(rule, _Numbers):
                rule.lines(column, numbers[number:])
                number += span.stop - span.start
            else:
                cells[text] = rule.positions(column, span.start, width)
                text += 1
        return Compact(numbers, self._held, cells, width)


def _in_blocks(columns: Sequence[Column], step: int) -> Iterator[Sequence[Column]]:
    rows = row_count(columns)
    for start in range(0, rows, step):
        yield columns if rows <= step else [column.part(slice(start, start + step)) for column in columns]


def row_count(columns: Sequence[Column]) -> int:
    return columns[0].rows
