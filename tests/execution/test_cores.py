"""Where a job runs when the user does not say, and how a single split shares the cores."""

from contextlib import contextmanager

import pandas as pd
import pytest
from helpers import run_here, untimed

import forseti_dist
from forseti_dist.data import matrix, table
from forseti_dist.execution.trials.evaluate import Trials
from forseti_dist.models.forest.core import forest
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.networks.core import structure
from forseti_dist.scheduler import dispatch
from forseti_dist.scheduler.pools import InProcessPool


@pytest.fixture
def opened(monkeypatch):
    """The pools that a run asks for. Each claims four workers, and runs here."""
    asked = []

    @contextmanager
    def open_pool(workers, address):
        asked.append(workers)
        pool = InProcessPool()
        pool.workers = 1 if workers == 0 else 4
        yield pool

    monkeypatch.setattr(dispatch, "open_pool", open_pool)
    return asked


def run(job, folder, **options):
    return untimed(forseti_dist.run(job, folder, progress=False, report=False, **options).results)


@pytest.mark.parametrize(
    ("changes", "workers", "expected"),
    [
        ({}, None, []),
        ({}, 2, [2]),
        ({"time_limit": 60}, None, [None]),
        ({"repetitions": 101}, None, [None]),
        ({"models.nb": {"kind": "group_threshold", "base": {"kind": "sklearn.naive_bayes.GaussianNB"}}}, None, [None]),
    ],
)
def test_only_a_light_job_of_our_own_models_goes_without_ray(changes, workers, expected, job, tmp_path, opened):
    run(job, tmp_path, overrides=changes, workers=workers)
    assert opened == expected


def test_ray_takes_the_rest_of_a_job_that_drags_on(job, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_MOST_SECONDS_HERE", 0)
    here, evaluate = [], Trials.run
    with monkeypatch.context() as patch:
        patch.setattr(Trials, "run", lambda *arguments: here.append(arguments[3]) or evaluate(*arguments))
        results = run(job, tmp_path / "handed over")
    assert here == [0]
    pd.testing.assert_frame_equal(results, untimed(run_here(job, tmp_path / "here").results), check_exact=True)


@pytest.mark.parametrize(("repetitions", "threads"), [(1, 4), (2, 2), (4, 1)])
def test_idle_cores_become_threads(repetitions, threads, job, tmp_path, opened, monkeypatch):
    given, evaluate = set(), Trials.run
    monkeypatch.setattr(Trials, "run", lambda *arguments: given.add(arguments[0].threads) or evaluate(*arguments))
    run(job, tmp_path, workers=4, overrides={"repetitions": repetitions})
    assert given == {threads}


def test_threads_change_no_number(job, tmp_path, opened, monkeypatch):
    job = {"data": job["data"], "repetitions": 1, "models": {kind: {"kind": kind} for kind in KINDS}}
    monkeypatch.setattr(matrix, "_COMPACT_ROWS", 50)
    expected = run(job, tmp_path / "one", workers=0)
    monkeypatch.setattr(table, "_FEWEST_ROWS_IN_THREADS", 0)
    monkeypatch.setattr(structure, "_FEWEST_VALUES_PER_THREAD", 1)
    monkeypatch.setattr(forest, "_FEWEST_STEPS_PER_THREAD", 1)
    monkeypatch.setattr(Trials, "for_batch", lambda kind, *_: kind.with_threads(3))
    pd.testing.assert_frame_equal(run(job, tmp_path / "three", workers=0), expected, check_exact=True)
