"""What the first few repetitions keep of a model besides its metrics: its ROC curve and its graph."""

import json
from typing import Any

import numpy as np

from forseti_dist.data.table import Bytes, Floats, Table
from forseti_dist.metrics.definitions import ROC_FALSE_POSITIVE_RATES
from forseti_dist.models.learner import Fitted, edges_of

DIAGNOSED_REPETITIONS = 10


def diagnostics(model: Fitted, test: Table, score: Floats) -> dict[str, Any]:
    return {"roc": _roc(test.label, score), "edges": json.dumps(edges_of(model, test))}


def _roc(label: Bytes, score: Floats) -> list[float]:
    position = np.unique(-score, return_inverse=True)[1]
    false, true = (np.concatenate([[0], np.bincount(position, each).cumsum()]) for each in (1 - label, label))
    return np.interp(ROC_FALSE_POSITIVE_RATES, false / max(false[-1], 1), true / max(true[-1], 1)).tolist()
