"""A Ray of our own for one run.

Its driver is a child process (`host.py`), which a pipe feeds. Ray reads its network and token
settings once per process and replaces signal handlers, so this leaves the caller's process as it
was. And when the caller dies, in any way, the pipe closes and the child takes Ray down.
"""

import os
import pickle
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from forseti_dist.cluster.cleanup import clean_up
from forseti_dist.cluster.pools import Work
from forseti_dist.errors import ClusterError

_LONGEST_FOLDER = 43  # Ray's socket paths below it must fit in 107 bytes
_SECONDS_TO_STOP = 10
_LOG = "host.log"


class PrivatePool:
    """Stands in for the host's `RayPool`."""

    def __init__(self, host: subprocess.Popen, folder: Path, workers: int) -> None:
        self._host, self._folder = host, folder
        self.workers, self.capacity = workers, 2 * workers

    def begin(self, work: Work, shared: Any) -> None:
        self._call("begin", work, shared)

    def submit(self, ticket: int, batch: Any) -> None:
        self._call("submit", ticket, batch)

    def collect(self) -> list[tuple[int, Any]]:
        return self._call("collect")

    def _call(self, method: str, *arguments: Any) -> Any:
        assert self._host.stdin
        assert self._host.stdout
        try:
            pickle.dump((method, arguments), self._host.stdin, pickle.HIGHEST_PROTOCOL)
            self._host.stdin.flush()
            return pickle.load(self._host.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            log = (self._folder / _LOG).read_text(errors="replace").strip().splitlines()[-8:]
            raise ClusterError("\n".join(["Ray stopped unexpectedly. --workers 0 runs without it.", *log])) from None


@contextmanager
def private_pool(workers: int) -> Iterator[PrivatePool]:
    folder = _make_folder()
    with (folder / _LOG).open("wb") as log:
        host = subprocess.Popen(
            [sys.executable, "-m", "forseti_dist.cluster.host", str(workers), str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            # Ray puts its driver's folder first on the workers' path; the caller's could shadow modules.
            cwd=folder,
            env=_environment(),
            start_new_session=True,
        )
    try:
        yield PrivatePool(host, folder, workers)
    finally:
        try:
            for pipe in filter(None, (host.stdin, host.stdout)):
                with suppress(OSError):
                    pipe.close()
            with suppress(subprocess.TimeoutExpired):
                host.wait(_SECONDS_TO_STOP)
        finally:
            clean_up(host.pid, folder)
            host.wait()


def _make_folder() -> Path:
    too_long = len(os.fsencode(tempfile.gettempdir())) + len("/forseti-12345678") > _LONGEST_FOLDER
    return Path(tempfile.mkdtemp(prefix="forseti-", dir="/tmp" if too_long and os.name == "posix" else None))


def _environment() -> dict[str, str]:
    # The user's RAY_ variables describe other clusters: their addresses, tokens and exporters.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return inherited | {
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system: listen on loopback only
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_task_oom_retries": "3",
    }
