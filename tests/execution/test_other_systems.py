"""What differs on Windows and macOS, as far as it can be imitated anywhere."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import run_here
from ruamel.yaml import YAML

from forseti_dist.scheduler.cluster.cleanup import clean_up
from forseti_dist.scheduler.limits import interrupting
from forseti_dist.store import folder, open_store


def work_for(seconds, limit):
    end = time.monotonic() + seconds

    def spin():  # in a function, as a trial is
        while time.monotonic() < end:
            pass

    with interrupting(limit):
        spin()


def test_a_time_limit_holds_without_an_alarm_signal(monkeypatch):
    with ThreadPoolExecutor() as threads, pytest.raises(TimeoutError, match="time limit"):
        threads.submit(work_for, 30, 0.05).result()
    for name in ("setitimer", "SIGALRM"):
        monkeypatch.delattr(signal, name, raising=False)
    with pytest.raises(TimeoutError, match="time limit"):
        work_for(30, 0.05)
    work_for(0, 0.2)
    work_for(0.3, None)  # the limit before does not strike late


def test_a_hosts_processes_are_ended_without_sessions(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "getsid", raising=False)
    child = [sys.executable, "-c", "import time; print(flush=True); time.sleep(60)"]
    with subprocess.Popen(
        [sys.executable, "-c", f"import subprocess, time; subprocess.run({child}); time.sleep(60)"],
        stdout=subprocess.PIPE,
    ) as host:
        host.stdout.readline()
        family = [psutil.Process(host.pid), *psutil.Process(host.pid).children(recursive=True)]
        clean_up(host.pid, tmp_path)
        assert not psutil.wait_procs(family, timeout=10)[1]
    assert len(family) >= 2
    assert not tmp_path.exists()


@pytest.mark.parametrize("method", ["replace", "unlink"])
def test_a_file_that_another_program_has_open_is_waited_for_and_then_named(tmp_path, monkeypatch, method):
    original, refusals = getattr(Path, method), []

    def refusing(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return original(*arguments, **options)

    monkeypatch.setattr(folder, "_SECONDS_TO_BE_LET_GO", (0, 0))
    with open_store(tmp_path, "study") as store, monkeypatch.context() as patch:
        store.write_text("tables/t.csv", "old")
        patch.setattr(Path, method, refusing)
        change = {"replace": lambda: store.write_text("tables/t.csv", "new"), "unlink": lambda: store.remove("tables")}
        refusals += [PermissionError(13, "Access is denied")] * 5
        with pytest.raises(OSError, match=r"t\.csv: Access is denied\. If another program has it open"):
            change[method]()
        assert store.read_bytes("tables/t.csv") == b"old"
        change[method]()
        assert store.read_bytes("tables/t.csv") == {"replace": b"new", "unlink": None}[method]


def test_a_run_needs_no_utf_8_and_gives_its_files_names_that_any_system_takes(job, tmp_path):
    job["models"] = dict(zip(["θ: <a>?", "NUL", "nul"], job["models"].values(), strict=True))
    job["hypotheses"][0] |= {"better": "NUL", "than": "θ: <a>?"}
    YAML().dump(job, tmp_path / "job.yaml")
    run_here(job, tmp_path / "study")
    strict = (
        "import warnings; warnings.filterwarnings('ignore', category=EncodingWarning);"
        "warnings.filterwarnings('always', category=EncodingWarning, module='forseti_dist');"
        "from forseti_dist.cli import app; app()"
    )
    done = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", "-c", strict, "run", "job.yaml", "--out", "study"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert b"Wilcoxon" in done.stdout
    assert b"'encoding' argument" not in done.stderr
    paths = [path.relative_to(tmp_path) for path in (tmp_path / "study").rglob("*")]
    assert any(path.suffix == ".pdf" for path in paths)
    for path in paths:
        assert set(path.name) <= set("abcdefghijklmnopqrstuvwxyz0123456789-_.")
        assert path.name.partition(".")[0] not in ("nul", "con", "aux", "prn")
