"""Each kind of explanation as plain values, which are stored as JSON and need no data to be read."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from forseti_dist.data.privacy import FEWEST_SHARING
from forseti_dist.data.spelling import level_name
from forseti_dist.data.table import MISSING, Column, Floats
from forseti_dist.execution.explanations.model import ExplainedModel
from forseti_dist.explain.core import curves, tree, weights
from forseti_dist.explain.core.importance import permutation_importance
from forseti_dist.explain.core.settings import Interval, SearchSettings
from forseti_dist.explain.core.tables import columns_of, position_of
from forseti_dist.explain.search import recourse
from forseti_dist.explain.search.fronts import Candidates
from forseti_dist.explain.search.ranking import CHANGES, DISTANCE
from forseti_dist.explain.search.searcher import Searcher, Start
from forseti_dist.explain.search.space import Storage

Found = dict[str, Any]


def _permutation(model: ExplainedModel, metrics: list[str], repeats: int) -> Found:
    found = permutation_importance(model.answers, model.test, metrics, repeats, model.seed, unread=model.unread)
    return {"metrics": metrics, **found._asdict()}


def _kl(model: ExplainedModel) -> Found:
    found = weights.kl_weights(weights.likelihoods(model.fitted))
    return {"column": [column.name for column in columns_of(model.train)][: len(found)], "importance": found}


def _ice(model: ExplainedModel, column: str, rows: int | list[int], points: int) -> Found:
    """For so many test rows, or for these rows of the table."""
    numbers = np.array(rows) if isinstance(rows, list) else model.row_numbers[:rows]
    position = position_of(model.train, column, "columns")
    is_feature = position < len(model.train.features)
    grid = curves.grid_of(columns_of(model.train)[position], points, FEWEST_SHARING if is_feature else 1)
    return _if_any(ids=model.ids_of(numbers), weights=model.table.take(numbers).weight) | {
        "column": column,
        "rows": numbers,
        "values": _texts(grid),
        "positions": grid.values if grid.levels is None else np.full(len(grid.values), np.nan),
        "scores": curves.ice(model.answers.probability, model.table.take(numbers), grid, model.unread),
    }


def _flips(model: ExplainedModel, wanted: Interval) -> Found:
    """With every test row's groups, which the audit's searches are later set beside."""
    attributes = [
        {"name": column.name, "levels": column.levels, "values": column.values}
        | recourse.flips(model.answers, model.test, column.name, wanted, model.unread)._asdict()
        for column in model.test.sensitive
    ]
    return {"attributes": attributes, "rows": model.row_numbers, "seed": model.seed} | _if_any(
        weights=model.test.weight
    )


def _tree(model: ExplainedModel, max_depth: int) -> Found:
    importances, rules = tree.summarise_tree(model.train, model.seed, max_depth, FEWEST_SHARING)
    return {
        "importances": list(importances.items()),
        "rules": rules,
        "correlations": weights.correlations(model.train, FEWEST_SHARING),
    }


def _if_any(**given: Any) -> Found:
    return {name: value for name, value in given.items() if value is not None}


WHOLE: dict[str, Callable[..., Found]] = {
    "permutation": _permutation,
    "kl": _kl,
    "ice": _ice,
    "flips": _flips,
    "tree": _tree,
}


class Searches:
    """Counterfactuals for a model's rejected test rows, or for named rows. They go by their rank among those."""

    def __init__(self, model: ExplainedModel, costs_only: bool, named: list[int], **settings: Any) -> None:
        self._model, self._costs_only = model, costs_only
        held = SearchSettings(**settings).holding(model.unread)
        # A change is written out, so it may not be to another person's value.
        storage = {column.name: Storage(fewest=FEWEST_SHARING) for column in columns_of(model.train)}
        self._searcher = Searcher(model.answers.for_outcome(held.wanted), model.train, held, storage)
        numbers = np.array(named) if named else model.row_numbers
        values = self._searcher.values_of(model.table.take(numbers))
        searched = slice(None) if named else ~self._searcher.has_outcome(values)
        self._values, self._row_numbers = values[searched], numbers[searched]

    def run(self, searches: Sequence[tuple[int, int]]) -> list[Found | None]:
        """For each rank and population; None where the model rejects fewer rows than that."""
        real = [(rank, population) for rank, population in searches if rank < len(self._values)]
        starts = [Start(self._values[rank], population) for rank, population in real]
        found = self._searcher.search(starts, self._model.seed)
        if not self._costs_only:
            found = self._searcher.rescored(found, self._model.answers.probability)
        fronts = dict(zip(real, found, strict=True))
        return [self._described(each[0], fronts[each]) if each in fronts else None for each in searches]

    def _described(self, rank: int, front: Candidates) -> Found:
        row = {"row": self._row_numbers[rank]}
        if not (self._costs_only and len(front.objectives)):  # the audit lists only those for whom nothing is found
            row |= _if_any(ids=self._model.ids_of(self._row_numbers[[rank]]))
        if self._costs_only:
            return row | {"least": np.fmin.reduce(front.objectives[:, [CHANGES, DISTANCE]], initial=np.nan)}
        if len(unchanged := np.flatnonzero(front.objectives[:, CHANGES] == 0)):  # a named row that has the outcome
            front = front.take(unchanged)
        original, *texts = self._as_texts(np.vstack([self._values[rank], front.values]))
        names = [column.name for column in columns_of(self._model.test)]
        return row | {"columns": names, "original": original, "texts": texts, "front": front}

    def _as_texts(self, values: Floats) -> list[tuple[str, ...]]:
        return list(zip(*map(_texts, columns_of(self._searcher.table_of(values))), strict=True))


def _texts(column: Column) -> list[str]:
    if column.levels is None:
        return [MISSING if np.isnan(value) else level_name(value) for value in column.values.tolist()]
    return [MISSING if code < 0 else column.levels[code] for code in column.values.tolist()]
