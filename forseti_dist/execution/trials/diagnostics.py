"""What the first few repetitions keep of a model besides its metrics: its ROC curve and its graph."""

import numpy as np

from forseti_dist.data.table import Bytes, Floats, Table
from forseti_dist.job.manifest import FAIR_NODE, LABEL_NODE
from forseti_dist.metrics.definitions import ROC_FALSE_POSITIVE_RATES
from forseti_dist.models.networks.learner import FittedNetwork

DIAGNOSED_REPETITIONS = 10


def roc(label: Bytes, score: Floats) -> list[float]:
    position = np.unique(-score, return_inverse=True)[1]
    false, true = (np.concatenate([[0], np.bincount(position, each).cumsum()]) for each in (1 - label, label))
    return np.interp(ROC_FALSE_POSITIVE_RATES, false / max(false[-1], 1), true / max(true[-1], 1)).tolist()


def edges(model: object, test: Table) -> list[tuple[str, str]]:
    if not isinstance(model, FittedNetwork):
        return []
    graph = model.network.graph
    nodes = [*[column.name for column in (*test.features, *test.sensitive)][: len(model.bins)], LABEL_NODE]
    hub = FAIR_NODE if len(graph.families) > len(model.bins) else LABEL_NODE
    from_hub = [(hub, nodes[node]) for node, is_child in enumerate(graph.under_class) if is_child]
    return from_hub + [(nodes[parent], nodes[family[-1]]) for family in graph.families for parent in family[:-1]]
