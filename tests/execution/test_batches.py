"""Work of uneven cost, on workers whose clock is made up."""

import heapq
from collections import Counter
from contextlib import nullcontext
from unittest.mock import patch

import pytest

from forseti_dist.execution.trials.pending import PendingTrials
from forseti_dist.job.planned import PlannedCalls
from forseti_dist.scheduler import dispatch
from forseti_dist.scheduler.tasks import BatchResult

CHEAP, COSTLY = 0.004, 5.0


class SimulatedPool:
    """Each batch goes to the worker that is free first, and takes what its trials cost."""

    def __init__(self, workers, costs):
        self.workers, self.capacity, self.costs = workers, 2 * workers, costs
        self.now, self.free, self.running, self.batches = 0.0, [0.0] * workers, [], []

    def begin(self, work, shared):
        pass

    def submit(self, ticket, batch):
        trials = [(key, repetition) for repetition in batch.items for key in batch.keys]
        seconds = sum(self.costs[key] for key, _ in trials)
        end = max(self.now, heapq.heappop(self.free)) + seconds
        heapq.heappush(self.free, end)
        heapq.heappush(self.running, (end, ticket, BatchResult(seconds=seconds)))
        self.batches.append(trials)

    def collect(self):
        self.now, ticket, result = heapq.heappop(self.running)
        return [(ticket, result)]


def simulated(datasets, models, repetitions, workers, is_costly, stored=None):
    """The pool afterwards, and each moment at which the time left was told, with that time."""
    costs = {(data, model): COSTLY if is_costly(data, model) else CHEAP for data in range(datasets) for model in models}
    planned = [PlannedCalls(0, {(data, model): None for model in models}) for data in range(datasets)]
    pool, pending = SimulatedPool(workers, costs), PendingTrials(planned, repetitions, stored or {})
    told = []
    bar = nullcontext(lambda _, seconds_left: told.append((pool.now, seconds_left)))
    with (
        patch.multiple(dispatch, open_pool=lambda *_: nullcontext(pool), progress_bar=lambda *_: bar),
        dispatch.Scheduler(planned, workers) as scheduler,
    ):
        scheduler.run([pending.round(workers)], lambda _: None)
    return pool, [(now, left) for now, left in told if left is not None]


@pytest.mark.parametrize("workers", [2, 5])
@pytest.mark.parametrize("place", [0, 13, 25])
@pytest.mark.parametrize(
    ("datasets", "models", "is_costly"),
    [
        pytest.param(26, 3, lambda place, data, model: data == place, id="dataset"),
        pytest.param(26, 3, lambda place, data, model: (data, model) == (place, 1), id="model on one dataset"),
        pytest.param(1, 26, lambda place, data, model: model == place, id="model"),
        pytest.param(1, 260, lambda place, data, model: model == 10 * place, id="setting of a wide sweep"),
    ],
)
def test_what_is_costly_is_shared_among_workers_and_time_left_is_true(datasets, models, is_costly, place, workers):
    pool, told = simulated(datasets, range(models), 30, workers, lambda *trial: is_costly(place, *trial))
    assert Counter(trial for batch in pool.batches for trial in batch) == Counter(
        (key, repetition) for key in pool.costs for repetition in range(30)
    )
    assert pool.now <= 1.2 * 30 * sum(pool.costs.values()) / workers
    assert told[0][0] < pool.now / 2
    for now, left in told:
        assert left == pytest.approx(pool.now - now, abs=0.25 * pool.now)


@pytest.mark.parametrize(
    ("datasets", "is_costly"), [(1, lambda data, model: model >= 96), (26, lambda data, model: data == 25)]
)
def test_a_single_repetition_is_shared_too(datasets, is_costly):
    pool, _ = simulated(datasets, range(100), 1, 2, is_costly)
    assert pool.now <= 1.2 * sum(pool.costs.values()) / 2


def test_a_long_study_of_cheap_trials_takes_few_batches():
    pool, _ = simulated(1, range(6), 100_000, 2, lambda *_: False)
    assert len(pool.batches) < 200


def test_scattered_gaps_are_filled_in_few_batches():
    pool, _ = simulated(1, range(2), 10_000, 2, lambda *_: False, {(0, 0): range(0, 10_000, 2)})
    assert len({trial for batch in pool.batches for trial in batch}) == sum(map(len, pool.batches)) == 15_000
    assert len(pool.batches) < 200
