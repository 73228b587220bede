"""Weights that need no shuffling: naive Bayes's own, and the columns' correlations with the label."""

from collections.abc import Sequence

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.table import Floats, Table
from forseti_dist.explain.core.tables import columns_of
from forseti_dist.models.learner import Fitted
from forseti_dist.models.networks.learner import FittedNetwork


def likelihoods(fitted: Fitted) -> list[Floats]:
    """For each column that a naive Bayes model reads, in its table's order: P(value | class) as [class, value]."""
    if not isinstance(fitted, FittedNetwork) or len(fitted.network.graph.families) != len(fitted.bins):
        raise InputError("KL weights need a naive Bayes model")
    tables = [fitted.network.table(node) for node in range(len(fitted.bins))]
    if any(table.ndim > 2 or not np.allclose(table.sum(axis=-1), 1) for table in tables):
        raise InputError("KL weights need a plain naive Bayes model, with one distribution per column and class")
    return tables


def kl_weights(tables: Sequence[Floats]) -> Floats:
    """KL(P(value | unfavourable) || P(value | favourable)) of each of the `likelihoods`, in nats."""
    return np.array([(p[p > 0] * np.log(p[p > 0] / q[p > 0])).sum() for p, q in tables])


def correlations(table: Table, fewest: int = 1) -> list[tuple[str, str | None, float]]:
    """Pearson's r with the label: (column, None, r) for numbers, and (column, category, r) for each dummy.

    It is NaN for a constant. Missing numbers are left out; missing categories have a dummy, and those of
    fewer than `fewest` rows have none.
    """
    label, found = table.label.astype(float), list[tuple[str, str | None, float]]()
    weight = table.weight
    total, favourable = (len(label), label) if weight is None else (weight.sum(), label * weight)
    with np.errstate(invalid="ignore", divide="ignore"):
        for column in columns_of(table):
            if column.levels is None:
                found.append((column.name, None, _pearson(column.values, label, weight)))
                continue
            groups = column.as_groups()
            values, rate = groups.values, weighted_mean(label, weight)
            rows, share = np.bincount(values), np.bincount(values, weight) / total
            covariance = np.bincount(values, favourable) / total - share * rate
            spread = np.sqrt(share * (1 - share) * rate * (1 - rate))
            each = np.where(spread > 0, covariance / spread, np.nan).tolist()
            shown = np.flatnonzero(rows >= fewest)
            found += [(column.name, (groups.levels or ())[level], each[level]) for level in shown]
    return found


def _pearson(values: Floats, label: Floats, weight: Floats | None) -> float:
    known = np.isfinite(values)
    values, label = values[known], label[known]
    if len(values) == 0 or np.ptp(values) == 0:
        return np.nan
    if weight is None:
        return float(np.corrcoef(values, label)[0, 1])
    covariance = np.cov(values, label, aweights=weight[known])
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal()).prod())
