"""The tree of tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt 1997)."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.models.networks.core import kernels
from forseti_dist.models.networks.core.network import Codes, Floats


def conditional_information(codes: Codes, sizes: NDArray[np.int64], label: Codes, weight: Floats | None) -> Floats:
    """The mutual information of each two nodes, given the label."""
    pairs = kernels.pair_likelihoods(codes, sizes, label, np.empty(0) if weight is None else weight)
    by_label = np.bincount(label, weight).tolist()
    of_label = sum(rows * np.log(rows) for rows in by_label if rows)
    alone = pairs.diagonal()
    return (pairs - (alone[:, None] + alone) + of_label) / sum(by_label)


def maximum_tree(weights: Floats) -> dict[int, list[int]]:
    """Each node's parents in the heaviest spanning tree with root 0, by Prim's method. Parents come first."""
    weights = weights.round(12)  # so that rounding does not settle ties
    parents: dict[int, list[int]] = {0: []}
    best, nearest = weights[0].copy(), np.zeros(len(weights), int)
    joined = np.arange(len(weights)) == 0
    while len(parents) < len(weights):
        node = int(np.where(joined, -np.inf, best).argmax())
        parents[node], joined[node] = [int(nearest[node])], True
        nearest[weights[node] > best] = node
        best = np.maximum(best, weights[node])
    return parents
