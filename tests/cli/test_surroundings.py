"""A run among closed pipes, odd folders and other people's settings."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import run_here, untimed
from ruamel.yaml import YAML

from forseti_dist.models.kinds import KINDS
from forseti_dist.scheduler.cluster import hosted

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX pipes and TMPDIR")

CHATTY = """
from sklearn.naive_bayes import GaussianNB

class Chatty(GaussianNB):
    def fit(self, X, y):
        print("fitting", flush=True)
        return super().fit(X, y)
"""


def unread(folder, *arguments, both=True):
    """Python, writing to a pipe whose reader has left."""
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        errors = pipe if both else subprocess.PIPE
        return subprocess.run([sys.executable, *arguments], cwd=folder, stdout=pipe, stderr=errors, timeout=120)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "forseti_dist", "run", "job.yaml", "--workers", "0"],
        ["-c", "import forseti_dist; forseti_dist.run('job.yaml', workers=0)"],
    ],
    ids=["command", "python"],
)
def test_a_closed_pipe_does_not_end_a_study(tmp_path, arguments):
    (tmp_path / "chatty.py").write_text(CHATTY)
    (tmp_path / "job.yaml").write_text("{data: {synthetic: {}}, repetitions: 2, models: {m: {kind: chatty.Chatty}}}")
    assert unread(tmp_path, *arguments).returncode == 0
    assert pd.read_parquet(tmp_path / "runs/job/results.parquet")["model"].tolist().count("m") == 2
    assert (tmp_path / "runs/job/report.html").exists()


@pytest.mark.parametrize("command", ["list", "schema", "--help", "--version"])
def test_a_closed_pipe_gets_no_complaint(tmp_path, command):
    assert unread(tmp_path, "-m", "forseti_dist", command, both=False).stderr == b""


def test_a_closed_pipe_leaves_a_mistake_its_exit_code(tmp_path):
    assert unread(tmp_path, "-m", "forseti_dist", "run", "absent.yaml").returncode == 2


@pytest.mark.parametrize(("name", "is_used"), [("a", True), ("é", False), ("a b", False), ("a" * 40, False)])
def test_ray_gets_a_folder_that_it_can_take(monkeypatch, name, is_used):
    with tempfile.TemporaryDirectory(dir="/tmp") as outer:
        monkeypatch.setattr(tempfile, "tempdir", f"{outer}/{name}")
        Path(tempfile.tempdir).mkdir()
        (folder := hosted._make_folder()).rmdir()
        assert str(folder.parent) == (tempfile.tempdir if is_used else "/tmp")


def test_every_kind_runs_on_ray_with_an_accent_in_tmpdir_and_numba_switched_off(tmp_path):
    search = {"models": ["fair_forest", "logistic"], "generations": 2}
    job = {
        "data": {"synthetic": {"rows": 200}},
        "repetitions": 1,
        "models": {kind: {"kind": kind} for kind in KINDS},
        "explain": {"importance": {"models": ["fair_forest"]}, "counterfactuals": search | {"rows": 2}},
    }
    YAML().dump(job, tmp_path / "job.yaml")
    with tempfile.TemporaryDirectory(prefix="é ", dir="/tmp") as temporary:
        done = subprocess.run(
            [sys.executable, "-m", "forseti_dist", "run", "job.yaml", "--workers", "1"],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": temporary, "NUMBA_DISABLE_JIT": "1"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    here, there = tmp_path / "here", tmp_path / "runs/job"
    expected = untimed(run_here(job, here).results)
    pd.testing.assert_frame_equal(untimed(pd.read_parquet(there / "results.parquet")), expected, check_exact=True)
    for name in ("explanations/importance.csv", "explanations/counterfactuals.csv"):
        assert (there / name).read_text() == (here / name).read_text()
