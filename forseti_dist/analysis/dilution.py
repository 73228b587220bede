"""What a reference measures with some of its decisions replaced at random, noise included: simulated on its counts."""

import numpy as np

from forseti_dist.analysis.counts import Counts
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import GroupCounts, mean_of_defined
from forseti_dist.metrics.effective import divisor, effective_size, whole_rows
from forseti_dist.metrics.measure import metrics_of

_DRAWS_IN_ALL = 1000
_MOST_CELLS_AT_ONCE = 2_000_000


def diluted(
    counts: Counts, reference: int, shares: Floats, positive_rates: Floats, metrics: list[str]
) -> dict[str, Floats]:
    """Each metric as [case, repetition], given each case's share to replace and the positive rate to end with."""
    found = {metric: np.full(shares.shape, np.nan) for metric in metrics}
    random = random_stream(0)
    for repetition in counts.repetitions:
        position, squares = repetition.position, repetition.squares(reference)
        share, cells = shares[:, position], repetition.counts[reference]
        if np.isnan(cells).any() or not (cases := np.flatnonzero(~np.isnan(share))).size:
            continue
        draws = max(1, min(_DRAWS_IN_ALL // len(counts.repetitions), _MOST_CELLS_AT_ONCE // (len(cases) * cells.size)))
        rows = whole_rows(cells if squares is None else effective_size(cells, squares))
        share, refused, accepted, worth = share[cases], cells[:, 0::2], cells[:, 1::2], cells / divisor(rows)
        turned_yes = np.clip(positive_rates[cases, position] - (1 - share) * accepted.sum() / cells.sum(), 0, share)
        size, stays_yes = (len(cases), draws, *accepted.shape), np.minimum(1 - share + turned_yes, 1)
        now_accepted = random.binomial(rows[:, 0::2], turned_yes[:, None, None, None], size) * worth[:, 0::2]
        now_accepted += random.binomial(rows[:, 1::2], stays_yes[:, None, None, None], size) * worth[:, 1::2]
        mixed = np.stack([refused + accepted - now_accepted, now_accepted], axis=-1).reshape(*size[:-1], 4)
        measured = metrics_of(GroupCounts.of_counts(mixed), repetition.grouping, metrics)
        for metric in metrics:
            found[metric][cases, position] = mean_of_defined(measured[metric])
    return found
