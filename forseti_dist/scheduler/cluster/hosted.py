"""A pool whose Ray driver is a child process (`host.py`), which a pipe feeds.

Ray reads its network and token settings once per process and replaces signal handlers, so this
leaves the caller's process as it was. And when the caller dies, in any way, the pipe closes and
the child takes its tasks, and any Ray that it started, down.
"""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from forseti_dist.base.errors import ClusterError, InputError
from forseti_dist.scheduler.cluster.cleanup import clean_up
from forseti_dist.scheduler.cluster.joining import check_address, why_not_joined
from forseti_dist.scheduler.pools import Work, child_environment

# Ray's socket paths below it must fit in 107 bytes, or 103 on macOS.
_LONGEST_FOLDER = 39 if sys.platform == "darwin" else 43
_SECONDS_TO_STOP = 10


class HostedPool:
    """Stands in for the host's `RayPool`."""

    def __init__(self, host: subprocess.Popen, log: IO[bytes], workers: int) -> None:
        self._host, self._log_file = host, log
        self.workers, self.capacity = workers, 2 * workers
        self._advice = "Ray stopped unexpectedly. --workers 0 runs without it."

    def begin(self, work: Work, shared: Any) -> None:
        self._call("begin", work, shared)

    def submit(self, ticket: int, batch: Any) -> None:
        self._call("submit", ticket, batch)

    def collect(self) -> list[tuple[int, Any]]:
        return self._call("collect")

    def connect(self, address: str) -> None:
        """Wait until the host has joined the cluster, and learn its size."""
        self._advice = "The connection to the cluster was lost. Run the same command to go on."
        try:
            self._call(None)
        except ClusterError:
            raise InputError(why_not_joined(address, self._log())) from None

    def _call(self, method: str | None, *arguments: Any) -> Any:
        assert self._host.stdin
        assert self._host.stdout
        try:
            pickle.dump((method, arguments), self._host.stdin, pickle.HIGHEST_PROTOCOL)
            self._host.stdin.flush()
            result, self.workers, self.capacity = pickle.load(self._host.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            raise ClusterError("\n".join([self._advice, *self._log()[-8:]])) from None
        if isinstance(result, ClusterError):
            raise result
        return result

    def _log(self) -> list[str]:
        self._log_file.seek(0)
        return self._log_file.read().decode(errors="replace").strip().splitlines()


@contextmanager
def cluster_pool(address: str, workers: int | None) -> Iterator[HostedPool]:
    check_address(address)
    with hosted_pool(workers or 0, child_environment() | {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}, address) as pool:
        pool.connect(address)
        yield pool


@contextmanager
def hosted_pool(workers: int, environment: dict[str, str], address: str = "") -> Iterator[HostedPool]:
    # The log is not in the folder, which a failing host removes.
    with tempfile.TemporaryFile() as log:
        folder = _make_folder()
        host = subprocess.Popen(
            [sys.executable, "-m", "forseti_dist.scheduler.cluster.host", str(workers), str(folder), address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            # Ray puts its driver's folder first on the workers' path; the caller's could shadow modules.
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        try:
            _widen(host.stdout)
            yield HostedPool(host, log, workers)
        finally:
            _stop(host, folder)


def _stop(host: subprocess.Popen, folder: Path) -> None:
    try:
        for pipe in filter(None, (host.stdin, host.stdout)):
            with suppress(OSError):
                pipe.close()
        with suppress(subprocess.TimeoutExpired):
            host.wait(_SECONDS_TO_STOP)
    finally:
        clean_up(host.pid, folder)
        host.wait()


def _widen(pipe: Any) -> None:
    """A part then crosses in a few steps and not dozens."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # over the user's allowance
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


def _make_folder() -> Path:
    """Ray takes only ASCII for its folder, and puts it in sockets' addresses and in command lines."""
    usual = tempfile.gettempdir()
    if sys.platform == "win32":
        parent = usual if usual.isascii() else os.environ["PROGRAMDATA"]
    else:
        fits = len(f"{usual}/forseti-12345678") <= _LONGEST_FOLDER and re.fullmatch(r"[\w./-]+", usual, re.ASCII)
        parent = usual if fits else "/tmp"
    return Path(tempfile.mkdtemp(prefix="forseti-", dir=parent))
