"""On a real Ray head with its Jobs server and two nodes, all on loopback."""

import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pandas as pd
import pytest
from greedy import GREEDY
from helpers import run_here, untimed
from manual import OWN_STUDY, write_files
from undrawn import with_undrawn_figures

from forseti_dist import datasets, open_study, run

if sys.platform != "linux" or find_spec("aiohttp") is None:
    pytest.skip("needs Linux and the `cluster` extra", allow_module_level=True)

import soak
from loopback_cluster import loopback_cluster

JOB = """
data: {path: "my people; $(x).csv", label: y, positive: 1, sensitive: [gender, race]}
repetitions: 6
models:
  nb: {kind: naive_bayes}
  mine: {kind: mine.Mine}
"""
MINE = """
import os, sys, time
import numpy as np
import forseti_dist
from rules.cut import CUT

class Mine:
    def fit(self, X, y):
        if "pytest" not in sys.modules:
            assert "runtime_resources" in forseti_dist.__file__, "the package did not come with the job"
            time.sleep(0.05)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > CUT).astype(int)]
"""
# Each trial waits until two nodes have started one.
MEETING = """
import pathlib, time
import numpy as np

class Meeting:
    def fit(self, X, y):
        import ray

        place = pathlib.Path(__file__).with_name("nodes")
        (place / ray.get_runtime_context().get_node_id()).touch()
        while len(list(place.iterdir())) < 2:
            time.sleep(0.05)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 1).astype(int)]
"""


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(soak.NODES, PYTHONPATH=with_undrawn_figures()) as running:
        yield running


@pytest.fixture
def command(cluster, tmp_path):
    def start(*arguments, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "forseti_dist", *arguments],
            cwd=tmp_path,
            env=cluster.environment | {"FORSETI_ADDRESS": cluster.url, "COLUMNS": "200"} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def ended(process, code=0):
    try:
        output = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    assert process.returncode == code, output
    return output


def errors_of(script, cluster):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=cluster.environment, capture_output=True, text=True, timeout=240).stderr


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_submitted_study_is_stopped_resumed_and_fetched_equal_to_a_local_one(cluster, command, tmp_path):
    X, y, S, _ = datasets.make_synthetic(300, random_state=0)
    pd.concat([X, S], axis=1).assign(y=y).to_csv(tmp_path / "my people; $(x).csv", index=False)
    (tmp_path / "rules").mkdir()
    files = {"loans.yaml": JOB, "mine.py": MINE, "rules/cut.py": "CUT = 0.5", ".gitignore": "*", "private.txt": "hush"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    parts = cluster.home / "forseti-studies/loans/parts"

    ended(command("submit", "loans.yaml", "--set", "repetitions=100000", RAY_ADDRESS="127.0.0.1:9"))
    again = command("submit", "loans.yaml")
    assert "loans is still" in ended(again, 2)
    wait_for(lambda: any(parts.glob("*.parquet")))
    assert (unpacked := {path.name for path in cluster.home.rglob("working_dir_files/**/*")}) >= {"mine.py", "cut.py"}
    assert not unpacked & {"private.txt", ".gitignore"}
    assert "loans has stopped" in ended(command("stop", "loans"))
    status, log = command("status"), command("logs", "loans")
    table = ended(status)
    assert ["loans", "stopped"] in [line.split()[:2] for line in table.splitlines()]
    assert "Interrupted." in table
    assert "Finished trials are kept" in ended(log)

    stored = pd.read_parquet(parts)
    repetitions = int(stored["repetition"].max()) + 5
    followed = ended(command("submit", "loans.yaml", "--set", f"repetitions={repetitions}", "--wait", "--out", "home"))
    assert f"{len(stored):,} of {2 * repetitions:,} trials are already stored" in followed
    fetched = pd.read_parquet(tmp_path / "home/results.parquet")
    local = run_here(tmp_path / "loans.yaml", tmp_path / "local", repetitions=repetitions)
    pd.testing.assert_frame_equal(untimed(fetched), untimed(local.results), check_exact=True)
    # Its keys are the same too, so it goes on here.
    resumed = run_here(tmp_path / "loans.yaml", tmp_path / "home", repetitions=repetitions)
    pd.testing.assert_frame_equal(resumed.results, fetched)

    ended(command("fetch", "loans"))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "runs/loans/results.parquet"), fetched)
    token = cluster.environment["RAY_AUTH_TOKEN"]
    assert token not in followed
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_manual_s_own_study_gives_the_same_when_submitted(command, tmp_path):
    write_files(OWN_STUDY, tmp_path)
    ended(command("submit", "mine.yaml", "--set", "repetitions=12", "--wait", "--out", "home"))
    fetched, local = (
        open_study(tmp_path / "home", report=False),
        run_here(tmp_path / "mine.yaml", tmp_path / "local", repetitions=12),
    )
    pd.testing.assert_frame_equal(untimed(fetched.results), untimed(local.results), check_exact=True)
    pd.testing.assert_frame_equal(fetched.predictions(), local.predictions())
    again = run(tmp_path / "home/resolved-job.yaml", tmp_path / "home", dry_run=True, progress=False)
    assert again.stored == again.trials


class OlderRay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"ray_version": "2.40.0"}).encode())


def test_a_wrong_address_token_or_version_gets_one_line(cluster, command):
    with HTTPServer(("127.0.0.1", 0), OlderRay) as older:
        threading.Thread(target=older.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{older.server_port}"
        assert "the cluster runs Ray 2.40.0" in ended(command("submit", "synthetic", "--address", address), 2)
        older.shutdown()
    for process, message in [
        (command("status", "--address", address), "no cluster answers"),
        (command("status", "--address", cluster.address), "is no Ray Jobs server"),
        (command("status", RAY_AUTH_TOKEN="guess"), "refused the token"),
        (command("logs", "absent"), "unknown study 'absent'"),
        (command("run", "--out", "a", "--address", address), "no cluster answers"),
        (command("run", "--out", "b", "--address", cluster.url), "is an address for `forseti submit`"),
        (command("run", "--out", "c", "--address", cluster.address, RAY_AUTH_TOKEN="guess"), "refused the token"),
    ]:
        (line,) = ended(process, 2).splitlines()
        assert message in line


def test_a_library_that_the_head_lacks_is_named_before_submit_returns(command, tmp_path):
    # As if this version needed more than the cluster has.
    (record := tmp_path / "site/forseti_dist-0.dist-info").mkdir(parents=True)
    needs = ["numpy", "scipy>=999", "absent-library", "unwanted; extra == 'test'"]
    fields = ["Metadata-Version: 2.1", "Name: forseti-dist", "Version: 0", "Requires-Python: >=3.11"]
    (record / "METADATA").write_text("\n".join([*fields, *(f"Requires-Dist: {need}" for need in needs)]))
    path = os.pathsep.join([str(record.parent), *sys.path])
    (line,) = ended(command("submit", "synthetic", PYTHONPATH=path), 2).splitlines()
    assert line.endswith("-m pip install 'scipy>=999' absent-library")


@pytest.mark.parametrize("begun", ['pkgutil.get_data, "absent_library.inside"', "print, Late()"])
def test_a_library_that_a_node_lacks_stops_the_run_and_blames_no_trial(cluster, begun):
    script = f"""
import pkgutil
from forseti_dist.scheduler.opening import open_pool

class Late:  # unpickles here, into what a worker cannot unpickle
    def __reduce__(self):
        return eval, ("type('Absent', (), dict(__reduce__=lambda _: (__import__, ('absent_library.inside',))))()",)

with open_pool(None, {cluster.address!r}) as pool:
    pool.begin({begun})
    pool.submit(0, "")
    while not pool.collect():
        pass
"""
    assert "ClusterError: a node of the cluster cannot import absent_library" in errors_of(script, cluster)


@pytest.mark.long
def test_a_clusters_workers_keep_to_one_core(cluster, command, tmp_path):
    (tmp_path / "greedy.py").write_text(GREEDY)
    (tmp_path / "job.yaml").write_text("{data: {synthetic: {}}, repetitions: 1, models: {m: {kind: greedy.Greedy}}}")
    assert "2 trials in" in ended(command("run", "job.yaml", "--address", cluster.address, "--workers", "1"))


def test_a_server_that_stays_silent_is_given_up(cluster):
    script = "from forseti_dist.scheduler.cluster import jobs_server as j"
    script += "; j._SECONDS_OF_SILENCE = 0.2; j.JobsServer('{}:{}')"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "has been silent for 0.2 s" in errors_of(script.format(*silent.getsockname()), cluster)


@pytest.mark.long
def test_a_node_that_joins_is_used(cluster, command, tmp_path):
    (tmp_path / "nodes").mkdir()
    (tmp_path / "meeting.py").write_text(MEETING)
    (tmp_path / "job.yaml").write_text("{data: {synthetic: {}}, repetitions: 4, models: {m: {kind: meeting.Meeting}}}")
    cluster.kill_node(0)
    try:
        driver = command("run", "job.yaml", "--address", cluster.address)
        wait_for(lambda: driver.poll() is not None or any((tmp_path / "nodes").iterdir()))
    finally:
        cluster.add_node()
    assert "8 trials in" in ended(driver)
    assert len(list((tmp_path / "nodes").iterdir())) == 2


@pytest.mark.long
def test_a_quick_soak(cluster, tmp_path):
    events = ["worker", "node", "driver in mid-write", "truncated part", "full disk"]
    assert soak.endure(cluster, tmp_path, events, random.Random(0)) > 20


def test_the_test_cluster_keeps_to_loopback(cluster):
    links = [link for process in cluster.processes() if process.is_running() for link in process.net_connections()]
    ends = {end.ip.removeprefix("::ffff:") for link in links for end in (link.laddr, link.raddr) if end}
    assert "127.0.0.1" in ends <= {"127.0.0.1", "::1"}
