"""Models whose log-odds are a sum of one term per column, so that varying a column costs only its own term."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from forseti_dist.base.odds import sigmoid
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.explain.core.tables import Score, Varied, columns_of, laid_out_as, unsure

Term = Callable[[Column], Floats]  # NaN for a value that only the model itself can judge

_LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Additive:
    intercept: float
    terms: Mapping[str, Term]  # by column

    def log_odds(self, columns: Iterable[Column], rows: int) -> Floats:
        return self._added(np.full(rows, self.intercept), columns)

    def __call__(self, table: Table) -> Varied:
        # The rest is summed without the column, since taking its term out again would leave a trace that
        # breaks ties. Sums of whole blocks of columns keep that cheap in a wide table.
        columns, rows = columns_of(table), len(columns_of(table)[0].values)
        size = math.isqrt(len(columns))
        blocks = [columns[first : first + size] for first in range(0, len(columns), size)]

        @cache
        def sum_of(block: int) -> Floats:
            return self._added(np.zeros(rows), blocks[block])

        def varied(position: int, values: Column, chosen: Integers) -> Floats:
            own = position // size
            rest = self.log_odds((column for column in blocks[own] if column is not columns[position]), rows)
            for block in range(len(blocks)):
                if block != own:
                    rest += sum_of(block)
            term = self._added(np.zeros(len(values.values)), [values])
            with np.errstate(over="ignore"):
                odds = _odds_against(term).take(chosen) * _odds_against(rest)
            odds += 1
            return np.reciprocal(odds, out=odds)

        return varied

    def _added(self, total: Floats, columns: Iterable[Column]) -> Floats:
        for column in columns:
            if column.name in self.terms:
                total += self.terms[column.name](column)
        return total


@dataclass(frozen=True)
class AdditiveScore:
    """A `Score` that calls the model only where the sum cannot stand in for it."""

    additive: Additive
    model: Score

    def __call__(self, table: Table) -> Floats:
        columns = columns_of(table)
        scores = sigmoid(self.additive.log_odds(columns, len(columns[0].values)))
        if len(rows := unsure(scores)):
            scores[rows] = self.model(laid_out_as(table, [column.take(rows) for column in columns]))
        return scores


def _odds_against(log_odds: Floats) -> Floats:
    """In place."""
    if not -_LARGEST_EXPONENT < log_odds.min() <= log_odds.max() < _LARGEST_EXPONENT:
        log_odds[np.abs(log_odds) > _LARGEST_EXPONENT] = np.nan
    return np.exp(np.negative(log_odds, out=log_odds), out=log_odds)
