"""Each model's metrics over the repetitions."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.metrics.counts import rate
from forseti_dist.metrics.definitions import FLOOR_PREFIX, HIGH_PREFIX, LOW_PREFIX

COLUMNS = [
    "dataset", "model", "setting", "metric", "mean", "sd", "floor", "credible_low", "credible_high",
    "defined", "repetitions",
]  # fmt: skip
_COMPANIONS = FLOOR_PREFIX, LOW_PREFIX, HIGH_PREFIX


def summarise(array: ResultsArray) -> pd.DataFrame:
    """One row per model, setting and metric. Undefined values are left out, and counted."""
    repetitions = (array.rows >= 0).sum(axis=1)
    finished = np.flatnonzero(repetitions)
    arm = np.repeat(finished, len(array.metrics))
    by_metric = zip(*(_figures(array, metric) for metric in array.metrics), strict=True)
    figures = [np.transpose(each)[finished].ravel() for each in by_metric]
    columns = [*array.names(arm).values(), list(array.metrics) * len(finished), *figures, repetitions[arm]]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=False)))


def _figures(array: ResultsArray, metric: str) -> list[np.ndarray]:
    values = array.values(metric)
    is_defined = ~np.isnan(values)
    defined = is_defined.sum(axis=1)
    deviations = values - rate(values.sum(axis=1, where=is_defined), defined)[:, None]
    spread = np.sqrt(rate(np.square(deviations).sum(axis=1, where=is_defined), defined - 1))
    return [array.means(metric), spread, *(array.means(prefix + metric) for prefix in _COMPANIONS), defined]
