"""Running tasks that may have killed a worker in a child process, whose end tells the cause.

The child is a new interpreter. A forked one would wait for ever for the threads of any pool that its parent has used.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from forseti_dist.scheduler.limits import Limit, fatal, overtime
from forseti_dist.scheduler.pools import child_environment, private_pipes
from forseti_dist.scheduler.tasks import BatchResult, TaskGroup

IS_POSSIBLE = sys.platform != "win32"  # causes are told apart by signals


def quarantined(batch: TaskGroup, data: Any, time_limit: float | None) -> BatchResult:
    """One child runs the tasks in turn, and after one that ends it, another takes the rest."""
    done, tasks = (
        BatchResult(),
        [batch._replace(keys=(key,), items=[item]) for item in batch.items for key in batch.keys],
    )
    while tasks:
        for result in _until_one_dies(tasks.copy(), data, time_limit):
            done.add(result)
            del tasks[0]
    return done


def _until_one_dies(tasks: list[TaskGroup], data: Any, time_limit: float | None) -> Iterator[BatchResult]:
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=child_environment())
    with suppress(BrokenPipeError), child:
        assert child.stdin
        assert child.stdout
        try:
            with suppress(BrokenPipeError):  # its exit code tells why
                pickle.dump((tasks, data, time_limit), child.stdin, pickle.HIGHEST_PROTOCOL)
                child.stdin.flush()
            for task in tasks:
                try:
                    yield pickle.load(child.stdout)
                except EOFError, pickle.UnpicklingError:
                    yield task.failed(_cause(child.wait(), time_limit))
                    return
        finally:
            child.kill()


def _cause(exit_code: int, time_limit: float | None) -> str:
    ended_by = {-number: number.name for number in signal.Signals}.get(exit_code)
    if ended_by == "SIGKILL":
        # From outside, so perhaps not the task's fault. Raising has it tried again.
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
    tasks, data, time_limit = pickle.load(requests)
    threading.Thread(target=end_with_parent, daemon=True).start()
    for task in tasks:
        pickle.dump(task.run(data, Limit(fatal, time_limit)), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
