"""Each model's metrics over the repetitions."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.cube import Cube
from forseti_dist.metrics.definitions import FLOOR_PREFIX, HIGH_PREFIX, LOW_PREFIX
from forseti_dist.metrics.tally import rate

COLUMNS = [
    "dataset", "model", "setting", "metric", "mean", "sd", "floor", "credible_low", "credible_high",
    "defined", "repetitions",
]  # fmt: skip
_COMPANIONS = {"floor": FLOOR_PREFIX, "credible_low": LOW_PREFIX, "credible_high": HIGH_PREFIX}


def summarise(cube: Cube) -> pd.DataFrame:
    """One row per model, setting and metric. Undefined values are left out, and counted."""
    by_metric = []
    for metric in cube.metrics:
        values = cube.values(metric)
        defined = (~np.isnan(values)).sum(axis=1)
        deviations = values - rate(np.nansum(values, axis=1), defined)[:, None]
        spread = np.sqrt(rate(np.nansum(deviations**2, axis=1), defined - 1))
        by_metric.append(
            [cube.mean_of(values), spread, *(cube.means(p + metric) for p in _COMPANIONS.values()), defined]
        )
    numbers = np.array(by_metric).transpose(2, 0, 1).reshape(-1, 6)
    arm = np.repeat(np.arange(len(cube.arms)), len(cube.metrics))
    summary = cube.names().iloc[arm].assign(metric=np.tile(cube.metrics, len(cube.arms)))
    summary[COLUMNS[4:10]] = numbers
    summary["repetitions"] = (cube.rows >= 0).sum(axis=1)[arm]
    return summary[summary["repetitions"] > 0].astype({"defined": int})
