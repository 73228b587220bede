"""Running a trial that may have killed a worker in a child process, whose end tells the cause."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from forseti_dist.execution.limits import fatal, overtime
from forseti_dist.kinds.evaluate import Outcome, evaluate
from forseti_dist.plan import PlannedData, Unit

# A forked child shares the tables. Elsewhere forking is unsafe or impossible.
IS_POSSIBLE = sys.platform == "linux"


def quarantined(planned: Sequence[PlannedData], unit: Unit, time_limit: float | None) -> Outcome:
    evaluate(planned, [])  # loads what every child would
    context: Any = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_run, args=(planned, unit, time_limit, sender))
    child.start()
    sender.close()
    try:
        with receiver, suppress(EOFError):
            return receiver.recv()
        child.join()
        return Outcome().fail([unit], _cause(child.exitcode or 0, time_limit))
    finally:
        child.kill()
        child.join()


def _run(planned: Sequence[PlannedData], unit: Unit, time_limit: float | None, sender: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sender.send(evaluate(planned, [unit], partial(fatal, time_limit)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cause(exit_code: int, time_limit: float | None) -> str:
    ended_by = {-number: number.name for number in signal.Signals}.get(exit_code)
    if ended_by == "SIGKILL":
        # From outside, so perhaps not the trial's fault. Raising has it tried again.
        raise MemoryError("its process was killed, as the system does when memory runs out")
    if ended_by == "SIGALRM" and time_limit:
        return f"TimeoutError: {overtime(time_limit)}"
    how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
    return f"Crash: its process ended with {how}"
