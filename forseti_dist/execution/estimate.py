"""A dry run: how many trials are left, and how long they might take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, zip_longest
from statistics import fmean

from forseti_dist.base.errors import counted
from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.base.threads import cores
from forseti_dist.execution.trials.calls import Calls
from forseti_dist.execution.trials.evaluate import Trials
from forseti_dist.execution.trials.pending import PendingTrials
from forseti_dist.job.experiment import Experiment
from forseti_dist.job.plan import details_needed
from forseti_dist.job.planned import Planned, PlannedCalls
from forseti_dist.scheduler.limits import Limit, interrupting
from forseti_dist.scheduler.opening import open_pool
from forseti_dist.scheduler.tasks import TaskGroup
from forseti_dist.store import Store

_SECONDS_TO_SAMPLE = 5.0
_KEYS_PER_SAMPLE = 8
_MOST_REPETITIONS_TIMED = 100


@dataclass(frozen=True)
class Estimate:
    """
    Attributes:
        trials: All of the job's.
        stored: Those that the folder holds already.
        workers: Those that would share the rest.
        worker_seconds: The rest's time on one worker, or None if no trial succeeded to go by.
    """

    trials: int
    stored: int
    workers: int
    worker_seconds: float | None

    @property
    def seconds(self) -> float | None:
        """On all workers, without starting and analysis."""
        left = self.trials - self.stored
        return self.worker_seconds and self.worker_seconds / min(self.workers, left)

    def __str__(self) -> str:
        counts = f"{counted(self.trials, 'trial')}: {self.stored:,} stored, {self.trials - self.stored:,} to run."
        if self.seconds is None:
            return f"{counts} Those that were tried failed, so their time is unknown."
        time = timedelta(seconds=max(1, round(self.seconds)))
        return f"{counts} About {time} on {counted(self.workers, 'worker')}, once started." if self.seconds else counts


def estimate(
    job: Experiment, planned: Sequence[Planned], store: Store, workers: int | None, address: str | None
) -> Estimate:
    """From the stored trials' times, and for other models from a few trials in this process."""
    pending = PendingTrials(planned, job.repetitions, store.stored_repetitions(details_needed(planned)))
    counts = pending.counts()
    seconds = _stored_seconds(store, {key for by_key in counts for key in by_key})
    seconds |= _sampled_seconds(planned, [[key for key in by_key if key not in seconds] for by_key in counts], job)
    if address and pending.trials:
        with open_pool(workers, address) as pool:
            workers = pool.workers
    total = _total(counts, seconds) if seconds or not pending.trials else None
    return Estimate(
        pending.stored + pending.trials, pending.stored, cores() if workers is None else workers or 1, total
    )


def _stored_seconds(store: Store, keys: set[str]) -> dict[str, float]:
    trials = store.trials(["trial_seconds"], _MOST_REPETITIONS_TIMED, keys)
    return trials.groupby("key", observed=True)["trial_seconds"].mean().to_dict() if len(trials) else {}


@as_in_a_worker()
def _sampled_seconds(planned: Sequence[Planned], untimed: list[list[str]], job: Experiment) -> dict[str, float]:
    seconds: dict[str, float] = {}
    by_turns = chain.from_iterable(zip_longest(*(_samples(at, planned[at], keys) for at, keys in enumerate(untimed))))
    for sample in filter(None, by_turns):
        for _ in range(2):  # a first fit is slower than the later ones
            if sum(seconds.values()) < _SECONDS_TO_SAMPLE:
                rows = sample.run(planned[sample.input], Limit(interrupting, job.time_limit)).results
                seconds |= {row["key"]: row["trial_seconds"] for row in rows}
    return seconds


def _samples(dataset: int, data: Planned, keys: list[str]) -> Iterator[TaskGroup]:
    """Each spans the whole list, so that the first few stand for a sweep."""
    step = -(-len(keys) // _KEYS_PER_SAMPLE)
    kind = Calls() if isinstance(data, PlannedCalls) else Trials()
    return (TaskGroup(kind, dataset, tuple(keys[start::step]), [0]) for start in range(step))


def _total(counts: list[dict[str, int]], seconds: dict[str, float]) -> float:
    total = 0.0
    for by_key in filter(None, counts):
        usual = fmean([seconds[key] for key in by_key if key in seconds] or seconds.values())
        total += sum(count * seconds.get(key, usual) for key, count in by_key.items())
    return total
