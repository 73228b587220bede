"""The folds on which scores are held out."""

from typing import NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.table import Floats, Integers, Table, intersect
from forseti_dist.models.learner import order_by_group
from forseti_dist.models.thresholds.lottery import lottery

_MOST_COINCIDENCES = 0.01


class Units(NamedTuple):
    """A row and its copies are one unit, as a row with a weight is."""

    of_row: Integers  # numbered at random within each label and group, which follow one another
    size: int
    lots: Floats  # each row's
    distinct: int  # lots

    @classmethod
    def of(cls, table: Table) -> "Units":
        rows = len(table.label)
        group, levels = intersect(table.sensitive, rows)
        stratum = group + len(levels) * table.label.astype(np.int64)
        hashed = lottery(table.features)
        order = np.argsort(hashed)
        distinct = 1 + np.count_nonzero(np.diff(hashed[order]))
        order = order[order_by_group(stratum[order])]
        starts = np.append(True, (np.diff(hashed[order]) != 0) | (np.diff(stratum[order]) != 0))
        # Where equal features come with other labels or groups, rows are alike because the columns are coarse.
        if distinct < SMALL_GROUP or np.count_nonzero(starts) > distinct * (1 + _MOST_COINCIDENCES):
            order = random_stream(0).permutation(rows)
            order, starts = order[order_by_group(stratum[order])], np.ones(rows, bool)
        unit = np.empty(rows, np.int64)
        unit[order] = np.cumsum(starts) - 1
        return cls(unit, int(np.count_nonzero(starts)), hashed, int(distinct))

    def deal(self, table: Table, folds: int) -> Integers:
        """Each row's fold, with labels and groups spread evenly. All settings get the same, and so can share fits."""
        if not 2 <= self.of_row[table.label == 1].min(initial=self.size) <= self.size - 2:
            raise InputError("holding rows out needs two training rows of each class. Set folds to 1.")
        return self.of_row % folds
