"""A network's tables: estimating them from weighted rows, and the class's posterior."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.base.odds import Floats, sigmoid, softplus
from forseti_dist.base.sums import count, sum_lookups
from forseti_dist.base.weighted import weighted_mean
from forseti_dist.data.weights import effective_rows
from forseti_dist.models.networks.core import kernels
from forseti_dist.models.networks.core.elimination import sum_out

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
        self._members = np.concatenate(self.families)
        self._family_starts = np.cumsum([0, *map(len, self.families)])
        self.cell_is_under_class = np.repeat(self.under_class, lengths)
        self._distribution_sizes = np.repeat(self.sizes, lengths // self.sizes)
        self._distribution_starts = np.cumsum(self._distribution_sizes) - self._distribution_sizes

    def cells(self, codes: Codes) -> Cells:
        """Each row's position in the table of each node that `codes` holds."""
        return kernels.table_cells(codes, self.sizes, self._members, self._family_starts)

    def table(self, cells: NDArray, node: int) -> NDArray:
        """A view of one node's part of [class, cell], with axes in the order class, parents, node."""
        start, end = self.offsets[node : node + 2]
        return cells[:, start:end].reshape(len(cells), *self.sizes[self.families[node]])

    def distribution_totals(self, counts: Floats) -> Floats:
        """For each cell, the sum over its node's states."""
        totals = np.add.reduceat(counts, self._distribution_starts, axis=-1)
        return np.repeat(totals, self._distribution_sizes, axis=-1)

    def normalise(self, counts: Floats) -> Floats:
        return counts / self.distribution_totals(counts)


class Sample:
    """Complete rows, indexed once for any number of weighted counts."""

    def __init__(self, graph: Graph, codes: Codes, weight: Floats | None = None) -> None:
        self.graph, self.weight = graph, weight
        self.cells = graph.cells(codes)
        self.totals = self._count(np.ones(codes.shape[1]) if weight is None else weight)

    def estimate(self, belief: Floats, alpha: float) -> Network:
        """Tables smoothed by `alpha`, given each row's probability of being in class 1."""
        graph, weight = self.graph, self.weight
        seen = self._by_class(belief if weight is None else belief * weight, self.totals)
        prior, counts = min(max(weighted_mean(belief, weight), 1e-12), 1 - 1e-12), seen + alpha
        network = Network(graph, np.array([1 - prior, prior]), graph.normalise(counts), counts, len(belief))
        if weight is None:
            return network
        squares = graph.distribution_totals(self._by_class(belief * weight**2, self._squares))
        worth = np.divide(graph.distribution_totals(seen), squares, out=np.ones_like(seen), where=squares > 0)
        return replace(network, rows=effective_rows(weight), worth=worth, alpha=alpha)

    @cached_property
    def _squares(self) -> Floats:
        assert self.weight is not None
        return self._count(self.weight**2)

    def _by_class(self, in_class: Floats, totals: Floats) -> Floats:
        """A table that ignores the class has the totals for both."""
        ones = self._count(in_class)
        return np.where(self.graph.cell_is_under_class, np.stack([np.maximum(totals - ones, 0), ones]), totals)

    def _count(self, weights: Floats) -> Floats:
        return count(self.cells, weights, self.graph.offsets[-1])


@dataclass(frozen=True)
class Network:
    """Queries take the codes of the first nodes; any nodes after those must be leaves."""

    graph: Graph
    prior: Floats  # [class]
    probabilities: Floats  # [class, cell]
    counts: Floats  # [class, cell]: the smoothed counts behind them
    rows: float  # the effective sample size
    # With weights, for the posterior: the effective rows (Kish 1965) in a count of 1, and the smoothing.
    worth: Floats | None = None  # [class, cell]
    alpha: float = 0.0

    def table(self, node: int) -> Floats:
        """P(node | class, parents), with axes in the order class, parents, node."""
        return self.graph.table(self.probabilities, node)

    def with_classes_swapped(self) -> Network:
        prior, probabilities, counts = (values[::-1].copy() for values in (self.prior, self.probabilities, self.counts))
        worth = None if self.worth is None else self.worth[::-1]
        return replace(self, prior=prior, probabilities=probabilities, counts=counts, worth=worth)

    def draw(self, random: np.random.RandomState) -> Network:
        """Tables from their Dirichlet posterior: centred on these, and as firm as the rows behind them."""

        def gamma(shape: Floats) -> Floats:
            return np.maximum(random.standard_gamma(shape), 1e-150)

        firmness = self.probabilities * self.graph.distribution_totals(self.counts)
        if self.worth is not None:
            smoothing = np.minimum(firmness, self.alpha)
            firmness = smoothing + (firmness - smoothing) * self.worth
        drawn = gamma(firmness)
        drawn = np.where(self.graph.cell_is_under_class, drawn, drawn[0])
        prior = gamma(self.prior * self.rows)
        return replace(self, prior=prior / prior.sum(), probabilities=self.graph.normalise(drawn))

    def normalised(self, children_first: Iterable[int]) -> Network:
        """The same joint distribution, from tables that need not sum to one.

        Each table's sums move into that of its last parent, whose family must end in all its parents.
        """
        prior, probabilities = self.prior.copy(), self.probabilities.copy()
        for node in children_first:
            table, parents = self.graph.table(probabilities, node), self.graph.families[node][:-1]
            sums = table.sum(axis=-1)
            table /= sums[..., None]
            above = self.graph.table(probabilities, parents[-1]) if len(parents) else prior
            above *= sums.reshape(2, *[1] * (above.ndim - sums.ndim), *sums.shape[1:])
        return replace(self, prior=prior / prior.sum(), probabilities=probabilities)

    def posterior(self, codes: Codes) -> Floats:
        """P(class = 1 | row), with unknown values summed out."""
        return sigmoid(self._by_row(codes, with_evidence=False)[0])

    def log_evidence(self, codes: Codes) -> Floats:
        """log P(row), with the class and unknown values summed out."""
        log_odds, log_joint_with_zero = self._by_row(codes, with_evidence=True)
        return log_joint_with_zero + softplus(log_odds)

    def log_odds(self, cells: Cells) -> Floats:
        # A sum of ratios, so that a table which ignores the class adds exactly 0 and breaks no tie.
        probabilities = self.probabilities
        if cells.size < probabilities.shape[1]:  # few rows: only their own cells' ratios are needed
            probabilities = probabilities.take(cells.ravel(), axis=1)
            cells = np.arange(cells.size, dtype=np.uint32).reshape(cells.shape)
        ratios = np.log(probabilities[1] / probabilities[0])
        return sum_lookups(cells, ratios) + math.log(self.prior[1] / self.prior[0])

    def _by_row(self, codes: Codes, with_evidence: bool) -> Floats:
        unknown = codes >= self.graph.sizes[: len(codes), None].astype(np.uint8)
        incomplete = np.flatnonzero(unknown.any(axis=0))
        cells = self.graph.cells(codes * ~unknown)
        found = np.zeros((2, codes.shape[1]))
        found[0] = self.log_odds(cells)
        if with_evidence:
            found[1] = sum_lookups(cells, np.log(self.probabilities[0])) + math.log(self.prior[0])
        if len(incomplete):
            tables = [np.log(self.table(node)) for node in range(len(codes))]
            odds, with_zero = sum_out(tables, self.graph.families, codes[:, incomplete], unknown[:, incomplete])
            found[0, incomplete] = odds + math.log(self.prior[1] / self.prior[0])
            found[1, incomplete] = with_zero + math.log(self.prior[0])
        return found
