"""Explanations as a kind of task."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from forseti_dist.execution.explanations.model import ExplainedModel
from forseti_dist.execution.explanations.tasks import ExplanationTask
from forseti_dist.execution.failures import described
from forseti_dist.job.planned import PlannedData
from forseti_dist.scheduler.limits import Limit
from forseti_dist.scheduler.tasks import Keys, TaskKind
from forseti_dist.store import CONTENT

Entries = list[tuple[int, int]]  # each a row's rank and a population; what is no search has only (0, 0)

_latest: dict[Callable[..., Any], tuple[Hashable, Any]] = {}


@dataclass(frozen=True)
class Explanation(TaskKind):
    """An item is entries that are computed together. In the store, a row's rank takes the place of a repetition."""

    task: ExplanationTask
    describe = staticmethod(described)

    def load(self, data: PlannedData, keys: Keys) -> None:
        import_module("forseti_dist.execution.explanations.explainers")
        if self.task.trial:
            data.trials[self.task.trial].learner.load()

    def run(self, data: PlannedData, keys: Keys, item: Entries, limit: Limit) -> Iterator[dict[str, Any]]:
        from forseti_dist.execution.explanations.explainers import WHOLE, Searches

        task, record = self.task, self.task.record
        if task.candidates and task.trial is None:
            raise LookupError("the choice is still open, since a trial of one of its settings failed")
        model = _kept((task.trial or record.key, limit), ExplainedModel, data, task.trial, limit)
        if record.kind in WHOLE:
            found = [WHOLE[record.kind](model, **task.options)]
        else:
            found = _kept((record.key, limit), Searches, model, record.kind == "recourse", **task.options).run(item)
        for (rank, population), content in zip(item, found, strict=True):
            text = json.dumps(content, default=lambda array: array.tolist())
            yield {"key": record.key_of(population), "repetition": rank, CONTENT: text}

    def count(self, items: Sequence[Entries]) -> int:
        return sum(map(len, items))


def _kept(key: Hashable, build: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Each batch gets its own copy of the data, so only the key says what this process has built before."""
    if build not in _latest or _latest[build][0] != key:
        _latest[build] = key, build(*arguments, **options)
    return _latest[build][1]


def forget() -> None:
    """Let go of the last model and its rows."""
    _latest.clear()
