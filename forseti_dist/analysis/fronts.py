"""Pareto fronts of two metrics, and how much of the plane each model's settings cover."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.data.table import Floats
from forseti_dist.job.questions import Questions

COLUMNS = [
    "dataset", "model", "setting", "x", "y", "x_mean", "y_mean", "on_front", "on_model_front", "hypervolume", "x_gap",
    "y_gap",
]  # fmt: skip


def asked_for(gaps: GapsByMetric, questions: Questions) -> Iterator[pd.DataFrame]:
    return (front(gaps, x, y) for x, y in questions.fronts_among(gaps.array.metrics))


def front(gaps: GapsByMetric, x: str, y: str) -> pd.DataFrame:
    """A metric between groups counts by its gap. Dummy models, and constant or chance settings, are on no front."""
    array = gaps.array
    means = np.column_stack([array.means(x), array.means(y)])
    sizes = np.column_stack([found.sizes if (found := gaps[name]) else means[:, 0] * np.nan for name in (x, y)])
    is_gap = np.array([gaps[name] is not None for name in (x, y)])
    signs = np.where(~is_gap & [array.metrics[metric].better == "higher" for metric in (x, y)], -1, 1)
    losses = np.where(is_gap, sizes, means) * signs
    competes = ~np.isnan(losses).any(axis=1) & ~array.is_trivial_or_dummy
    # The worst corner is 0 where higher is better, and 1 or the highest mean where lower is.
    worst = np.where(signs < 0, 0, losses[competes].max(axis=0, initial=1))
    on_front, on_model_front = np.zeros((2, len(means)), bool)
    hypervolume = np.zeros(len(means))
    on_front[competes], _ = staircase(losses[competes], worst)
    for settings in array.settings_by_model:
        own = settings[competes[settings]]
        on_model_front[own], hypervolume[settings] = staircase(losses[own], worst)
    columns = [*array.names().values(), x, y, *means.T, on_front, on_model_front, hypervolume, *sizes.T]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def staircase(losses: Floats, worst: Floats) -> tuple[list[bool], float]:
    """Which points no other beats, and the area between them and `worst`. Loading moocore takes longer than this."""
    points, steps, area, lowest = list(map(tuple, losses.tolist())), set(), 0.0, np.inf
    for x, y in sorted(points):
        if y < lowest:
            steps.add((x, y))
            area += max(worst[0] - x, 0) * max(min(lowest, worst[1]) - y, 0)
            lowest = y
    return [point in steps for point in points], area
