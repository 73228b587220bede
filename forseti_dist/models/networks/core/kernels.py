"""The compiled loops of the networks: index, and score a family or a pair."""

import math

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import FLOAT, INT, array, helper, kernel

BIC, K2, BDEU = range(3)


@helper
def _index(codes: NDArray, sizes: NDArray, family: NDArray, cells: NDArray) -> int:
    """Turn zeros into each row's flat position in a table with one axis per node of `family`. Returns its size."""
    table_size = 1
    for node in family:
        values, size = codes[node], np.uint32(sizes[node])
        table_size *= sizes[node]
        for row in range(len(cells)):
            cells[row] = cells[row] * size + values[row]
    return table_size


@kernel(array(np.uint8, 2), array(np.int64), array(np.int64), array(np.int64))
def table_cells(codes: NDArray, sizes: NDArray, members: NDArray, starts: NDArray) -> NDArray:
    """Each row's position in tables that lie end to end. `members` has all families, which begin at `starts`."""
    cells, offset = np.zeros(codes.shape, np.uint32), 0
    for node in range(len(codes)):
        line = cells[node]
        size = _index(codes, sizes, members[starts[node] : starts[node + 1]], line)
        for row in range(len(line)):
            line[row] += np.uint32(offset)
        offset += size
    return cells


@helper
def _score(counts: NDArray, states: int, method: int, prior_rows: float) -> float:
    """A family's score, from counts laid out as parent configurations × the child's states."""
    configurations = len(counts) // states
    prior = 1.0 if method == K2 else prior_rows / len(counts)
    score = rows = 0.0
    for start in range(0, len(counts), states):
        total = 0.0
        for cell in range(start, start + states):
            n = counts[cell]
            if n > 0:
                total += n
                score += n * math.log(n) if method == BIC else math.lgamma(n + prior) - math.lgamma(prior)
        if total > 0:
            rows += total
            if method == BIC:
                score -= total * math.log(total)
            else:
                score -= math.lgamma(total + states * prior) - math.lgamma(states * prior)
    if method == BIC:
        score -= 0.5 * math.log(rows) * configurations * (states - 1)
    return score


@kernel(array(np.uint8, 2), array(np.int64), array(np.float64), array(np.int64), array(np.int64), INT, FLOAT)
def family_scores(
    codes: NDArray,
    sizes: NDArray,
    weights: NDArray,
    family: NDArray,
    additions: NDArray,
    method: int,
    prior_rows: float,
) -> NDArray:
    """The score of `family` (parents, then child) with each of `additions` as a parent, then as it is."""
    cells = np.zeros(codes.shape[1], np.uint32)
    size = _index(codes, sizes, family, cells)
    scores = np.empty(len(additions) + 1)
    for index in range(len(scores)):
        # The family as it is: a parent that has one state.
        parent = additions[index] if index < len(additions) else 0
        stride, parent_size = (size, sizes[parent]) if index < len(additions) else (0, 1)
        values, counts = codes[parent], np.zeros(size * parent_size)
        for row in range(len(cells)):
            counts[np.uint32(values[row] * stride + cells[row])] += weights[row]
        scores[index] = _score(counts, sizes[family[-1]], method, prior_rows)
    return scores


@helper
def _sum_n_log_n(counts: NDArray) -> float:
    total = 0.0
    for n in counts:
        if n > 0:
            total += n * math.log(n)
    return total


@kernel(array(np.uint8, 2), array(np.int64), array(np.uint8), array(np.float64))
def pair_likelihoods(codes: NDArray, sizes: NDArray, label: NDArray, weights: NDArray) -> NDArray:
    """Σ n log n over the counts of each two nodes with the label. The diagonal has each node's own.

    Without `weights` each row counts once, in integers, which add faster.
    """
    nodes, rows = codes.shape
    found = np.zeros((nodes, nodes))
    with_label, cells = np.empty(rows, np.uint32), np.empty(rows, np.uint32)
    for first in range(nodes):
        values = codes[first]
        for row in range(rows):
            with_label[row] = 2 * values[row] + label[row]
        stride = np.uint32(2 * sizes[first])
        for second in range(first + 1):
            values, size = codes[second], stride * sizes[second]
            for row in range(rows):
                cells[row] = values[row] * stride + with_label[row]
            if len(weights):
                sums = np.zeros(size)
                for row in range(rows):
                    sums[cells[row]] += weights[row]
                found[first, second] = found[second, first] = _sum_n_log_n(sums)
            else:
                counts = np.zeros(size, np.uint32)
                for row in range(rows):
                    counts[cells[row]] += np.uint32(1)
                found[first, second] = found[second, first] = _sum_n_log_n(counts)
    return found
