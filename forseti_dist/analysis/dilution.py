"""What a reference measures with some of its decisions replaced at random, noise included: simulated on its counts."""

import numpy as np

from forseti_dist.analysis.counts import Counts
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import GroupCounts, mean_of_defined
from forseti_dist.metrics.measure import metrics_of

_DRAWS_IN_ALL = 1000
_MOST_CELLS_AT_ONCE = 2_000_000


def diluted(
    counts: Counts, reference: int, shares: Floats, positive_rates: Floats, metrics: list[str]
) -> dict[str, Floats]:
    """Each metric as [case, repetition], given each case's share to replace and the positive rate to end with."""
    found = {metric: np.full(shares.shape, np.nan) for metric in metrics}
    random = random_stream(0)
    for position, _, grouping, by_arm in counts.repetitions:
        share, cells = shares[:, position], by_arm[reference]
        if np.isnan(cells).any() or not (cases := np.flatnonzero(~np.isnan(share))).size:
            continue
        draws = max(1, min(_DRAWS_IN_ALL // len(counts.repetitions), _MOST_CELLS_AT_ONCE // (len(cases) * cells.size)))
        share, refused, accepted = share[cases], cells[:, 0::2].astype(int), cells[:, 1::2].astype(int)
        turned_yes = np.clip(positive_rates[cases, position] - (1 - share) * accepted.sum() / cells.sum(), 0, share)
        size = (len(cases), draws, *accepted.shape)
        now_accepted = random.binomial(refused, turned_yes[:, None, None, None], size)
        now_accepted += random.binomial(accepted, np.minimum(1 - share + turned_yes, 1)[:, None, None, None], size)
        mixed = np.stack([refused + accepted - now_accepted, now_accepted], axis=-1).reshape(*size[:-1], 4)
        measured = metrics_of(GroupCounts.of_counts(mixed), grouping, metrics)
        for metric in metrics:
            found[metric][cases, position] = mean_of_defined(measured[metric])
    return found
