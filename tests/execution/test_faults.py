"""Trials that misbehave, and what becomes of the others."""

import sys

import pandas as pd
import pytest
from helpers import run_here, untimed

import forseti_dist
from forseti_dist.execution.trials import evaluate
from forseti_dist.models.forest.learner import FairForest
from forseti_dist.scheduler.retries import FAILURES_TO_GIVE_UP

UNRULY = """
import ctypes, os, signal, time
from pathlib import Path
import numpy as np

class Unruly:
    def __init__(self, does="nothing"):
        self.does = does

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        getattr(self, self.does)()
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 1).astype(int)]

    def raises(self):
        raise ValueError("on purpose")

    def hoards(self):
        bytearray(2**60)

    def crashes(self):
        ctypes.string_at(0)

    def dawdles(self):
        while True:
            try:
                time.sleep(60)
            except Exception:
                pass

    def hangs(self):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM] * callable(signal.getsignal(signal.SIGALRM)))
        ctypes.PyDLL(None).sleep(600)  # in C, holding the interpreter's lock

    def is_killed_once(self):
        if not (mark := Path(__file__).with_name("killed")).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
"""


def unruly_job(folder, *deeds):
    (folder / "unruly.py").write_text(UNRULY)
    (folder / "job.yaml").write_text(
        "data: {synthetic: {rows: 200}}\nrepetitions: 1\ntime_limit: 1\nmodels:\n  nb: {kind: naive_bayes}\n"
        + "".join(f"  {deed}: {{kind: unruly.Unruly, does: {deed}}}\n" for deed in deeds)
    )
    return folder / "job.yaml"


@pytest.mark.skipif(sys.platform != "linux", reason="names signals as Linux does")
def test_each_fault_on_ray_is_recorded_with_its_cause_and_spares_the_rest(tmp_path):
    job = unruly_job(tmp_path, "raises", "hoards", "crashes", "dawdles", "hangs", "is_killed_once")
    study = forseti_dist.run(job, tmp_path / "study", workers=2, progress=False, report=False)
    assert dict(zip(study.failures["model"], study.failures["error"], strict=True)) == {
        "raises": "ValueError: on purpose (unruly.py, line 19)",
        "hoards": "MemoryError:  (unruly.py, line 22)",
        "crashes": "Crash: its process ended with Segmentation fault",
        "dawdles": "TimeoutError: passed its time limit of 1 s",
        "hangs": "TimeoutError: passed its time limit of 1 s",
    }
    assert (tmp_path / "killed").exists()
    calm = run_here(unruly_job(tmp_path, "is_killed_once"), tmp_path / "calm")
    pd.testing.assert_frame_equal(untimed(study.results), untimed(calm.results), check_exact=True)


# Its trial passes: only an explanation asks about more rows than the table has.
UNRULY_WHEN_EXPLAINED = """
class WhenExplained(Unruly):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        if len(X) > 200:
            getattr(self, self.does)()
        return super().predict(X)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names signals as Linux does")
@pytest.mark.long
def test_each_fault_in_an_explanation_is_named_like_a_trials_and_spares_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "explained.py").write_text(UNRULY + UNRULY_WHEN_EXPLAINED)
    deeds = ("raises", "crashes", "hangs", "is_killed_once")
    job = {
        "data": {"synthetic": {"rows": 200}},
        "repetitions": 1,
        "time_limit": 1,
        "models": {deed: {"kind": "explained.WhenExplained", "does": deed} for deed in deeds},
        "explain": {"ice": {"columns": "x2", "rows": 60, "points": 20}},
    }
    study = forseti_dist.run(job, "study", workers=2, progress=False, report=False)
    assert set(study.results["model"]) >= set(deeds)
    assert dict(zip(study.failures["model"], study.failures["error"], strict=True)) == {
        "raises": "in its explanation (ice): ValueError: on purpose (explained.py, line 19)",
        "crashes": "in its explanation (ice): Crash: its process ended with Segmentation fault",
        "hangs": "in its explanation (ice): TimeoutError: passed its time limit of 1 s",
    }
    assert (tmp_path / "killed").exists()
    assert set(study.explanations["ice"]["model"]) == {"is_killed_once"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGALRM")
def test_the_time_limit_holds_in_this_process_and_is_no_part_of_a_key(tmp_path):
    job = unruly_job(tmp_path, "dawdles")
    first, second = (run_here(job, tmp_path / "study", time_limit=limit) for limit in (0.5, 0.6))
    assert second.failures["error"].tolist() == ["TimeoutError: passed its time limit of 0.6 s"]
    pd.testing.assert_frame_equal(second.results, first.results)  # timings too: it did not run again


def test_a_model_that_only_fails_is_given_up(job, tmp_path, monkeypatch):
    tried = []
    monkeypatch.setattr(FairForest, "fit", lambda *_: tried.append(1) or 1 / 0)
    job |= {"models": {"nb": {"kind": "naive_bayes"}, "forest": {"kind": "fair_forest"}}, "hypotheses": []}
    study = run_here(job, tmp_path, repetitions=200)
    assert FAILURES_TO_GIVE_UP <= len(tried) < 200
    assert len(study.results) == len(study.failures) == 200
    assert study.failures["error"].str.startswith("not tried").sum() == 200 - len(tried)


def test_a_model_with_a_stored_result_is_never_given_up(job, tmp_path, monkeypatch):
    job |= {"models": {"forest": {"kind": "fair_forest", "n_estimators": 2}}, "hypotheses": []}
    run_here(job, tmp_path, repetitions=1)
    monkeypatch.setattr(FairForest, "fit", lambda *_: 1 / 0)
    assert set(run_here(job, tmp_path, repetitions=100).failures["error"]) == {"ZeroDivisionError: division by zero"}


def test_a_job_whose_every_trial_fails_stops_early(job, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "Evaluator", lambda *_: 1 / 0)  # what a repetition's models share
    study = run_here(job, tmp_path, repetitions=10_000)
    assert (len(study.results), len(study.failures)) == (0, 30_000)
    assert study.failures["error"].str.startswith("ZeroDivisionError").sum() < 500


def test_a_wide_sweep_that_all_fails_stops_within_a_few_repetitions(job, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "Evaluator", lambda *_: 1 / 0)
    job |= {"models": {"nb": {"kind": "naive_bayes", "bins": list(range(2, 32))}}, "hypotheses": []}
    errors = run_here(job, tmp_path, repetitions=15).failures["error"]
    assert errors.str.startswith("not tried").sum() >= 30 * 5


def test_failures_outlast_reopening_until_they_are_mended(job, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(FairForest, "fit", lambda *_: 1 / 0)
        failures = run_here(job, tmp_path).failures
    pd.testing.assert_frame_equal(forseti_dist.open_study(tmp_path).failures, failures)
    assert len(pd.read_csv(tmp_path / "failures.csv")) == 6
    stale = (tmp_path / "failed-trials.parquet").read_bytes()
    run_here(job, tmp_path)
    (tmp_path / "failed-trials.parquet").write_bytes(stale)  # as if that run had been killed near its end
    assert forseti_dist.open_study(tmp_path).failures.empty


def test_run_warns_of_failed_trials(job, tmp_path):
    job["models"]["bad"] = {"kind": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 10_000}
    with pytest.warns(UserWarning, match="Trials of 'bad' failed, first with ValueError") as warned:
        forseti_dist.run(job, tmp_path, workers=0, progress=False, report=False)
    assert warned[-1].filename == __file__
