"""What a worker does with a batch of units."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.execution.trials import quarantine
from forseti_dist.execution.trials.evaluate import Failure, Outcome, evaluate
from forseti_dist.job.plan import PlainUnit, PlannedData, Unit
from forseti_dist.scheduler import limits
from forseti_dist.store.parts import encode

# A shorter batch's rows go back as they are: a short study's workers then never load PyArrow.
_SECONDS_WORTH_A_PART = 1.0


class Assignment(NamedTuple):
    planned: Sequence[PlannedData]
    time_limit: float | None
    is_expendable: bool  # a worker's process, and not the user's own
    threads: int = 1


class BatchResult(NamedTuple):
    """A batch's results: as `rows`, or as a finished `part` that the driver only writes."""

    rows: list[dict[str, Any]]
    part: NDArray[np.uint8] | None  # an array, which Ray and pickle pass on without copying
    failures: list[Failure]
    succeeded: set[str]
    trials: int
    seconds: float
    seconds_left: float | None = None  # of the whole run, as the driver reckons

    @classmethod
    def of(cls, outcome: Outcome, seconds_if_failed: float = 0.0) -> "BatchResult":
        rows, failures = outcome.rows, outcome.failures
        seconds = seconds_if_failed if failures else sum(row["trial_seconds"] for row in rows)
        part = np.frombuffer(encode(rows), np.uint8) if rows and seconds >= _SECONDS_WORTH_A_PART else None
        return cls(
            rows if part is None else [],
            part,
            failures,
            {row["key"] for row in rows},
            len(rows) + len(failures),
            seconds,
        )


def work(assignment: Assignment, units: Sequence[PlainUnit]) -> BatchResult:
    planned, time_limit, is_expendable, threads = assignment
    started = perf_counter()
    if (first := Unit(*units[0])).is_suspect:  # a suspect travels alone
        outcome = quarantine.quarantined(planned, first, time_limit)
    else:
        limit = partial(limits.enforced if is_expendable else limits.interrupting, time_limit)
        with nullcontext() if is_expendable else as_in_a_worker():
            outcome = evaluate(planned, units, limit, threads)
    return BatchResult.of(outcome, perf_counter() - started)
