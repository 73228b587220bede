"""A network's tables: estimating them from weighted rows, and the class's posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from forseti_dist.bayesnet import kernels
from forseti_dist.bayesnet.elimination import sum_out
from forseti_dist.errors import InputError

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]
Cells = NDArray[np.uint32]

MOST_CELLS = 2**24


class Graph:
    """The observed nodes, their parents, and which are children of the class.

    All tables lie end to end in one flat array, each with its parents' axes first.
    """

    def __init__(self, sizes: Sequence[int], parents: Sequence[Sequence[int]], under_class: Sequence[bool]) -> None:
        self.sizes = np.array(sizes, np.int64)
        self.under_class = tuple(under_class)
        self.families = [np.array([*above, node], np.int64) for node, above in enumerate(parents)]
        lengths = [math.prod(self.sizes[family].tolist()) for family in self.families]
        if sum(lengths) > MOST_CELLS:
            raise InputError(
                f"the network's tables would have {sum(lengths):,} cells, and the limit is {MOST_CELLS:,}. "
                "Use fewer sensitive attributes, or merge their values."
            )
        self.offsets = np.cumsum([0, *lengths])
        self.cell_is_under_class = np.repeat(self.under_class, lengths)
        self._distribution_sizes = np.repeat(self.sizes, lengths // self.sizes)
        self._distribution_starts = np.cumsum(self._distribution_sizes) - self._distribution_sizes

    def cells(self, codes: Codes) -> Cells:
        """Each row's position in the table of each node that `codes` holds."""
        cells = np.empty(codes.shape, np.uint32)
        for node in range(len(codes)):
            cells[node] = kernels.family_cells(codes, self.sizes, self.families[node])
            cells[node] += int(self.offsets[node])
        return cells

    def normalise(self, counts: Floats) -> Floats:
        totals = np.add.reduceat(counts, self._distribution_starts, axis=-1)
        return counts / np.repeat(totals, self._distribution_sizes, axis=-1)


class Sample:
    """Complete rows, indexed once for any number of weighted counts."""

    def __init__(self, graph: Graph, codes: Codes) -> None:
        self.graph = graph
        self.cells = graph.cells(codes)
        self.totals = self._count(np.ones(codes.shape[1]))

    def estimate(self, belief: Floats, alpha: float) -> "Network":
        """Tables smoothed by `alpha`, given each row's probability of being in class 1."""
        in_class = self._count(belief)
        by_class = np.stack([np.maximum(self.totals - in_class, 0), in_class])
        counts = np.where(self.graph.cell_is_under_class, by_class, self.totals)
        prior = min(max(float(belief.mean()), 1e-12), 1 - 1e-12)
        return Network(self.graph, np.array([1 - prior, prior]), self.graph.normalise(counts + alpha))

    def _count(self, weights: Floats) -> Floats:
        return kernels.count(self.cells, weights, self.graph.offsets[-1])


@dataclass(frozen=True)
class Network:
    """Queries take the codes of the first nodes; any nodes after those must be leaves."""

    graph: Graph
    prior: Floats  # [class]
    probabilities: Floats  # [class, cell]

    def table(self, node: int) -> Floats:
        """P(node | class, parents), with axes in the order class, parents, node."""
        start, end = self.graph.offsets[node : node + 2]
        return self.probabilities[:, start:end].reshape(2, *self.graph.sizes[self.graph.families[node]])

    def with_classes_swapped(self) -> "Network":
        return replace(self, prior=self.prior[::-1].copy(), probabilities=self.probabilities[::-1].copy())

    def posterior(self, codes: Codes) -> Floats:
        """P(class = 1 | row), with unknown values summed out."""
        return sigmoid(self._by_row(codes, with_evidence=False)[0])

    def log_evidence(self, codes: Codes) -> Floats:
        """log P(row), with the class and unknown values summed out."""
        log_odds, log_joint_with_zero = self._by_row(codes, with_evidence=True)
        return log_joint_with_zero + softplus(log_odds)

    def log_odds(self, cells: Cells) -> Floats:
        # A sum of ratios, so that a table which ignores the class adds exactly 0 and breaks no tie.
        ratios = np.log(self.probabilities[1] / self.probabilities[0])
        return kernels.sum_lookups(cells, ratios) + math.log(self.prior[1] / self.prior[0])

    def _by_row(self, codes: Codes, with_evidence: bool) -> Floats:
        unknown = codes >= self.graph.sizes[: len(codes), None].astype(np.uint8)
        incomplete = np.flatnonzero(unknown.any(axis=0))
        cells = self.graph.cells(codes * ~unknown)
        found = np.zeros((2, codes.shape[1]))
        found[0] = self.log_odds(cells)
        if with_evidence:
            found[1] = kernels.sum_lookups(cells, np.log(self.probabilities[0])) + math.log(self.prior[0])
        if len(incomplete):
            tables = [np.log(self.table(node)) for node in range(len(codes))]
            odds, with_zero = sum_out(tables, self.graph.families, codes[:, incomplete], unknown[:, incomplete])
            found[0, incomplete] = odds + math.log(self.prior[1] / self.prior[0])
            found[1, incomplete] = with_zero + math.log(self.prior[0])
        return found


def sigmoid(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


def softplus(log_odds: Floats) -> Floats:
    """log(1 + odds); several times faster than `np.logaddexp`."""
    return np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
