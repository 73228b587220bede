"""Many shuffles of one set of scores, for the price of one.

The scores are shuffled once and laid in a ring, along which they are summed. Each deal then hands every cell some
stretches of that ring, so its sums are differences. Any one deal is an exact shuffle. Two deals overlap about as
much as independent ones would, since the stretches are many and fall at random.
"""

import numpy as np

from forseti_dist.data.table import Floats, Integers

SHUFFLES = 100
_STRETCHES = 500


def dealt_sums(cell_rows: Integers, values: Floats) -> Floats:
    """[kind of value, shuffle, cell] from `values[kind, row]`, with so many rows dealt to each cell."""
    rows, random = values.shape[1], np.random.default_rng(0)
    running = np.zeros((len(values), rows + 1))
    values.take(random.permutation(rows), axis=1).cumsum(axis=1, out=running[:, 1:])
    ends = cell_rows.cumsum()
    cuts = np.union1d(np.append(ends, 0), np.linspace(0, rows, _STRETCHES + 1).astype(int))
    order = random.random((SHUFFLES, len(cuts) - 1)).argsort(axis=1)
    turns, edges = np.divmod(np.c_[random.integers(rows, size=SHUFFLES), np.diff(cuts)[order]].cumsum(axis=1), rows)
    sums = np.diff(running[:, edges] + turns * running[:, -1:, None])
    cells = ends.searchsorted(cuts[1:])[order] + len(ends) * np.arange(SHUFFLES)[:, None]
    found = [np.bincount(cells.ravel(), each.ravel(), SHUFFLES * len(ends)) for each in sums]
    return np.reshape(found, (len(values), SHUFFLES, -1))
