"""Hill climbing over graphs, with perturbed restarts (Koller and Friedman 2009, section 18.4)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.threads import in_threads, parts
from forseti_dist.models.networks.core import kernels

Edges = NDArray[np.bool_]  # [parent, child]

_METHODS = {"bic": kernels.BIC, "k2": kernels.K2, "bdeu": kernels.BDEU}
_SMALLEST_GAIN, _ROUNDING_PER_ROW = 1e-4, 1e-11
_MOST_FAMILY_CELLS = 2**18
_FEWEST_VALUES_PER_THREAD = 500_000
_FIRST_PERTURBATION = 1.0
_PERTURBATION_DECAY = 0.9


@dataclass(frozen=True)
class Scorer:
    """A decomposable score of graphs on weighted rows."""

    codes: NDArray[np.uint8]
    sizes: NDArray[np.int64]
    weights: NDArray[np.float64]
    method: str = "bic"
    equivalent_sample_size: float = 10.0
    threads: int = 1
    most_family_cells: int = _MOST_FAMILY_CELLS

    @cached_property
    def smallest_gain(self) -> float:
        """Under large weights, rounding alone could otherwise turn an edge back and forth for ever."""
        return max(_SMALLEST_GAIN, _ROUNDING_PER_ROW * float(self.weights.sum()))

    def family(self, child: int, parents: NDArray[np.int64]) -> float:
        return float(self._extended(child, parents, parents[:0])[0])

    def graph(self, edges: Edges) -> float:
        return sum(self.family(child, np.flatnonzero(parents)) for child, parents in enumerate(edges.T))

    def toggle_gains(self, child: int, is_parent: NDArray, may_add: NDArray) -> NDArray[np.float64]:
        """What adding or deleting each edge into `child` gains; minus infinity where it is not allowed."""
        parents = np.flatnonzero(is_parent)
        cells = self.sizes[parents].prod() * self.sizes[child]
        additions = np.flatnonzero(may_add & ~is_parent & (self.sizes * cells <= self.most_family_cells))
        scores = self._extended(child, parents, additions)
        toggled = np.full(len(self.sizes), -np.inf)
        toggled[additions] = scores[:-1]
        toggled[parents] = [self.family(child, parents[parents != parent]) for parent in parents]
        return toggled - scores[-1]

    def _extended(self, child: int, parents: NDArray, additions: NDArray) -> NDArray[np.float64]:
        family = np.array([*parents, child], np.int64)
        method = _METHODS[self.method]

        def scores(part: NDArray) -> NDArray[np.float64]:
            return kernels.family_scores(
                self.codes, self.sizes, self.weights, family, part, method, self.equivalent_sample_size
            )

        threads = min(self.threads, len(additions) * len(self.weights) // _FEWEST_VALUES_PER_THREAD)
        if threads <= 1:
            return scores(additions)
        *others, last = in_threads(threads, scores, parts(additions, threads))
        return np.concatenate([*(part[:-1] for part in others), last])


def search(
    scorer: Scorer, allowed: Edges, max_parents: int | None, restarts: int, random: np.random.RandomState
) -> Edges:
    """The best graph of one climb from no edges and `restarts` more on ever less perturbed rows."""
    best = current = climb(scorer, allowed, max_parents, np.zeros_like(allowed))
    for restart in range(restarts):
        variance = _FIRST_PERTURBATION * _PERTURBATION_DECAY**restart + np.finfo(float).eps
        weights = scorer.weights * random.gamma(1 / variance, variance, len(scorer.weights))
        current = climb(replace(scorer, weights=weights), allowed, max_parents, current)
        settled = climb(scorer, allowed, max_parents, current)
        if scorer.graph(settled) > scorer.graph(best) + scorer.smallest_gain:
            best = settled
    return best


def climb(scorer: Scorer, allowed: Edges, max_parents: int | None, start: Edges) -> Edges:
    """Take the best addition, deletion or reversal of an edge until none gains."""
    edges = start.copy()
    gains = np.full(edges.shape, -np.inf)
    reaches = _reachability(edges)
    changed = np.flatnonzero(allowed.any(axis=0)).tolist()
    while True:
        for node in changed:
            has_room = max_parents is None or edges[:, node].sum() < max_parents
            gains[:, node] = scorer.toggle_gains(node, edges[:, node], allowed[:, node] & has_room)
        move = _best_move(gains, edges, reaches, scorer.smallest_gain)
        if move is None:
            return edges
        reverse, parent, child = move
        edges[parent, child] ^= True
        edges[child, parent] = reverse
        changed = [child, parent] if reverse else [child]
        if edges[parent, child]:
            _connect(reaches, parent, child)
        else:
            reaches = _reachability(edges)


def _best_move(gains: NDArray, edges: Edges, reaches: Edges, smallest_gain: float) -> tuple[bool, int, int] | None:
    moves = np.full((2, *edges.shape), -np.inf)
    np.copyto(moves[0], gains, where=~reaches.T)
    parents, children = np.nonzero(edges)
    is_only_path = (edges[parents] & reaches.T[children]).sum(axis=1) == 1
    parents, children = parents[is_only_path], children[is_only_path]
    moves[1, parents, children] = gains[parents, children] + gains[children, parents]
    best = moves.max()
    if best <= smallest_gain:
        return None
    # An edge and its reverse often tie exactly; take the first, so that rounding does not decide.
    reverse, parent, child = np.unravel_index(np.argmax(moves >= best * (1 - 1e-9) - 1e-7), moves.shape)
    return bool(reverse), int(parent), int(child)


def _reachability(edges: Edges) -> Edges:
    """Whether a path, which may be empty, leads from one node to another."""
    reaches = np.eye(len(edges), dtype=bool)
    for parent, child in np.argwhere(edges):
        _connect(reaches, parent, child)
    return reaches


def _connect(reaches: Edges, parent: int, child: int) -> None:
    reaches[reaches[:, parent]] |= reaches[child]
