"""Counterfactuals for many rows: the searches advance side by side, and share each call of the model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.base.seeds import seed_of
from forseti_dist.data.table import Floats, Table
from forseti_dist.explain.core.settings import SIDE_BY_SIDE, SearchSettings, within
from forseti_dist.explain.core.tables import Score, as_matrix, columns_of, from_matrix, rows_per_call
from forseti_dist.explain.search.evolution import Ground, Steps, evolve
from forseti_dist.explain.search.fronts import Candidates
from forseti_dist.explain.search.neighbours import Neighbours
from forseti_dist.explain.search.space import Space, Storage

_COLUMNS_SIDE_BY_SIDE = 1024  # fewer searches at once in a wide table, for the memory
_EXAMPLES = 256
_ROWS_SCORED_AT_FIRST = 2048


class Start(NamedTuple):
    """One search: a row's values, as `Searcher.values_of` gives them, and which of its populations."""

    row: Floats
    population: int = 0


class Searcher:
    """Built once per model and background data. It can be pickled if `score` can."""

    def __init__(
        self, score: Score, background: Table, settings: SearchSettings, storage: Mapping[str, Storage] | None = None
    ) -> None:
        self._score, self.settings = score, settings
        space = Space(background, settings, storage or {})
        self._layout = from_matrix(background, space.background[:, :0])
        neighbours = Neighbours(space.background, space.weights)
        self._ground = Ground(settings, space, neighbours, self._examples(space))

    def values_of(self, rows: Table) -> Floats:
        """[row, column]. The rows need the columns and levels of the background data, as the parts of a split have."""
        if [(c.name, c.levels) for c in columns_of(rows)] != [(c.name, c.levels) for c in columns_of(self._layout)]:
            raise InputError("the rows and the reference should have the same columns and categories")
        return np.ascontiguousarray(as_matrix(rows).T)

    def table_of(self, values: Floats) -> Table:
        return from_matrix(self._layout, values.T)

    def scores(self, values: Floats, score: Score | None = None) -> Floats:
        step, score = rows_per_call(values.shape[1]), score or self._score
        parts = [score(self.table_of(values[start : start + step])) for start in range(0, len(values), step)]
        return np.concatenate([np.empty(0), *parts])

    def rescored(self, fronts: list[Candidates], probability: Score) -> list[Candidates]:
        """With the model's own probabilities, after a search that went by its decisions."""
        if not fronts or probability is self._score:
            return fronts
        scores = self.scores(np.concatenate([front.values for front in fronts]), probability)
        parts = np.split(scores, np.cumsum([len(front.scores) for front in fronts]))
        return [front._replace(scores=part) for front, part in zip(fronts, parts, strict=False)]

    def has_outcome(self, values: Floats) -> np.ndarray:
        return within(self.scores(values), self.settings.wanted)

    def search(self, starts: Sequence[Start], seed: int) -> list[Candidates]:
        """The front of each search, for rows that lack the outcome. It is empty if nothing was found."""
        fronts, step = [], min(SIDE_BY_SIDE, max(1, _COLUMNS_SIDE_BY_SIDE // len(self._ground.space.weights)))
        for first in range(0, len(starts), step):
            some = starts[first : first + step]
            fronts += self._side_by_side([evolve(self._ground, start.row, self._seed(start, seed)) for start in some])
        return fronts

    def _seed(self, start: Start, seed: int) -> int:
        """From what the row holds, so that its place and company make no difference."""
        cells = [
            value if column.levels is None or value < 0 else column.levels[int(value)]
            for column, value in zip(columns_of(self._layout), start.row.tolist(), strict=True)
        ]
        return seed_of("counterfactuals", seed, start.population, cells)

    def _side_by_side(self, searches: list[Steps]) -> list[Candidates]:
        fronts: dict[int, Candidates] = {}
        asked: dict[int, Floats] = {}

        def advance(index: int, scores: Floats | None) -> None:
            try:
                asked[index] = next(searches[index]) if scores is None else searches[index].send(scores)
            except StopIteration as finished:
                fronts[index] = finished.value
                asked.pop(index, None)

        for index in range(len(searches)):
            advance(index, None)
        while asked:
            scores, end = self.scores(np.concatenate(list(asked.values()))), 0
            for index, candidates in list(asked.items()):
                start, end = end, end + len(candidates)
                advance(index, scores[start:end])
        return [fronts[index] for index in range(len(searches))]

    def _examples(self, space: Space) -> Floats:
        """Some background rows that have the outcome. All are scored only if such rows are rare."""
        columns, rows = space.background.shape
        if not space.weights.all():
            # The model cannot be asked about rows that lack a column, so any will have to do.
            return np.ascontiguousarray(space.background[:, :: -(-rows // (4 * _EXAMPLES))].T)
        stride, found = -(-rows // _ROWS_SCORED_AT_FIRST), np.empty((0, columns))
        for offset in range(stride):
            values = space.background[:, offset::stride].T
            found = np.concatenate([found, values[self.has_outcome(values)]])
            if len(found) >= _EXAMPLES:
                break
        return np.ascontiguousarray(found[:: max(1, -(-len(found) // _EXAMPLES))])
