"""Outside models keep to one core, and a crash beside their threads costs no other trial."""

import os
import sys

import pandas as pd
import pytest
from greedy import GREEDY
from helpers import run_here, untimed
from lightgbm import LGBMClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline

import forseti_dist
from forseti_dist.api.running import prepare
from forseti_dist.execution.trials.evaluate import Trials
from forseti_dist.job.document import JobDocument
from forseti_dist.models.external.cores import keep_to_one_core
from forseti_dist.scheduler.quarantine import quarantined
from forseti_dist.scheduler.tasks import TaskGroup

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and names signals as Linux does")

# It builds its models out of sight, and fails if a library takes a second thread or process.
ABORTS = """
import os
import numpy as np

class Aborts:
    def fit(self, X, y):
        os.abort()

    def predict(self, X):
        return np.zeros(len(X))
"""
EXPORTED = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "32")
# Its sampling gives other trees on two threads than on one.
GOSS = {"kind": "lightgbm.LGBMClassifier", "data_sample_strategy": "goss", "n_estimators": 15, "verbose": -1}


@linux_only
def test_workers_keep_to_one_core_and_give_the_numbers_of_this_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "greedy.py").write_text(GREEDY)
    job = {"data": {"synthetic": {"rows": 4000}}, "repetitions": 1, "models": {"a": GOSS, "b": GOSS | {"n_jobs": 8}}}
    here = run_here(job, "here").results.set_index("model")
    assert "LOKY_MAX_CPU_COUNT" not in os.environ
    for name, value in EXPORTED.items():
        monkeypatch.setenv(name, value)
    job["models"]["greedy"] = {"kind": "greedy.Greedy"}
    study = forseti_dist.run(job, "ray", workers=2, progress=False, report=False)
    assert study.failures["error"].tolist() == []
    found = study.results.set_index("model").loc[["a", "b"]]
    pd.testing.assert_frame_equal(untimed(found), untimed(here.loc[["a", "b"]]), check_exact=True)


def test_threads_that_a_nested_model_asks_for_are_taken_away():
    model = make_pipeline(BaggingClassifier(LGBMClassifier(n_jobs=8, num_threads=4), n_jobs=-2))
    bagging = keep_to_one_core(model)[0]
    assert (bagging.n_jobs, bagging.estimator.n_jobs, bagging.estimator.get_params()["num_threads"]) == (1, 1, 1)


@linux_only
def test_the_quarantine_of_a_process_that_has_used_threads_blames_only_the_crash(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "aborts.py").write_text(ABORTS)
    LGBMClassifier(n_estimators=2, n_jobs=2, verbose=-1).fit(people[0].select_dtypes("number"), people[1])
    monkeypatch.delattr(os, "fork")
    models = {"before": GOSS | {"n_jobs": 2}, "aborts": {"kind": "aborts.Aborts"}, "after": {"kind": "naive_bayes"}}
    _, manifest, planned, _ = prepare(JobDocument.read({"data": {"synthetic": {"rows": 200}}, "models": models}))
    before, aborts, after = keys = tuple(map(manifest.datasets[0].keys.get, models))
    outcome = quarantined(TaskGroup(Trials(), 0, keys, [3]), planned[0], 60)
    assert [(row["key"], row["repetition"]) for row in outcome.results] == [(before, 3), (after, 3)]
    assert outcome.failures == [(aborts, 3, "Crash: its process ended with Aborted")]
