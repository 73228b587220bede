"""One population's search for one row's counterfactuals (after Dandl, Molnar, Binder and Bischl 2020).

The search never calls the model. It yields candidates and is sent their scores, so that many
searches can share each call.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Floats, Integers
from forseti_dist.explain.core.settings import SearchSettings
from forseti_dist.explain.search.fronts import Candidates, join, merge
from forseti_dist.explain.search.neighbours import Neighbours
from forseti_dist.explain.search.operators import are_new, breed, measure, new_memory, permitted, permitted_moves
from forseti_dist.explain.search.ranking import DISTANCE, MISS, PLAUSIBILITY, best_first
from forseti_dist.explain.search.space import Moves, Space

Steps = Generator[Floats, Floats, Candidates]

_BEAM_DEPTH = 6
_BEAM_POPULATIONS = 40  # candidates tried per number of changes, in populations
_MOST_IDLE_GENERATIONS = 5


class Ground(NamedTuple):
    """What the searches of all rows share."""

    settings: SearchSettings
    space: Space
    neighbours: Neighbours
    examples: Floats  # [row, column]: background rows that have the outcome


def evolve(ground: Ground, row: Floats, seed: int) -> Steps:
    limits = ground.space.constraints_of(row)
    if limits is None or len(limits[1]) == 0:
        return Candidates.none(len(row))
    return (yield from _Search(ground, *limits, seed).run())


class _Search:
    def __init__(self, ground: Ground, constraints: np.ndarray, free: Integers, seed: int) -> None:
        self._settings, self._space, self._neighbours, self._examples = ground
        self._constraints, self._free, self._random = constraints, free, random_stream(seed)
        self._size, self._home = self._settings.population, constraints["home"].copy()
        self._moves = self._permitted_moves(self._space.combined_moves)
        self._width = max(1, _BEAM_POPULATIONS * self._size // max(1, len(self._moves.values)))
        beam = 1 + len(self._space.single_moves.values) + _BEAM_DEPTH * self._width * len(self._moves.values)
        self._memory = new_memory(seed, beam + 3 * len(self._examples) + self._size * self._settings.generations)

    def run(self) -> Steps:
        sparse = yield from self._beam()
        plausible = self._unseen(self._towards_examples())
        population = self._fittest(self._assess(plausible, (yield plausible)), sparse)
        space, idle = self._space, 0
        for _ in range(self._settings.generations):
            parents = population.values, population.neighbours
            children = breed(
                *parents, space.background, self._constraints, self._free, space.pool, self._size, self._memory
            )
            idle = 0 if len(children) else idle + 1
            if idle == _MOST_IDLE_GENERATIONS:
                break
            population = self._fittest(self._assess(children, (yield children)), population)
        front = merge([population])
        # A model that draws at random may not say the same twice.
        scores = yield front.values
        still_reach = self._measure(front.values, scores)[:, MISS] == 0
        return front._replace(scores=scores).take(np.flatnonzero(still_reach))

    def _beam(self) -> Steps:
        """Try every single change, then add one change at a time to the most promising, until one works.

        Breeding alone finds the sparsest counterfactual only by luck.
        """
        singles = self._extended(self._home[None], self._permitted_moves(self._space.single_moves))
        level = self._unseen(np.vstack([self._home, singles]))
        kept: list[Candidates] = []
        for depth in range(1, _BEAM_DEPTH + 2):
            scores = yield level
            objectives = self._measure(level, scores)
            (reach,) = (objectives[:, MISS] == 0).nonzero()
            if len(reach):
                best = self._varied(level, reach[objectives[reach, DISTANCE].argsort(kind="stable")])[: 3 * self._size]
                return join([*kept, self._assess(level[best], scores[best])])
            # Ties go by lot: on a plateau, a fixed order would favour the first columns.
            order = self._varied(level, np.lexsort((self._random.random_sample(len(level)), objectives[:, MISS])))
            kept.append(self._assess(level[order[: self._size]], scores[order[: self._size]]))
            if depth < _BEAM_DEPTH:
                level = self._unseen(self._extended(level[order[: self._width]], self._moves))
            elif depth == _BEAM_DEPTH:
                level = self._unseen(self._scattered())
        return join(kept)

    def _varied(self, candidates: Floats, order: Integers) -> Integers:
        """That order, except that the best of each set of changed columns comes before any set's second best."""
        sets = (candidates[order] != self._home) @ self._random.randint(2**48, size=len(self._home), dtype=np.int64)
        by_set = np.argsort(sets, kind="stable")
        place_in_set = np.empty(len(sets), np.int64)
        place_in_set[by_set] = np.arange(len(sets)) - np.searchsorted(sets[by_set], sets[by_set])
        return order[np.argsort(place_in_set, kind="stable")]

    def _scattered(self) -> Floats:
        """Every column at random, for a model whose flat scores give the beam no lead."""
        columns, values = self._moves
        drawn = np.tile(self._home, (self._width * len(values), 1))
        for column in np.unique(columns):
            drawn[:, column] = self._random.choice([self._home[column], *values[columns == column]], len(drawn))
        return drawn

    def _towards_examples(self) -> Floats:
        """Real rows with the outcome: whole, only their numbers (a small change each), and half their columns."""
        whole = permitted(self._examples, self._constraints, self._space.pool)
        kept = self._constraints["is_category"], self._random.random_sample(whole.shape) < 0.5
        return np.vstack([whole, *(np.where(columns, self._home, whole) for columns in kept)])

    def _permitted_moves(self, moves: Moves) -> Moves:
        values = permitted_moves(*moves, self._constraints, self._space.pool)
        is_move = (values != self._home[moves.columns]) & np.isfinite(values)
        return Moves(moves.columns[is_move], values[is_move])

    def _extended(self, parents: Floats, moves: Moves) -> Floats:
        """Each parent with each move in a column that it has not changed yet."""
        unchanged = (parents == self._home) | np.isnan(parents)
        parent, move = np.nonzero(unchanged[:, moves.columns])
        children = parents[parent]
        children[np.arange(len(move)), moves.columns[move]] = moves.values[move]
        return children

    def _unseen(self, candidates: Floats) -> Floats:
        return candidates.compress(are_new(candidates, self._memory), axis=0)

    def _measure(self, candidates: Floats, scores: Floats) -> Floats:
        return measure(candidates, scores, self._constraints, *self._settings.wanted)

    def _assess(self, candidates: Floats, scores: Floats) -> Candidates:
        objectives, neighbours = self._measure(candidates, scores), np.full(len(candidates), -1)
        (reach,) = (objectives[:, MISS] == 0).nonzero()
        objectives[reach, PLAUSIBILITY], neighbours[reach] = self._neighbours.nearest(candidates.take(reach, axis=0))
        return Candidates(candidates, scores, objectives, neighbours)

    def _fittest(self, new: Candidates, old: Candidates) -> Candidates:
        """The new win ties, which lets a population drift across a plateau."""
        both = join([new, old])
        return both.take(best_first(both.objectives)[0][: self._size])
