"""With real Ray. Every start goes through the product's private settings."""

import ipaddress
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from helpers import run_here, untimed

import forseti_dist
from forseti_dist.base.errors import ClusterError
from forseti_dist.scheduler.cluster import private
from forseti_dist.scheduler.opening import open_pool

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")

# Loaded by every Python process of a run: notes, and blocks, any attempt to reach another machine.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.bind") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        note(f"{event} {host}")
        raise OSError("blocked")

def note(line):
    with open(os.path.join(os.path.dirname(__file__), "seen"), "a") as file:
        print(line, file=file)

note("watching")
sys.addaudithook(watch)
"""


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


@contextmanager
def long_run(folder, **environment):
    """The command, once it has stored a part, with all the processes below it."""
    command = [sys.executable, "-m", "forseti_dist", "run", "--out", folder, "--set", "repetitions=20000"]
    # A shell's background job ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as driver:
        try:
            wait_for(lambda: driver.poll() is not None or any(folder.glob("parts/*.parquet")))
            yield driver, psutil.Process(driver.pid).children(recursive=True)
        finally:
            driver.kill()


def test_any_number_of_workers_gives_identical_results(tmp_path):
    options = {"overrides": {"repetitions": 30}, "progress": False, "report": False}
    none = forseti_dist.run("synthetic", tmp_path / "0", workers=0, **options)
    # Only now, since importing scikit-learn sets variables.
    environment, handler = dict(os.environ), signal.getsignal(signal.SIGTERM)
    one, two = (forseti_dist.run("synthetic", tmp_path / str(n), workers=n, **options) for n in (1, 2))
    for study in (one, two):
        pd.testing.assert_frame_equal(untimed(study.results), untimed(none.results), check_exact=True)
        pd.testing.assert_frame_equal(study.tests, none.tests, check_exact=True)
    assert psutil.Process().children() == []
    assert (dict(os.environ), signal.getsignal(signal.SIGTERM)) == (environment, handler)


def test_a_real_table_reaches_the_workers_whatever_lies_in_the_current_folder(needs, tmp_path, monkeypatch):
    needs("compas")
    monkeypatch.setenv("FORSETI_DATA", str(forseti_dist.data.download.data_folder()))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numba.py").write_text("raise SystemExit")
    quickly = {"repetitions": 1} | {f"models.forest_0{theta}.n_estimators": 5 for theta in (3, 5, 7)}
    on_ray = forseti_dist.run("compas", workers=2, overrides=quickly, progress=False, report=False)
    here = run_here("compas", "here", **quickly)
    pd.testing.assert_frame_equal(untimed(on_ray.results), untimed(here.results), check_exact=True)


@posix_only
def test_a_local_run_is_private_and_leaves_nothing(tmp_path):
    home, watcher = tmp_path / "home", tmp_path / "watcher"
    home.mkdir()
    watcher.mkdir()
    (watcher / "sitecustomize.py").write_text(WATCHER)
    careless = {"RAY_AUTH_MODE": "disabled", "RAY_ADDRESS": "127.0.0.1:9", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    with long_run(tmp_path / "study", HOME=str(home), PYTHONPATH=str(watcher), **careless) as (driver, processes):
        sockets = [(process.name(), link) for process in processes for link in process.net_connections()]
        for address in (ipaddress.ip_address(end.ip) for _, link in sockets for end in (link.laddr, link.raddr) if end):
            assert (getattr(address, "ipv4_mapped", None) or address).is_loopback

        (port,) = (link.laddr.port for name, link in sockets if name == "gcs_server" and link.status == "LISTEN")
        ask = f"import ray; ray._raylet.GcsClient(address='127.0.0.1:{port}').get_all_node_info(timeout=5)"
        folder, host_environment = Path(processes[0].cwd()), processes[0].environ()
        ours, stranger = (
            subprocess.run([sys.executable, "-c", ask], env=host_environment | token, capture_output=True, text=True)
            for token in ({}, {"RAY_AUTH_TOKEN": "guess"})
        )
        assert ours.returncode == 0
        assert stranger.returncode != 0
        assert "Authentication" in stranger.stderr

        driver.send_signal(signal.SIGINT)
        assert "run the same command" in driver.communicate(timeout=30)[1]
        assert driver.returncode == 130
    assert not alive(processes)
    assert not folder.exists()
    assert list(home.iterdir()) == []
    seen = (watcher / "seen").read_text().splitlines()
    assert set(seen) == {"watching"}
    assert len(seen) >= 6


@posix_only
@pytest.mark.parametrize("victim", ["driver", "host"])
def test_ray_goes_down_with_a_killed_run(tmp_path, victim):
    with long_run(tmp_path) as (driver, processes):
        folder = Path(processes[0].cwd())
        (driver if victim == "driver" else processes[0]).kill()
        wait_for(lambda: not alive(processes) and not folder.exists(), seconds=15)
        if victim == "host":
            assert "Ray stopped unexpectedly" in driver.communicate(timeout=30)[1]
            assert driver.returncode == 1


@pytest.mark.long
def test_the_callers_ray_is_used_and_left_running(job, tmp_path):
    script = f"""
import ray, forseti_dist
from forseti_dist.scheduler.cluster import private
from forseti_dist.scheduler.cluster.start import start_ray

start_ray(2, ray_folder)
private.private_pool = None
forseti_dist.run({job!r}, {str(tmp_path / "ray")!r})
assert ray.get(ray.remote(lambda: 7).remote()) == 7
"""
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None) as folder:
        code = f"ray_folder = {folder!r}\n{script}"
        environment = private._environment() | {"RAY_worker_niceness": "0"}  # or they starve on a busy machine
        subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=120)
    expected = untimed(run_here(job, tmp_path / "here").results)
    pd.testing.assert_frame_equal(untimed(pd.read_parquet(tmp_path / "ray/results.parquet")), expected)


class Unreadable:
    def __reduce__(self):
        return int, ("on purpose",)


def test_a_host_that_fails_tells_why():
    with open_pool(1) as pool, pytest.raises(ClusterError, match=r"(?s)Ray stopped.*on purpose"):
        pool.begin(print, Unreadable())
