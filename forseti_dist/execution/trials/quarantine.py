"""Running trials that may have killed a worker in a child process, whose end tells the cause.

The child is a new interpreter. A forked one would wait for ever for the threads of any pool that its parent has used.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from forseti_dist.execution.trials.evaluate import Outcome, evaluate
from forseti_dist.job.plan import PlannedData, Unit
from forseti_dist.scheduler.limits import fatal, overtime
from forseti_dist.scheduler.pools import child_environment, private_pipes

IS_POSSIBLE = sys.platform != "win32"  # causes are told apart by signals


def quarantined(planned: Sequence[PlannedData], unit: Unit, time_limit: float | None) -> Outcome:
    """One child runs the trials in turn, and after one that ends it, another takes the rest."""
    outcome, data = Outcome(), planned[unit.dataset]
    while keys := unit.keys[len(outcome.rows) + len(outcome.failures) :]:
        needed = replace(data, trials={key: data.trials[key] for key in keys})
        for each in _until_one_dies(needed, unit.repetition, time_limit):
            outcome.add(each)
    return outcome


def _until_one_dies(data: PlannedData, repetition: int, time_limit: float | None) -> Iterator[Outcome]:
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=child_environment())
    with suppress(BrokenPipeError), child:
        assert child.stdin
        assert child.stdout
        try:
            with suppress(BrokenPipeError):  # its exit code tells why
                pickle.dump((data, repetition, time_limit), child.stdin, pickle.HIGHEST_PROTOCOL)
                child.stdin.flush()
            for key in data.trials:
                try:
                    yield Outcome(*pickle.load(child.stdout))
                except (EOFError, pickle.UnpicklingError):
                    yield Outcome().fail([Unit(0, repetition, (key,))], _cause(child.wait(), time_limit))
                    return
        finally:
            child.kill()


def _cause(exit_code: int, time_limit: float | None) -> str:
    ended_by = {-number: number.name for number in signal.Signals}.get(exit_code)
    if ended_by == "SIGKILL":
        # From outside, so perhaps not the trial's fault. Raising has it tried again.
        raise MemoryError("its process was killed, as the system does when memory runs out")
    if ended_by == "SIGALRM" and time_limit:
        return f"TimeoutError: {overtime(time_limit)}"
    how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
    return f"Crash: its process ended with {how}"


def _serve() -> None:
    def end_with_parent() -> None:
        os.read(requests.fileno(), 1)
        os._exit(1)

    requests, replies = private_pipes()
    data, repetition, time_limit = pickle.load(requests)
    threading.Thread(target=end_with_parent, daemon=True).start()
    for key in data.trials:
        outcome = evaluate([data], [Unit(0, repetition, (key,))], partial(fatal, time_limit))
        pickle.dump((outcome.rows, outcome.failures), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
