"""Columns to a matrix of finite numbers, by rules that are learned on training rows only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from forseti_dist.data.table import MISSING, Column, Floats
from forseti_dist.errors import InputError

MOST_INDICATORS = 100
MOST_CELLS = 2**30
_MOST_DOUBLE_CELLS = 2**24
_LARGEST = 1e30  # leaves single precision room for sums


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
    def learn(cls, column: Column, standardise: bool) -> "_Numbers":
        values = column.values
        finite = values[np.isfinite(values)].astype(float, copy=False)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        mean, spread = low, 1.0
        if low < high:
            unit = max(-low, high)  # so that no square overflows
            finite /= unit
            mean, spread = float(finite.mean()) * unit, float(finite.std()) * unit or 1.0
        centre, scale = (mean, spread) if standardise else (0.0, 1.0)
        return cls(column.name, low, high, mean, centre, scale, bool(np.isnan(values).any()))

    def names(self) -> list[str]:
        return [self.name, f"{self.name} = {MISSING}"][: 1 + self.marks_gaps]

    def write(self, column: Column, out: NDArray) -> None:
        values = column.values.astype(float, copy=False)
        if self.marks_gaps:
            out[:, 1] = np.isnan(values)
        if not np.isfinite(values).all():
            values = np.nan_to_num(values, nan=self.mean, posinf=self.high, neginf=self.low)
        with np.errstate(over="ignore"):
            out[:, 0] = np.clip((values - self.centre) / self.scale, -_LARGEST, _LARGEST)


@dataclass(frozen=True)
class _Indicators:
    """One for each of the commonest categories, of which a gap (None) may be one. The rest are all zeros."""

    name: str
    position_of: dict[str | None, int]

    @classmethod
    def learn(cls, column: Column) -> "_Indicators":
        levels = (None, *(column.levels or ()))
        counts = np.bincount(column.values.astype(np.intp) + 1)
        seen = np.flatnonzero(counts)
        kept = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:MOST_INDICATORS]])
        return cls(column.name, {levels[level]: position for position, level in enumerate(kept.tolist())})

    def names(self) -> list[str]:
        return [f"{self.name} = {MISSING if level is None else level}" for level in self.position_of]

    def write(self, column: Column, out: NDArray) -> None:
        lookup = [self.position_of.get(level, -1) for level in (*(column.levels or ()), None)]
        positions = np.array(lookup).take(column.values)
        out[np.arange(len(out)), positions] = positions >= 0


class Design:
    """How columns become a matrix. `names` and `sources` give each matrix column's name and origin."""

    def __init__(self, columns: Sequence[Column], standardise: bool = True) -> None:
        self._rules = [
            _Numbers.learn(column, standardise) if column.levels is None else _Indicators.learn(column)
            for column in columns
        ]
        self.names = [name for rule in self._rules for name in rule.names()]
        self.sources = [rule.name for rule in self._rules for _ in rule.names()]
        self._starts = np.cumsum([0, *(len(rule.names()) for rule in self._rules)]).tolist()
        cells = row_count(columns) * len(self.names)
        if cells > MOST_CELLS:
            raise InputError(
                f"with an indicator per category the training rows would fill {cells:,} cells, and the limit is "
                f"{MOST_CELLS:,}. Drop text columns with many values, or use a network or a fair tree."
            )
        self._dtype = np.float64 if cells <= _MOST_DOUBLE_CELLS else np.float32

    def matrix(self, columns: Sequence[Column], dtype: DTypeLike | None = None) -> NDArray:
        """In double precision, unless the training rows are many."""
        matrix = np.zeros((row_count(columns), len(self.names)), dtype or self._dtype)
        for rule, column, start, end in zip(self._rules, columns, self._starts[:-1], self._starts[1:], strict=True):
            rule.write(column, matrix[:, start:end])
        return matrix

    def blocks(self, columns: Sequence[Column]) -> Iterator[Floats]:
        """The matrix, some rows at a time."""
        rows, step = row_count(columns), max(1, _MOST_DOUBLE_CELLS // len(self.names))
        if rows <= step:
            yield self.matrix(columns)
            return
        for start in range(0, rows, step):
            block = np.arange(start, min(start + step, rows))
            yield self.matrix([column.take(block) for column in columns])


def row_count(columns: Sequence[Column]) -> int:
    return len(columns[0].values)
