"""Columns that would flatter a model: those that name a row, give the label away, or hold a protected attribute."""

import math
import re
from collections.abc import Collection, Iterator

import numpy as np

from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Bytes, Column, Table
from forseti_dist.data.vocabulary import FIRST_PROTECTED, protected_columns

_ROWS_SAMPLED = 50_000
_FEWEST_ROWS = 20
_LEAKING_AUC = 0.95
_NAMED_AS_ID = re.compile(r"(^|[\W_])(?i:id|uuid|key|no|nr|number|index|ssn|zip|phone)($|[\W_])|[a-z](ID|Id)$")


def suspects(table: Table, dates: Collection[str] = ()) -> dict[str, str]:
    """By feature, why it should perhaps be left out."""
    if len(table.label) < _FEWEST_ROWS:
        return {}
    rows = np.sort(random_stream(0).permutation(len(table.label))[:_ROWS_SAMPLED])
    found = {}
    for whole in table.features:
        column = whole.take(rows)
        if column.name not in dates and _names_rows(column, len(rows) / len(table.label)):
            found[column.name] = "looks like an identifier"
        elif (auc := _auc_alone(column, table.label[rows])) >= _LEAKING_AUC:
            found[column.name] = f"may give the label away: alone it has an AUC of {auc:.2f}"
    return found


def protected_features(table: Table) -> Iterator[str]:
    protected = protected_columns((*table.features, *table.sensitive))
    for name in (column.name for column in table.features if protected.get(column.name) in FIRST_PROTECTED):
        yield (
            f"{name!r} seems to hold {protected[name]}, and every model reads it when it decides. If that is not "
            "meant, list it under `sensitive` or `drop`."
        )


def _names_rows(column: Column, sampled: float) -> bool:
    values = column.values
    values = values[np.isfinite(values) if column.levels is None else values >= 0]
    if len(values) < _FEWEST_ROWS or (values % 1).any():
        return False
    distinct = len(np.unique(values))
    if _NAMED_AS_ID.search(column.name) and distinct >= max(_FEWEST_ROWS, len(values) / 5):
        return True
    if column.levels is not None:
        return distinct >= 0.8 * len(values)
    return distinct == len(values) and np.ptp(values) * sampled < 3 * len(values)  # a running number


def _auc_alone(column: Column, label: Bytes) -> float:
    """Of the positive rate in a row's category or range of numbers, learned on the other rows."""
    if column.levels is not None:
        return _auc_of_rates(column.values.astype(np.intp) + 1, label)
    ordered = np.sort(column.values)  # missing numbers come last, and so get a range of their own
    edges = np.unique([*ordered[:: math.isqrt(len(label))], np.nan])
    ranges = edges.searchsorted(column.values, side="right") + edges.searchsorted(column.values)
    as_it_is = _auc(np.unique(column.values, return_inverse=True)[1], label)
    return max(_auc_of_rates(ranges, label), as_it_is, 1 - as_it_is)


def _auc_of_rates(codes: np.ndarray, label: Bytes) -> float:
    fold = random_stream(0).permutation(len(label)) % 5
    size = codes.max() + 1
    rows, positives = (np.bincount(fold * size + codes, w, 5 * size).reshape(5, -1) for w in (None, label))
    rates = (positives.sum(axis=0) - positives + label.mean()) / (rows.sum(axis=0) - rows + 1)
    return _auc(np.unique(rates[fold, codes], return_inverse=True)[1], label)


def _auc(rank: np.ndarray, label: Bytes) -> float:
    positives, negatives = np.bincount(rank, label), np.bincount(rank, 1 - label)
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else 0.5
