"""Removing what a private Ray leaves: the host does it, and the caller again in case the host died."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil

_MOST_SECONDS = 5


def clean_up(host: int, folder: Path) -> None:
    deadline = time.monotonic() + _MOST_SECONDS
    while (left := _started_by(host)) and time.monotonic() < deadline:
        # Children first, so that their parents reap them: a container may have no init that would.
        parents = set(left.values())
        childless = [process for process in left if process.pid not in parents]
        for process in childless:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(childless, timeout=0.2)
    shutil.rmtree(folder, ignore_errors=True)


def _started_by(host: int) -> dict[psutil.Process, int]:
    """Each living process, with its parent."""
    found = {}
    for pid in _family(host):
        with suppress(psutil.Error):
            if pid != os.getpid() and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                found[process] = process.ppid()
    return found


def _family(host: int) -> list[int]:
    found = []
    if hasattr(os, "getsid"):
        # The host leads a session, which still holds its descendants when their parents are gone.
        for pid in filter(None, psutil.pids()):
            with suppress(OSError):
                if os.getsid(pid) == host:
                    found.append(pid)
    else:
        # Windows has no sessions. There Ray puts its processes in a job, which ends with the host.
        with suppress(psutil.Error):
            found = [host, *(child.pid for child in psutil.Process(host).children(recursive=True))]
    return found
