"""A real Ray cluster on this machine's loopback, for the soak and the tests: a head with its Jobs server, and nodes.

A process of its own keeps it, so that ending that process's session ends all of it and nothing else.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from forseti_dist.scheduler.cluster.cleanup import clean_up

SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",  # by default, workers get a thirtieth of the share of the machine's other processes
}
QUICK_TO_NOTICE_DEATH = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 400}
OBJECT_STORE_BYTES = 100 * 2**20


class LoopbackCluster:
    def __init__(self, keeper: subprocess.Popen, environment: dict[str, str]) -> None:
        self._keeper, self.environment, self.home = keeper, environment, Path(environment["HOME"])
        self.address, self.url = self._reply()

    def add_node(self) -> None:
        self._ask("add")

    def kill_node(self, index: int) -> None:
        self._ask(str(index))

    def processes(self) -> list[psutil.Process]:
        return psutil.Process(self._keeper.pid).children(recursive=True)

    def _ask(self, line: str) -> None:
        print(line, file=self._keeper.stdin, flush=True)
        self._reply()

    def _reply(self) -> Any:
        line = self._keeper.stdout.readline()
        assert line, (self.home / "keeper.log").read_text()
        return json.loads(line)


@contextmanager
def loopback_cluster(nodes: int, **variables: str) -> Iterator[LoopbackCluster]:
    """The head runs no trials, and each node has one core."""
    home = Path(tempfile.mkdtemp(prefix="cluster-", dir="/tmp"))
    # Without this file a head asks cloud metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | SETTINGS
    environment |= {
        **variables,
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (home / "keeper.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, __file__], env=environment, stderr=log, start_new_session=True, **pipes
        ) as keeper,
    ):
        try:
            cluster = LoopbackCluster(keeper, environment)
            for _ in range(nodes):
                cluster.add_node()
            yield cluster
        finally:
            clean_up(keeper.pid, home)


def keep() -> None:
    from ray.cluster_utils import Cluster

    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Any free ports, so that it can run beside another Ray.
    shared = {"object_store_memory": OBJECT_STORE_BYTES, "dashboard_agent_listen_port": 0}
    head = {"num_cpus": 0, "include_dashboard": True, "dashboard_port": 0, "_system_config": QUICK_TO_NOTICE_DEATH}
    head |= {"no_monitor": True, "include_log_monitor": False}  # nothing here scales, or follows workers' logs
    cluster, nodes = Cluster(initialize_head=True, head_node_args=shared | head), []
    print(json.dumps([cluster.address, f"http://{cluster.head_node.webui_url}"]), file=replies, flush=True)
    for line in sys.stdin:
        if line.strip() == "add":
            nodes.append(cluster.add_node(num_cpus=1, wait=False, **shared))
        else:
            cluster.remove_node(nodes.pop(int(line)), allow_graceful=False)
        print("null", file=replies, flush=True)
    clean_up(os.getpid(), Path.home())


if __name__ == "__main__":
    keep()
