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
_COMPANIONS = FLOOR_PREFIX, LOW_PREFIX, HIGH_PREFIX


def summarise(cube: Cube) -> pd.DataFrame:
    """One row per model, setting and metric. Undefined values are left out, and counted."""
    repetitions = (cube.rows >= 0).sum(axis=1)
    finished = np.flatnonzero(repetitions)
    arm = np.repeat(finished, len(cube.metrics))
    by_metric = zip(*(_figures(cube, metric) for metric in cube.metrics), strict=True)
    figures = [np.transpose(each)[finished].ravel() for each in by_metric]
    columns = [*cube.names(arm).values(), cube.metrics * len(finished), *figures, repetitions[arm]]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=False)))


def _figures(cube: Cube, metric: str) -> list[np.ndarray]:
    values = cube.values(metric)
    is_defined = ~np.isnan(values)
    defined = is_defined.sum(axis=1)
    deviations = values - rate(values.sum(axis=1, where=is_defined), defined)[:, None]
    spread = np.sqrt(rate(np.square(deviations).sum(axis=1, where=is_defined), defined - 1))
    return [cube.means(metric), spread, *(cube.means(prefix + metric) for prefix in _COMPANIONS), defined]
