"""One piece of work, done by us and by each peer, and how it is timed."""

import os
import signal
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

Work = Callable[[], object]
Clock = Callable[[], float]

# A peer is stopped once it has taken this many times our time, twice the target, and these seconds.
PATIENCE, PATIENT_SECONDS = 4, 2.0
_SECONDS_OF_ROUNDS, _MOST_ROUNDS = 0.75, 15


class Benchmark(NamedTuple):
    work: str
    shape: str
    ours: Work
    peers: Mapping[str, Work]
    target: float = 2
    prepare: Sequence[Work] = ()  # set-up that is not timed, and not done for a benchmark that is skipped


class Result(NamedTuple):
    work: str
    shape: str
    ours: float
    peer: str
    theirs: float
    target: float
    was_stopped: bool

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def command(*arguments: object) -> Work:
    """Python with these arguments, in a new process whose whole family ends if the benchmark stops it."""

    def work() -> None:
        words = [sys.executable, *map(str, arguments)]
        with psutil.Popen(words, cwd=Path(__file__).parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            try:
                _, errors = child.communicate()
            except KeyboardInterrupt:
                with suppress(psutil.NoSuchProcess):
                    for process in (*child.children(recursive=True), child):
                        process.kill()
                raise
        assert child.returncode == 0, errors.decode()

    return work


def run(benchmark: Benchmark, clock: Clock) -> Result:
    """Median times, beside the fastest peer. Quick work is repeated in turns, so that drift hits both alike."""
    for step in benchmark.prepare:
        step()
    ours = _seconds(benchmark.ours, clock)
    if ours < PATIENT_SECONDS:
        ours = _seconds(benchmark.ours, clock)  # the first call may have imported and loaded
    limit = max(PATIENT_SECONDS, ours * max(PATIENCE, 2 * benchmark.target))
    tried = {name: _seconds_within(work, clock, limit) for name, work in benchmark.peers.items()}
    warm = {
        name: (_seconds(benchmark.peers[name], clock), False)
        for name, (seconds, was_stopped) in tried.items()
        if seconds < PATIENT_SECONDS and not was_stopped
    }
    peer, (theirs, was_stopped) = min((tried | warm).items(), key=lambda entry: entry[1][0])
    our_times, their_times = [ours], [theirs]
    for turn in range(min(_MOST_ROUNDS, int(_SECONDS_OF_ROUNDS / ours))):
        our_times.append(_seconds(benchmark.ours, clock))
        if (turn + 1) * theirs < _SECONDS_OF_ROUNDS:
            their_times.append(_seconds(benchmark.peers[peer], clock))
    ours, theirs = statistics.median(our_times), statistics.median(their_times)
    return Result(benchmark.work, benchmark.shape, ours, peer, theirs, benchmark.target, was_stopped)


def _seconds(work: Work, clock: Clock) -> float:
    started = clock()
    work()
    return clock() - started


def _seconds_within(work: Work, clock: Clock, limit: float) -> tuple[float, bool]:
    """Its time, or the time that it had taken when it was stopped."""
    finished, stopped, started = threading.Event(), threading.Event(), clock()

    def watch() -> None:
        while not finished.wait(0.1):
            if clock() - started > limit:
                stopped.set()
                return os.kill(os.getpid(), signal.SIGINT)

    try:
        threading.Thread(target=watch, daemon=True).start()
        work()
    except KeyboardInterrupt:
        if not stopped.is_set():  # the user's own Ctrl-C
            raise
    finally:
        finished.set()
    return clock() - started, stopped.is_set()
