"""What the first few repetitions keep of a model besides its metrics: its ROC curve, beside a network's graph."""

import numpy as np

from forseti_dist.data.table import Bytes, Floats
from forseti_dist.metrics.definitions import ROC_FALSE_POSITIVE_RATES

DIAGNOSED_REPETITIONS = 10


def roc(label: Bytes, score: Floats, weight: Floats | None = None) -> list[float]:
    position = np.unique(-score, return_inverse=True)[1]
    by_label = (1 - label, label) if weight is None else ((1 - label) * weight, label * weight)
    false, true = (np.concatenate([[0], np.bincount(position, each).cumsum()]) for each in by_label)
    return np.interp(ROC_FALSE_POSITIVE_RATES, false / (false[-1] or 1), true / (true[-1] or 1)).tolist()
