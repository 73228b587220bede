"""How far metrics agree with each other, over all of a dataset's results."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import rate
from forseti_dist.metrics.measure import midranks

COLUMNS = ["dataset", "metric", "other", "pearson", "spearman", "results"]
_MOST_RESULTS, _FEWEST_RESULTS = 10_000, 3


def correlate(array: ResultsArray) -> pd.DataFrame:
    """Dummy models are left out: the labels' or a constant's extremes would swamp the rest."""
    arms = [index for index, arm in enumerate(array.arms) if not arm.is_dummy]
    rows = array.rows[arms, : max(1, _MOST_RESULTS // max(len(arms), 1))]
    rows, names = rows[rows >= 0], np.array(array.dataset.metrics, object)
    values = np.array([array.column(name)[rows] for name in names]).reshape(len(names), len(rows))
    pearson, spearman, results = _pair_by_pair(values) if np.isnan(values).any() else _at_once(values)
    first, second = np.nonzero(np.triu(~np.isnan(pearson + spearman) & (results >= _FEWEST_RESULTS), 1))
    figures = (each[first, second] for each in (pearson, spearman, results))
    return pd.DataFrame(dict(zip(COLUMNS, [array.dataset.name, names[first], names[second], *figures], strict=True)))


def _pair_by_pair(values: Floats) -> tuple[np.ndarray, ...]:
    frame, defined = pd.DataFrame(values.T), ~np.isnan(values)
    results = np.array([(row & defined).sum(axis=1) for row in defined])
    return frame.corr("pearson").to_numpy(), frame.corr("spearman").to_numpy(), results


def _at_once(values: Floats) -> tuple[np.ndarray, ...]:
    ranks = np.reshape([midranks(row) for row in values], values.shape)
    return _pearson(values), _pearson(ranks), np.full((len(values),) * 2, values.shape[1])


def _pearson(rows: Floats) -> Floats:
    """Without BLAS, whose threads take far longer than this on a busy machine."""
    centred = rows - rows[:, :1]  # so that a constant gives exactly zero, and thus NaN
    centred -= centred.sum(axis=1, keepdims=True) / max(rows.shape[1], 1)
    products = np.einsum("ik,jk->ij", centred, centred)
    spreads = np.sqrt(products.diagonal())
    return np.clip(rate(products, np.outer(spreads, spreads)), -1, 1)
