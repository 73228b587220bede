"""Columns to one byte per value, by rules that are learned on training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.table import MISSING, Bytes, Column, Floats, Integers, Table, by_column

UNKNOWN = 255
MOST_BINS = 254  # leaves a byte's last two values for "missing" and UNKNOWN
RARE = "(rare)"
_FEWEST_ROWS_TO_COUNT, _MOST_EDGES_TO_COUNT = 2000, 40


@dataclass(frozen=True)
class NumberBins:
    edges: Floats
    missing: int = UNKNOWN

    @property
    def size(self) -> int:
        return len(self.edges) + 1 + (self.missing != UNKNOWN)

    def names(self) -> list[str]:
        bounds = [-np.inf, *self.edges.tolist(), np.inf]
        for digits in range(6, 18):
            texts = [f"{bound:.{digits}g}" for bound in bounds]
            if len(set(texts)) == len(texts):
                break
        return [*(f"[{low}, {high})" for low, high in pairwise(texts)), MISSING][: self.size]

    def encode(self, column: Column) -> Bytes:
        values = column.values
        if len(values) < _FEWEST_ROWS_TO_COUNT or len(self.edges) > _MOST_EDGES_TO_COUNT:
            codes = self.edges.searchsorted(values, side="right").astype(np.uint8)
        else:  # no branches, so several times faster than the search
            codes = np.zeros(len(values), np.uint8)
            for edge in self.edges:
                codes += (values >= edge).view(np.uint8)
        codes[np.isnan(values)] = self.missing
        return codes


@dataclass(frozen=True)
class CategoryBins:
    code_of: dict[str, int]
    bins: int
    missing: int = UNKNOWN

    @property
    def size(self) -> int:
        return self.bins + (self.missing != UNKNOWN)

    def names(self) -> list[str]:
        names: dict[int, str] = {}
        for level, code in self.code_of.items():
            names[code] = RARE if code in names else level
        return [names.get(code, MISSING) for code in range(self.size)]

    def encode(self, column: Column) -> Bytes:
        lookup = [*(self.code_of.get(level, UNKNOWN) for level in column.levels or ()), self.missing]
        return np.array(lookup, np.uint8).take(column.values)


Bins = NumberBins | CategoryBins


def encode(bins: Sequence[Bins], columns: Sequence[Column], threads: int = 1) -> Bytes:
    """One row of codes per column."""
    assert len(bins) == len(columns)
    return np.array(by_column(threads, lambda column, rule: rule.encode(column), columns, bins))


def network_bins(table: Table, most: int, equal_width: bool, threads: int = 1) -> list[Bins]:
    """Bins for the features, then the sensitive attributes. A gap seen in training gets a state."""
    for attribute in table.sensitive:
        groups = np.count_nonzero(np.bincount(attribute.values))
        if groups > MOST_BINS:
            raise InputError(
                f"the sensitive attribute {attribute.name!r} has {groups:,} different values, and a network "
                f"takes at most {MOST_BINS}. Merge them into groups first."
            )

    def bins_of(column: Column) -> Bins:
        if column.levels is None:
            rule: Bins = _number_bins(column.values, table.weight, most, equal_width)
            has_gaps = np.isnan(column.values).any()
        else:
            rule = _category_bins(column, table.weight)
            has_gaps = (column.values < 0).any()
        return replace(rule, missing=rule.size) if has_gaps else rule

    return by_column(threads, bins_of, (*table.features, *table.sensitive))


def tree_bins(table: Table, most: int, threads: int = 1) -> list[Bins]:
    """Bins for the features, with categories in the order of their positive rates."""

    def bins_of(column: Column) -> Bins:
        if column.levels is None:
            return _number_bins(column.values, table.weight, most, equal_width=False)
        return _by_positive_rate(_category_bins(column, table.weight), column, table)

    return by_column(threads, bins_of, table.features)


def _number_bins(values: Floats, weight: Floats | None, most: int, equal_width: bool) -> NumberBins:
    finite = values[is_finite := np.isfinite(values)]
    if len(finite) == 0 or (low := finite.min()) == (high := finite.max()):
        return NumberBins(np.empty(0))
    if equal_width:
        # Halved, so that the range cannot overflow.
        return NumberBins(np.unique(2 * np.linspace(low / 2, high / 2, most + 1)[1:-1]))
    if weight is None:
        distinct, counts = np.unique(finite, return_counts=True)
    else:
        distinct, position = np.unique(finite, return_inverse=True)
        counts = np.bincount(position, weight[is_finite])  # type: ignore[assignment]
    below = np.arange(len(distinct) - 1) if len(distinct) <= most else _equal_shares(counts, most)
    middle = distinct[below] / 2 + distinct[below + 1] / 2
    # Between two neighbouring floats the middle can round down to the lower one.
    return NumberBins(np.where(middle > distinct[below], middle, distinct[below + 1]))


def _equal_shares(counts: Integers | Floats, bins: int) -> Integers:
    """The distinct values after which to cut, for bins of about equal counts.

    A value that fills a bin alone counts for just one bin. Plain quantiles would spend most cuts on
    it: 92% of Adult's capital gains are zero.
    """
    share, heavy = counts.sum() / bins, 0
    while (now_heavy := int((counts > share).sum())) > heavy:
        heavy = now_heavy
        share = counts[counts <= share].sum() / (bins - heavy)
    capped = np.minimum(counts, share)
    bin_of_value = np.minimum((np.cumsum(capped) - capped / 2) // share, bins - 1)
    return np.flatnonzero(np.diff(bin_of_value))


def _category_bins(column: Column, weight: Floats | None) -> CategoryBins:
    """A bin for each category that occurs. If they are too many, the rarest share the last."""
    levels = column.levels or ()
    counts = np.bincount(column.values + 1, weight, minlength=len(levels) + 1)[1:]
    seen = np.flatnonzero(counts)
    if len(seen) > MOST_BINS:
        seen = seen[np.argsort(-counts[seen], kind="stable")]
    code_of = {levels[level]: min(code, MOST_BINS - 1) for code, level in enumerate(seen.tolist())}
    return CategoryBins(code_of, min(len(seen), MOST_BINS))


def _by_positive_rate(rule: CategoryBins, column: Column, table: Table) -> CategoryBins:
    pairs = rule.encode(column).astype(np.intp) * 2 + table.label
    counts = np.bincount(pairs, table.weight, minlength=2 * (UNKNOWN + 1)).reshape(-1, 2)[: rule.bins]
    rank = np.argsort(np.argsort(counts[:, 1] / counts.sum(axis=1), kind="stable")).tolist()
    return replace(rule, code_of={level: rank[code] for level, code in rule.code_of.items()})
