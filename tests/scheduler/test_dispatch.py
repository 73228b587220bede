"""The scheduler by itself, with kinds of task that no job has."""

import os
import sys
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest

from forseti_dist.scheduler import dispatch, progress, quarantine
from forseti_dist.scheduler.dispatch import Scheduler
from forseti_dist.scheduler.pools import Lost
from forseti_dist.scheduler.retries import NOT_TRIED
from forseti_dist.scheduler.tasks import BatchResult, Round, TaskGroup, TaskKind


class Draws(TaskKind):
    """A seeded function of each setting, as a user's might be."""

    def run(self, data, keys, item, limit):
        return [(key, item, np.random.default_rng([item, ord(key)]).normal(data[key])) for key in keys]


class Exits(TaskKind):
    def run(self, data, keys, item, limit):
        return [os._exit(7) if (key, item) == ("b", 3) else (key, item) for key in keys]


def round_of(keys, items, kind=None, **options):
    return Round([TaskGroup(kind or Draws(), 0, tuple(keys), items)], **options)


def halved(workers):
    """Successive halving: each round's results decide which settings go on."""
    means, results = dict(zip("abcdefgh", np.linspace(0, 1, 8), strict=True)), []

    def rounds():
        keys, start = list(means), 0
        while keys:
            yield round_of(keys, range(start, start := start + 10))
            totals = {key: sum(value for own, _, value in sorted(results) if own == key) for key in keys}
            keys = sorted(keys, key=totals.get, reverse=True)[: len(keys) // 2]

    with Scheduler([means], workers) as scheduler:
        scheduler.run(rounds(), lambda batch: results.extend(batch.results))
    return sorted(results)


@pytest.mark.long
def test_a_source_that_decides_from_results_ends_alike_on_any_number_of_workers():
    here = halved(0)
    assert sorted(Counter(key for key, *_ in here).values()) == [10, 10, 10, 10, 20, 20, 30, 40]
    assert halved(1) == halved(2) == here


@pytest.mark.skipif(sys.platform == "win32", reason="has no quarantine")
def test_a_task_that_kills_its_worker_fails_alone_and_by_name():
    done = BatchResult()
    with Scheduler([None], 2) as scheduler:
        scheduler.run([round_of("abc", range(8), Exits())], done.add)
    assert done.failures == [("b", 3, "Crash: its process ended with exit code 7")]
    assert len(set(done.results)) == len(done.results) == 23


class ScriptedPool:
    """Finishes the oldest batch with `answer(batch, the others in flight)`: its seconds, or `Lost`."""

    workers, capacity = 2, 4

    def __init__(self, answer):
        self.answer, self.in_flight, self.submitted, self.begun = answer, {}, [], 0

    def begin(self, work, shared):
        self.begun += 1

    def submit(self, ticket, batch):
        self.in_flight[ticket] = batch
        self.submitted.append(batch)
        assert len(self.in_flight) <= self.capacity

    def collect(self):
        batch = self.in_flight.pop(ticket := next(iter(self.in_flight)))
        answer = self.answer(batch, self.in_flight)
        return [(ticket, answer if isinstance(answer, Lost) else BatchResult(list(batch.items), [], answer))]


@pytest.fixture
def scripted(monkeypatch):
    def run(answer, *rounds):
        pool, done = ScriptedPool(answer), BatchResult()
        monkeypatch.setattr(dispatch, "open_pool", lambda *_: nullcontext(pool))
        with Scheduler([None], 2) as scheduler:
            scheduler.run(rounds, done.add)
        return pool, done

    monkeypatch.setattr(quarantine, "IS_POSSIBLE", True)
    return run


def test_batches_grow_with_the_run_and_shrink_at_its_end(scripted):
    pool, done = scripted(lambda batch, _: 0.02 * batch.size, round_of("a", range(100_000)))
    assert sorted(done.results) == list(range(100_000))
    sizes = [batch.size for batch in pool.submitted]
    assert sizes[0] == sizes[-1] == 1
    assert 0.02 * max(sizes) == pytest.approx(40, abs=0.1)
    assert len(sizes) < 250


def test_a_later_round_has_the_inputs_and_costs_of_an_earlier_one(scripted):
    rounds = round_of("ab", range(1000)), round_of("c", range(5)), round_of("b", range(1000, 9000))
    pool, _ = scripted(lambda batch, _: 0.01 * batch.size, *rounds)
    first_sizes = {keys: next(each.size for each in pool.submitted if each.keys == (keys,)) for keys in "bc"}
    assert pool.begun == first_sizes["c"] == 1
    assert first_sizes["b"] > 100


def test_only_the_guilty_item_of_a_long_batch_is_lost(scripted):
    pool, done = scripted(
        lambda batch, _: Lost("crash") if 5000 in batch.items else 0.01 * batch.size, round_of("a", range(10_000))
    )
    assert done.failures == [("a", 5000, "crash")]
    assert sorted([*done.results, 5000]) == list(range(10_000))
    assert [batch.is_quarantined for batch in pool.submitted if list(batch.items) == [5000]] == [False, *[True] * 3]


def test_what_lacked_memory_is_last_tried_with_nothing_beside_it(scripted):
    _, done = scripted(
        lambda batch, others: Lost("memory", lacked_memory=True) if 3 in batch.items and others else 60.0,
        round_of("a", range(20)),
    )
    assert (sorted(done.results), done.failures) == (list(range(20)), [])


def test_without_a_quarantine_a_lost_item_is_tried_key_by_key(scripted, monkeypatch):
    monkeypatch.setattr(quarantine, "IS_POSSIBLE", False)
    pool, done = scripted(lambda batch, _: Lost("crash") if "b" in batch.keys else 1.0, round_of("ab", [5]))
    assert ["".join(batch.keys) for batch in pool.submitted] == ["ab", "a", "b", "b", "b"]
    assert done.failures == [("b", 5, "crash")]


def test_a_key_that_is_given_up_stays_so_in_later_rounds(scripted):
    rounds = round_of("ab", range(30)), round_of("ab", range(30, 40))
    _, done = scripted(lambda batch, _: Lost("crash") if "b" in batch.keys else 1.0, *rounds)
    assert sorted(done.results) == sorted(item for _, item, _ in done.failures) == list(range(40))
    assert {(key, error) for key, item, error in done.failures if item >= 30} == {("b", NOT_TRIED)}


def test_a_log_shows_the_count_and_the_time_that_it_is_told(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    with progress.progress_bar(round_of("a", range(100), stored=5), True) as advance:
        advance(1, None)
        advance(98, 149.5)
    assert capsys.readouterr().err.splitlines() == [
        "5 of 105 tasks are already stored.",
        "Starting 100 tasks.",
        "6/105 tasks, time left -:--:--",
        "104/105 tasks, time left 0:02:30",
    ]


def test_a_round_that_may_be_brief_is_shown_only_if_it_is_not(capsys):
    with progress.progress_bar(round_of("a", range(100), may_be_brief=True), True) as advance:
        advance(1, 0.5)
        assert not capsys.readouterr().err
        advance(1, 60)
        assert capsys.readouterr().err == "Starting 100 tasks.\n"
