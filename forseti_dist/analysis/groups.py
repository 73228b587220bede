"""Each group's rates under each model, and how they differ from the reference's."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.counts import Counts
from forseti_dist.analysis.cube import Cube
from forseti_dist.metrics.groups import RATES, rates_by_group

COLUMNS = ["dataset", "model", "setting", "attribute", "group", "rows", *RATES, "change"]


def pooled_rates(cube: Cube, counts: Counts, reference: int | None) -> pd.DataFrame:
    """Over all repetitions' test rows. `rows` is per repetition, and `arm` the position in the cube."""
    pooled, repetitions = np.zeros((len(cube.arms), len(counts.names), 4)), np.zeros(len(cube.arms))
    for repetition in counts.repetitions[: 1 if cube.dataset.design == "fixed" else None]:
        pooled[:, repetition.groups] += np.nan_to_num(repetition.counts)
        repetitions += ~np.isnan(repetition.counts[:, 0, 0])
    table = rates_by_group(pooled, counts.attributes, counts.names)
    arm = np.repeat(np.arange(len(cube.arms)), len(table) // len(cube.arms))
    by_arm = table["positive_rate"].to_numpy().reshape(len(cube.arms), -1)
    change = np.nan if reference is None else (by_arm - by_arm[reference]).ravel()
    table = table.assign(arm=arm, rows=table["rows"] / np.maximum(repetitions[arm], 1), change=change)
    return pd.concat([pd.DataFrame(cube.names(arm)), table], axis=1)[table["rows"] > 0]
