"""The driver's side: pending trials out, and results or failures back."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from forseti_dist.execution.trials import quarantine
from forseti_dist.execution.trials.evaluate import Outcome
from forseti_dist.execution.trials.pending import Pending
from forseti_dist.execution.trials.worker import Assignment, BatchResult, work
from forseti_dist.job.plan import PlainUnit, PlannedData, Unit
from forseti_dist.scheduler.batching import stream
from forseti_dist.scheduler.lanes import Lane, Schedule
from forseti_dist.scheduler.pools import InProcessPool, Lost, Pool

FAILURES_TO_GIVE_UP = 20
_FAILURES_EACH_IF_ALL_FAIL = 3


def run_trials(
    pool: Pool, planned: list[PlannedData], pending: Pending, time_limit: float | None, owns_cores: bool = False
) -> Iterator[BatchResult]:
    """Every pending trial comes back once, as a result or a failure. Empties `planned`.

    With `owns_cores`, trials that are too few to keep all workers busy share out the idle cores as threads.
    """
    series = pending.series(pool.workers)
    total = sum(each.total for each in series)
    threads = math.ceil(pool.workers / pending.splits) if owns_cores and 0 < total < 2 * pool.workers else 1
    is_expendable = not isinstance(pool, InProcessPool)
    pool.begin(work, Assignment(planned.copy(), time_limit, is_expendable, threads))
    planned.clear()  # the pool holds the tables now, once for each node
    triage = _Triage(pending)
    schedule = Schedule(Lane(triage.worth_trying(each.units()), each.total, each.dataset) for each in series)
    for batch, result in stream(pool, schedule, lambda found: found.seconds, _suspects):
        is_lost = isinstance(result, Lost)
        result = BatchResult.of(Outcome().fail([Unit(*batch[0])], result.cause)) if is_lost else result
        triage.note(result)
        yield result._replace(seconds_left=schedule.seconds_left(pool.workers))
    yield BatchResult.of(triage.untried)


def _suspects(plain: PlainUnit) -> list[PlainUnit]:
    """What a lost unit runs again as: whole in quarantine, and if it is lost even there, trial by trial."""
    unit = Unit(*plain)
    if quarantine.IS_POSSIBLE and not unit.is_suspect:
        return [unit._replace(is_suspect=True)]
    return [unit._replace(keys=(key,)) for key in unit.keys] if len(unit.keys) > 1 else []


class _Triage:
    """Gives up on a model that keeps failing on a dataset and has never given a result there."""

    def __init__(self, pending: Pending) -> None:
        self.untried = Outcome()
        self._proven, self._hopeless = set(pending.proven), set[str]()
        self._datasets = pending.keys
        self._failures: Counter[str] = Counter()

    def note(self, result: BatchResult) -> None:
        self._proven |= result.succeeded
        if result.failures or self._hopeless & result.succeeded:
            self._failures.update(failure.key for failure in result.failures)
            self._hopeless = {key for keys in self._datasets for key in self._hopeless_among(keys)}

    def _hopeless_among(self, keys: list[str]) -> list[str]:
        """When all of a dataset's models fail, their failures count together: a wide sweep has few of each."""
        failures = [0 if key in self._proven else self._failures[key] for key in keys]
        if sum(failures) >= FAILURES_TO_GIVE_UP and min(failures) >= _FAILURES_EACH_IF_ALL_FAIL:
            return keys
        return [key for key, times in zip(keys, failures, strict=True) if times >= FAILURES_TO_GIVE_UP]

    def worth_trying(self, units: Iterable[PlainUnit]) -> Iterator[PlainUnit]:
        for unit in units:
            if not self._hopeless:
                yield unit
            elif (rest := self._without_hopeless(Unit(*unit))).keys:
                yield rest

    def _without_hopeless(self, unit: Unit) -> Unit:
        dropped = unit._replace(keys=tuple(key for key in unit.keys if key in self._hopeless))
        self.untried.fail([dropped], f"not tried, after {FAILURES_TO_GIVE_UP} failures and no result")
        return unit._replace(keys=tuple(key for key in unit.keys if key not in self._hopeless))
