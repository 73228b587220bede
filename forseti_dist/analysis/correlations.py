"""How far metrics agree with each other, over all of a dataset's results."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.cube import Cube

COLUMNS = ["dataset", "metric", "other", "pearson", "spearman", "results"]
_MOST_RESULTS = 10_000


def correlate(cube: Cube) -> pd.DataFrame:
    """References are left out: the labels' or a constant's extremes would swamp the rest."""
    arms = [index for index, arm in enumerate(cube.arms) if not arm.is_reference]
    repetitions = max(1, _MOST_RESULTS // max(len(arms), 1))
    values = pd.DataFrame({name: cube.values(name)[arms, :repetitions].ravel() for name in cube.dataset.metrics})
    first, second = np.triu_indices(values.shape[1], 1)
    defined = values.notna().to_numpy(float)
    found = pd.DataFrame(
        {
            "dataset": cube.dataset.name,
            "metric": values.columns[first],
            "other": values.columns[second],
            "pearson": values.corr(min_periods=3).to_numpy()[first, second],
            "spearman": values.corr("spearman", min_periods=3).to_numpy()[first, second],
            "results": (defined.T @ defined).astype(int)[first, second],
        }
    )
    return found.dropna()
