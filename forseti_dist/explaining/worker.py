"""What a worker does with a batch of explanations."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from time import perf_counter
from typing import Any, NamedTuple

from forseti_dist.execution import limits
from forseti_dist.execution.worker import Delivery
from forseti_dist.explaining.pieces import Piece
from forseti_dist.explaining.subject import Subject
from forseti_dist.kinds.evaluate import Failure
from forseti_dist.kinds.failures import described
from forseti_dist.one_core import as_in_a_worker

CONTENT = "explanation"  # the stored column


class Assignment(NamedTuple):
    pieces: Sequence[Piece]
    time_limit: float | None
    is_expendable: bool  # a worker's process, and not the user's own


class Share(NamedTuple):
    """Entries of one piece that are computed together. A piece that is no search has only (0, 0)."""

    piece: int
    entries: list[tuple[int, int]]  # a row's rank, and a population


def work(assignment: Assignment, batch: Sequence[Share]) -> Delivery:
    rows: list[dict[str, Any]] = []
    failures, started = [], perf_counter()
    with nullcontext() if assignment.is_expendable else as_in_a_worker():
        for index, entries in batch:
            piece = assignment.pieces[index]
            try:
                rows += _stored_form(piece, entries, _compute(assignment, piece, entries))
            except Exception as error:
                failures.append(Failure(piece.record.key, 0, described(error, piece.data)))
    return Delivery(rows, None, failures, set(), size_of(batch), perf_counter() - started)


def size_of(batch: Sequence[Share]) -> int:
    return sum(len(share.entries) for share in batch)


def _compute(assignment: Assignment, piece: Piece, entries: list[tuple[int, int]]) -> Sequence[Any]:
    from forseti_dist.explaining.explainers import WHOLE

    if piece.rivals and piece.trial is None:
        raise LookupError("the choice is still open, since a trial of one of its settings failed")
    if piece.record.kind in WHOLE:
        return [WHOLE[piece.record.kind](_subject_of(assignment, piece), **piece.options)]
    return _searches(_Keyed((piece.record.key, assignment.time_limit), assignment, piece)).run(entries)


def _stored_form(piece: Piece, entries: list[tuple[int, int]], found: Sequence[Any]) -> list[dict[str, Any]]:
    """A row's rank takes the place of a trial's repetition."""
    return [
        {
            "key": piece.record.key_of(population),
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
    piece: Piece = field(compare=False)


def _subject_of(assignment: Assignment, piece: Piece) -> Subject:
    return _subject(_Keyed((piece.trial or piece.record.key, assignment.time_limit), assignment, piece))


@lru_cache(maxsize=1)
def _subject(keyed: _Keyed) -> Subject:
    _, time_limit, is_expendable = keyed.assignment
    limit = partial(limits.enforced if is_expendable else limits.interrupting, time_limit)
    return Subject(keyed.piece.data, keyed.piece.trial, limit)


@lru_cache(maxsize=1)
def _searches(keyed: _Keyed) -> Any:
    from forseti_dist.explaining.explainers import Searches

    piece = keyed.piece
    return Searches(_subject_of(keyed.assignment, piece), piece.record.kind == "recourse", **piece.options)


def forget() -> None:
    """Let go of the last model and its rows."""
    _subject.cache_clear()
    _searches.cache_clear()
