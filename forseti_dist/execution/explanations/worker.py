"""What a worker does with a batch of explanations."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from time import perf_counter
from typing import Any, NamedTuple

from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.execution.explanations.subject import Subject
from forseti_dist.execution.explanations.tasks import ExplanationTask
from forseti_dist.execution.failures import described
from forseti_dist.execution.trials.evaluate import Failure
from forseti_dist.execution.trials.worker import BatchResult
from forseti_dist.scheduler import limits
from forseti_dist.store import CONTENT


class Assignment(NamedTuple):
    tasks: Sequence[ExplanationTask]
    time_limit: float | None
    is_expendable: bool  # a worker's process, and not the user's own


class Share(NamedTuple):
    """Entries of one task that are computed together. A task that is no search has only (0, 0)."""

    task: int
    entries: list[tuple[int, int]]  # a row's rank, and a population


def work(assignment: Assignment, batch: Sequence[Share]) -> BatchResult:
    rows: list[dict[str, Any]] = []
    failures, started = [], perf_counter()
    with nullcontext() if assignment.is_expendable else as_in_a_worker():
        for index, entries in batch:
            task = assignment.tasks[index]
            try:
                rows += _stored_form(task, entries, _compute(assignment, task, entries))
            except Exception as error:
                failures.append(Failure(task.record.key, 0, described(error, task.data)))
    return BatchResult(rows, None, failures, set(), size_of(batch), perf_counter() - started)


def size_of(batch: Sequence[Share]) -> int:
    return sum(len(share.entries) for share in batch)


def _compute(assignment: Assignment, task: ExplanationTask, entries: list[tuple[int, int]]) -> Sequence[Any]:
    from forseti_dist.execution.explanations.explainers import WHOLE

    if task.candidates and task.trial is None:
        raise LookupError("the choice is still open, since a trial of one of its settings failed")
    if task.record.kind in WHOLE:
        return [WHOLE[task.record.kind](_subject_of(assignment, task), **task.options)]
    return _searches(_Keyed((task.record.key, assignment.time_limit), assignment, task)).run(entries)


def _stored_form(task: ExplanationTask, entries: list[tuple[int, int]], found: Sequence[Any]) -> list[dict[str, Any]]:
    """A row's rank takes the place of a trial's repetition."""
    return [
        {
            "key": task.record.key_of(population),
            "repetition": rank,
            CONTENT: json.dumps(content, default=lambda array: array.tolist()),
        }
        for (rank, population), content in zip(entries, found, strict=True)
    ]


@dataclass(frozen=True)
class _Keyed:
    """Each task gets its own copy of the assignment, so only the key says what a process has built before."""

    key: tuple[str, float | None]
    assignment: Assignment = field(compare=False)
    task: ExplanationTask = field(compare=False)


def _subject_of(assignment: Assignment, task: ExplanationTask) -> Subject:
    return _subject(_Keyed((task.trial or task.record.key, assignment.time_limit), assignment, task))


@lru_cache(maxsize=1)
def _subject(keyed: _Keyed) -> Subject:
    _, time_limit, is_expendable = keyed.assignment
    limit = partial(limits.enforced if is_expendable else limits.interrupting, time_limit)
    return Subject(keyed.task.data, keyed.task.trial, limit)


@lru_cache(maxsize=1)
def _searches(keyed: _Keyed) -> Any:
    from forseti_dist.execution.explanations.explainers import Searches

    task = keyed.task
    return Searches(_subject_of(keyed.assignment, task), task.record.kind == "recourse", **task.options)


def forget() -> None:
    """Let go of the last model and its rows."""
    _subject.cache_clear()
    _searches.cache_clear()
