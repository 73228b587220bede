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
        parents = {process.info["ppid"] for process in left}
        childless = [process for process in left if process.pid not in parents]
        for process in childless:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(childless, timeout=0.2)
    shutil.rmtree(folder, ignore_errors=True)


def _started_by(host: int) -> list[psutil.Process]:
    """The host leads a session, which still holds its descendants when their parents are gone."""
    found = []
    for process in psutil.process_iter(["ppid"]):
        with suppress(OSError, psutil.Error):
            if hasattr(os, "getsid"):
                is_ours = process.pid > 0 and os.getsid(process.pid) == host
            else:
                is_ours = host in (relative.pid for relative in (process, *process.parents()))
            if is_ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
