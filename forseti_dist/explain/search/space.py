"""Where counterfactuals may lie: what the background rows and the constraints let each column become."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import dotted
from forseti_dist.data.table import Column, Floats, Integers, Table
from forseti_dist.explain.core.settings import SearchSettings
from forseti_dist.explain.core.tables import as_matrix, columns_of
from forseti_dist.explain.search.operators import CONSTRAINT, permitted

_MOST_DECIMALS = 6
_TRIED_ALONE = 128  # values of a column
_NUMBERS_COMBINED = 12
_NUMBERS_IN_ALL = 2048  # in a wide table, each column gets fewer


class Storage(NamedTuple):
    """What a column's type in the caller's table says beyond its values."""

    whole: bool = False
    single: bool = False  # float32
    least: float = -np.inf
    most: float = np.inf
    ordered: bool = False  # its levels are in rising order
    fewest: int = 1  # rows that must share a category for it to be tried


class Moves(NamedTuple):
    """Changes of one column each."""

    columns: Integers
    values: Floats

    @classmethod
    def of(cls, by_column: list[Floats]) -> Moves:
        return cls(np.repeat(np.arange(len(by_column)), list(map(len, by_column))), np.concatenate(by_column))


class Space:
    def __init__(self, background: Table, settings: SearchSettings, storage: Mapping[str, Storage]) -> None:
        columns = columns_of(background)
        stored = [storage.get(column.name, Storage()) for column in columns]
        for place, message in settings.problems(columns, [name for name, kept in storage.items() if kept.ordered]):
            raise InputError(f"{dotted(place)}: {message}")
        self.background = as_matrix(background)
        if not self.background.size:
            raise InputError("reference has no rows")
        domains = [
            _numbers(values, settings.bounds.get(column.name, (None, None)), kept, len(columns))
            if column.levels is None
            else _categories(column, values, settings.allowed.get(column.name), kept.fewest)
            for column, values, kept in zip(columns, self.background, stored, strict=True)
        ]
        self.pool = np.concatenate([domain.pool for domain in domains])
        self.weights = np.array([domain.weight for domain in domains])  # 0 where no background row has a value
        self._constraints = _constraints(domains, stored, [column.levels is not None for column in columns])
        self._hard_low, self._hard_high = np.array([domain.hard for domain in domains]).T
        names = [column.name for column in columns]
        self._restricted = [index for index, name in enumerate(names) if name in settings.allowed]
        self._fixed = np.isin(names, settings.fixed) | (self._constraints["count"] == 0)
        self._up, self._down = (np.array([settings.directions.get(name) == way for name in names]) for way in _WAYS)
        self.single_moves = Moves.of([domain.alone for domain in domains])
        self.combined_moves = Moves.of([domain.combined for domain in domains])

    def constraints_of(self, row: Floats) -> tuple[np.ndarray, Integers] | None:
        """A row's limits and the columns that can move; None if its constraints contradict each other."""
        constraints = self._constraints.copy()
        known = np.where(constraints["is_category"], row >= 0, np.isfinite(row))
        # A row beyond the range of the background data may stay there, or come any part of the way back.
        own = np.where(known, row, np.nan)
        low = np.maximum(np.fmin(constraints["low"], own), self._hard_low)
        high = np.minimum(np.fmax(constraints["high"], own), self._hard_high)
        low, high = np.where(self._up, np.fmax(low, own), low), np.where(self._down, np.fmin(high, own), high)
        held = self._fixed | (~known & (self._up | self._down))
        constraints["low"], constraints["high"] = np.where(held, np.inf, low), np.where(held, -np.inf, high)
        constraints["own"], constraints["home"] = row, self._home(row, constraints, known)
        if (known & np.isnan(constraints["home"])).any():
            return None
        return constraints, np.flatnonzero(constraints["low"] <= constraints["high"])

    def _home(self, row: Floats, constraints: np.ndarray, known: np.ndarray) -> Floats:
        """The row, with values that the constraints shut out moved inside them; NaN where none is."""
        constraints["home"] = np.nan
        outside = (row < self._hard_low) | (row > self._hard_high)
        inside = permitted(np.clip(row, self._hard_low, self._hard_high)[None], constraints, self.pool)[0]
        home = np.where(outside, inside, row)
        for column in self._restricted:
            constraint = constraints[column]
            choices = self.pool[constraint["first"] : constraint["first"] + constraint["count"]]
            if known[column] and row[column] not in choices:
                home[column] = next(
                    iter(choices[(constraint["low"] <= choices) & (choices <= constraint["high"])]), np.nan
                )
        return home


_WAYS = ("up", "down")


class _Domain(NamedTuple):
    pool: Floats  # sorted values to draw from
    alone: Floats  # those that are tried as the only change
    combined: Floats  # those that are tried with other changes
    weight: float
    steps: float = 0.0
    hard: tuple[float, float] = (-np.inf, np.inf)


def _constraints(domains: list[_Domain], stored: list[Storage], is_category: list[bool]) -> np.ndarray:
    constraints = np.zeros(len(domains), CONSTRAINT)
    constraints["count"] = [len(domain.pool) for domain in domains]
    constraints["first"] = np.cumsum(constraints["count"]) - constraints["count"]
    constraints["low"] = [domain.pool.min(initial=np.inf) for domain in domains]
    constraints["high"] = [domain.pool.max(initial=-np.inf) for domain in domains]
    constraints["weight"] = [domain.weight or 1.0 for domain in domains]
    constraints["steps"] = [domain.steps for domain in domains]
    constraints["is_category"], constraints["is_single"] = is_category, [kept.single for kept in stored]
    return constraints


def _categories(column: Column, values: Floats, allowed: tuple[str, ...] | None, fewest: int) -> _Domain:
    levels = column.levels or ()
    counts = np.bincount(values.astype(np.intp) + 1, minlength=len(levels) + 1)[1:]
    pool = np.flatnonzero(counts >= fewest if allowed is None else [level in allowed for level in levels])
    commonest = pool[np.argsort(-counts[pool], kind="stable")[:_TRIED_ALONE]].astype(float)
    return _Domain(pool.astype(float), commonest, commonest, float(counts.any()))


def _numbers(values: Floats, bounds: tuple[float | None, float | None], stored: Storage, columns: int) -> _Domain:
    seen = np.unique(values)
    seen = seen[np.isfinite(seen)]
    given = [float(np.float32(bound)) if stored.single else bound for bound in bounds if bound is not None]
    low = stored.least if bounds[0] is None else max(stored.least, given[0])
    high = stored.most if bounds[1] is None else min(stored.most, given[-1])
    pool = np.union1d(seen, np.clip(given, stored.least, stored.most)) if given else seen
    pool = pool[(low <= pool) & (pool <= high)]
    weight = 0.0 if len(seen) == 0 else 1.0 if len(seen) == 1 else 0.5 / (seen[-1] / 2 - seen[0] / 2)
    share = max(2, _NUMBERS_IN_ALL // columns)
    alone, combined = _spread(pool, min(share, _TRIED_ALONE)), _spread(pool, min(share, _NUMBERS_COMBINED))
    return _Domain(pool, np.union1d(alone, combined), combined, weight, _steps(seen, stored), (low, high))


def _spread(pool: Floats, count: int) -> Floats:
    """Evenly by rank, with both ends, and some evenly by value for the gaps."""
    if len(pool) < 2:
        return pool
    by_rank = pool[np.linspace(0, len(pool) - 1, count).round().astype(int)]
    return np.union1d(by_rank, 2 * np.linspace(pool[0] / 2, pool[-1] / 2, count // 3 + 1))


def _steps(seen: Floats, stored: Storage) -> float:
    """New values get as many decimals as those in the background data have."""
    if stored.whole:
        return 1.0
    precision = np.float32 if stored.single else np.float64
    modest = seen[np.abs(seen) < 2**53]

    def are_kept(values: Floats, steps: float) -> bool:
        return bool(((np.rint(values * steps) / steps).astype(precision) == values.astype(precision)).all())

    few = modest[:: 1 + len(modest) // 64]  # which rule out most
    every = (10.0**decimals for decimals in range(_MOST_DECIMALS + 1) if len(seen))
    return next((steps for steps in every if are_kept(few, steps) and are_kept(modest, steps)), 0.0)
