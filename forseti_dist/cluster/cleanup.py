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
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
    shutil.rmtree(folder, ignore_errors=True)


def _started_by(host: int) -> list[psutil.Process]:
    """The host leads a session, which still holds its descendants when their parents are gone."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if hasattr(os, "getsid"):
                is_ours = process.pid > 0 and os.getsid(process.pid) == host
            else:
                is_ours = host in (relative.pid for relative in (process, *process.parents()))
            if is_ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
