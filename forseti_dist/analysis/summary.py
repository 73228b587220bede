"""Each model's metrics over the repetitions."""

import numpy as np
import pandas as pd

from forseti_dist.data.results_table import KEYS
from forseti_dist.metrics.definitions import FLOOR_PREFIX

COLUMNS = ["dataset", "model", "metric", "mean", "sd", "floor", "defined", "repetitions"]


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """One row per dataset, model and metric. Undefined values are left out, and counted."""
    floors = {FLOOR_PREFIX + name for name in results.columns}
    metrics = [name for name in results.columns if name not in KEYS and name not in floors]
    rows = []
    for (dataset, model), trials in results.groupby(["dataset", "model"], sort=False):
        numbers = trials.drop(columns=list(KEYS))
        mean, sd, defined = numbers.mean(), numbers.std(), numbers.count()
        rows += [
            (
                dataset,
                model,
                name,
                mean[name],
                sd[name],
                mean.get(FLOOR_PREFIX + name, np.nan),
                defined[name],
                len(trials),
            )
            for name in metrics
        ]
    summary = pd.DataFrame(rows, columns=COLUMNS)
    # Datasets differ in their sensitive attributes, and so in their metrics.
    applies = summary.groupby(["dataset", "metric"])["defined"].transform("sum") > 0
    nowhere = summary.groupby("metric")["defined"].transform("sum") == 0
    return summary[applies | nowhere].reset_index(drop=True)
