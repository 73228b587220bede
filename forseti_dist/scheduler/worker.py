"""What a worker does with a batch."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.scheduler.limits import Limit, enforced, interrupting
from forseti_dist.scheduler.quarantine import quarantined
from forseti_dist.scheduler.tasks import BatchResult, TaskGroup


class Shared(NamedTuple):
    """What is sent to each node once."""

    inputs: Sequence[Any]
    time_limit: float | None
    is_expendable: bool  # a worker's process, and not the user's own


def work(shared: Shared, batch: TaskGroup) -> BatchResult:
    data = shared.inputs[batch.input]
    if batch.is_quarantined:
        done = quarantined(batch, data, shared.time_limit)
    else:
        with as_in_a_worker() if batch.kind.keeps_to_one_core and not shared.is_expendable else nullcontext():
            done = batch.run(data, Limit(enforced if shared.is_expendable else interrupting, shared.time_limit))
    done.results = batch.kind.pack(done.results, done.seconds)
    return done
