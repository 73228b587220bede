"""What the first few repetitions keep of a model besides its metrics: its ROC curve, beside a network's graph."""

import numpy as np

from forseti_dist.data.table import Bytes, Floats
from forseti_dist.metrics.definitions import ROC_FALSE_POSITIVE_RATES

DIAGNOSED_REPETITIONS = 10


def roc(label: Bytes, score: Floats) -> list[float]:
    position = np.unique(-score, return_inverse=True)[1]
    false, true = (np.concatenate([[0], np.bincount(position, each).cumsum()]) for each in (1 - label, label))
    return np.interp(ROC_FALSE_POSITIVE_RATES, false / max(false[-1], 1), true / max(true[-1], 1)).tolist()
