"""Columns to a matrix of finite numbers, by rules that are learned on training rows only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import MISSING, Bytes, Column, Floats
from forseti_dist.errors import InputError

MOST_INDICATORS = 100
MOST_CELLS = 2**30
_MOST_DOUBLE_CELLS = 2**24
_COMPACT_ROWS = 2**15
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

    def codes(self, column: Column) -> Bytes:
        """Each row's indicator, counted from 1, or 0 for none."""
        lookup = [self.position_of.get(level, -1) + 1 for level in (*(column.levels or ()), None)]
        return np.array(lookup, np.uint8).take(column.values)

    def write(self, column: Column, out: NDArray) -> None:
        codes = self.codes(column)
        out[np.arange(len(out)), codes.astype(np.intp) - 1] = codes > 0


@dataclass(frozen=True)
class Compact:
    """Some rows of a matrix with a last column of ones, holding one code for each category's indicators."""

    numbers: NDArray  # [column, row]
    number_columns: list[int]
    codes: list[Bytes]
    spans: list[slice]  # the columns that each line of codes stands for
    width: int

    def times(self, weights: Floats) -> Floats:
        """X w"""
        product = weights[self.number_columns] @ self.numbers
        for codes, span in zip(self.codes, self.spans, strict=True):
            product += np.append(0, weights[span]).take(codes)
        return product

    def column_sums(self, row_weights: Floats) -> Floats:
        """Xᵀ r"""
        sums = np.empty(self.width)
        sums[self.number_columns] = self.numbers @ row_weights
        for codes, span in zip(self.codes, self.spans, strict=True):
            sums[span] = np.bincount(codes, row_weights, _states(span))[1:]
        return sums

    def add_gram(self, row_weights: Floats, gram: Floats) -> None:
        """Add Xᵀ diag(r) X to `gram`."""
        weighted, numbers = self.numbers * row_weights, self.number_columns
        gram[np.ix_(numbers, numbers)] += weighted @ self.numbers.T
        for index, span in enumerate(self.spans):
            codes, states = self.codes[index].astype(np.intp), _states(span)
            sums = np.array([np.bincount(codes, column, states)[1:] for column in weighted])
            gram[numbers, span] += sums
            gram[span, numbers] += sums.T
            gram[span, span] += np.diag(sums[-1])
            for other_codes, other in zip(self.codes[:index], self.spans, strict=False):
                pairs = codes * _states(other) + other_codes
                sums = np.bincount(pairs, row_weights, states * _states(other)).reshape(states, -1)[1:, 1:]
                gram[span, other] += sums
                gram[other, span] += sums.T


def _states(span: slice) -> int:
    return span.stop - span.start + 1


class Design:
    """How columns become a matrix. `names` and `sources` give each matrix column's name and origin."""

    def __init__(self, columns: Sequence[Column], standardise: bool = True) -> None:
        self._rules = [
            _Numbers.learn(column, standardise) if column.levels is None else _Indicators.learn(column)
            for column in columns
        ]
        self.names = [name for rule in self._rules for name in rule.names()]
        self.sources = [rule.name for rule in self._rules for _ in rule.names()]
        ends = accumulate((len(rule.names()) for rule in self._rules), initial=0)
        self._spans = [slice(start, end) for start, end in pairwise(ends)]
        self._is_large = row_count(columns) * len(self.names) > _MOST_DOUBLE_CELLS

    def matrix(self, columns: Sequence[Column], single: bool = False) -> NDArray:
        """In double precision, unless the training rows are many."""
        shape = row_count(columns), len(self.names)
        if shape[0] * shape[1] > MOST_CELLS:
            raise InputError(
                f"with an indicator per category the rows would fill {shape[0] * shape[1]:,} cells, and the limit "
                f"is {MOST_CELLS:,}. Drop text columns with many values, or give the classifier `encode: false`."
            )
        matrix = np.zeros(shape, np.float32 if single or self._is_large else np.float64)
        for rule, column, span in zip(self._rules, columns, self._spans, strict=True):
            rule.write(column, matrix[:, span])
        return matrix

    def blocks(self, columns: Sequence[Column]) -> Iterator[NDArray]:
        """The matrix, some rows at a time."""
        return map(self.matrix, _in_blocks(columns, max(1, _MOST_DOUBLE_CELLS // len(self.names))))

    def compact_blocks(self, columns: Sequence[Column]) -> Iterator[Compact]:
        return map(self._compact, _in_blocks(columns, _COMPACT_ROWS))

    def _compact(self, columns: Sequence[Column]) -> Compact:
        parts = list(zip(self._rules, columns, self._spans, strict=True))
        held = [at for rule, _, span in parts if isinstance(rule, _Numbers) for at in range(span.start, span.stop)]
        numbers = np.ones((len(held) + 1, row_count(columns)), np.float32 if self._is_large else np.float64)
        codes, spans = [], []
        for rule, column, span in parts:
            if isinstance(rule, _Numbers):
                rule.write(column, numbers[held.index(span.start) :].T)
            else:
                codes.append(rule.codes(column))
                spans.append(span)
        return Compact(numbers, [*held, len(self.names)], codes, spans, len(self.names) + 1)


def _in_blocks(columns: Sequence[Column], step: int) -> Iterator[Sequence[Column]]:
    rows = row_count(columns)
    for start in range(0, rows, step):
        block = np.arange(start, min(start + step, rows))
        yield columns if rows <= step else [column.take(block) for column in columns]


def row_count(columns: Sequence[Column]) -> int:
    return len(columns[0].values)
