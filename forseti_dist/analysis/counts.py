"""A dataset's stored confusion counts, by repetition, arm and intersectional group."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis.cube import Cube
from forseti_dist.data.table import Floats, Integers


class Repetition(NamedTuple):
    position: int  # in the cube
    groups: Integers  # among the dataset's
    counts: Floats  # [arm, group, (tn, fp, fn, tp)], NaN for an arm without a result


class Counts:
    def __init__(self, cube: Cube, keys: pd.Series, counted: pd.DataFrame) -> None:
        self.attributes, self.repetitions = cube.dataset.sensitive, []
        rows = cube.rows[:, : np.searchsorted(cube.repetitions, counted["repetition"].max(), side="right")]
        wanted = [keys.iloc[rows.ravel()], np.tile(cube.repetitions[: rows.shape[1]], len(rows))]
        found = pd.MultiIndex.from_frame(counted[["key", "repetition"]]).get_indexer(pd.MultiIndex.from_arrays(wanted))
        found = np.where(rows >= 0, found.reshape(rows.shape), -1)
        texts, cells = counted["groups"].to_numpy(), counted["counts"].to_numpy()
        known: dict[tuple[str, ...], int] = {}
        groups_of: dict[str, Integers] = {}
        for position, trials in enumerate(found.T):
            if (text := texts[trials.max()]) not in groups_of:
                groups = (tuple(group.values()) for group in json.loads(text))
                groups_of[text] = np.array([known.setdefault(group, len(known)) for group in groups])
            counts = np.full((len(trials), 4 * len(groups_of[text])), np.nan)
            counts[trials >= 0] = np.stack(cells[trials[trials >= 0]])
            self.repetitions.append(Repetition(position, groups_of[text], counts.reshape(len(trials), -1, 4)))
        self.names = np.array(list(known), object).reshape(-1, len(self.attributes))  # [group, attribute]
        self.levels = np.array([np.unique(names, return_inverse=True)[1] for names in self.names.T]).T
