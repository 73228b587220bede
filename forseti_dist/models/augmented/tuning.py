"""3D-BN's tuning of a network's tables (Alenazi and El Hindi 2025, Algorithm 1)."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.sums import count
from forseti_dist.base.weighted import in_units
from forseti_dist.models.networks.core.network import Codes, Floats, Graph, Network, Sample

_MARGIN = 1e-5

Epoch = tuple[Network, Floats]  # with the training rows' log-odds


def epochs(network: Network, sample: Sample, label: Codes, learning_rate: float, pooled: bool) -> Iterator[Epoch]:
    """The network as it is, and then after each epoch. `pooled` is the variant that is not the paper's."""
    log_odds = network.log_odds(sample.cells)
    yield network, log_odds

    graph, positive = sample.graph, label.astype(bool)
    # Counts go up and down, and must come back to exactly zero.
    weight = np.ones(len(label)) if sample.weight is None else in_units(sample.weight)[0]
    rows = np.stack([count(sample.cells, weight * is_in, graph.offsets[-1]) for is_in in (~positive, positive)])
    wrong, was_wrong = np.zeros_like(rows), np.zeros_like(positive)
    epoch = 1
    while True:
        # Few decisions change in an epoch, so count only those.
        is_wrong = (log_odds >= 0) != positive
        changed = np.flatnonzero(is_wrong != was_wrong)
        cells = sample.cells.take(changed, axis=1) + label.take(changed) * np.uint32(rows.shape[1])
        signs = np.where(is_wrong.take(changed), 1.0, -1.0)
        wrong += count(cells, signs * weight.take(changed), rows.size).reshape(2, -1)
        was_wrong = is_wrong

        direction = _direction(_by_value(graph, wrong), _by_value(graph, rows)) if pooled else _direction(wrong, rows)
        stepped = step(network.probabilities, direction, learning_rate / epoch, relative=pooled)
        network = replace(network, probabilities=graph.normalise(stepped) if pooled else stepped)
        log_odds = network.log_odds(sample.cells)
        yield network, log_odds
        epoch += 1


def step(probabilities: Floats, direction: NDArray, rate: float, relative: bool = False) -> Floats:
    """Move each cell towards class 1 (direction 1) or class 0 (-1), the further the rarer it is."""
    harmonic_mean = 2 / (1 / probabilities).sum(axis=0)
    change = np.array([[-1], [1]]) * direction * rate * (1 - harmonic_mean)
    moved = probabilities + (change * probabilities if relative else change)
    return np.where(direction != 0, moved.clip(_MARGIN, 1 - _MARGIN), probabilities)


def last_gain(candidates: Iterator[Epoch], merit: Callable[[Floats], float] | None) -> tuple[Network, int]:
    """The epoch after which the merit first fails to rise, and its number. Without a merit, the last."""
    kept, log_odds = next(candidates)
    best, number = merit(log_odds) if merit else 0.0, 0
    for network, log_odds in candidates:
        if merit:
            if not (found := merit(log_odds)) > best:
                break
            best = found
        kept, number = network, number + 1
    return kept, number


def _direction(wrong: Floats, rows: Floats) -> NDArray:
    """1 where the true positive rate is at most the true negative rate, else -1; 0 where a class is absent."""
    return np.where(wrong[1] * rows[0] >= wrong[0] * rows[1], 1, -1) * (rows > 0).all(axis=0)


def _by_value(graph: Graph, counts: Floats) -> Floats:
    """Each cell's count, summed over the values of its node's parents."""
    pooled = np.empty_like(counts)
    for node in range(len(graph.sizes)):
        table = graph.table(counts, node)
        graph.table(pooled, node)[:] = table.sum(axis=tuple(range(1, table.ndim - 1)), keepdims=True)
    return pooled
