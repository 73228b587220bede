"""One piece of work, done by us and by each peer, and how it is timed."""

import _thread
import statistics
import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

Work = Callable[[], object]
Clock = Callable[[], float]

# A peer is stopped once it has taken this many times our time, twice the target, and these seconds.
PATIENCE, PATIENT_SECONDS = 5, 3.0
_SECONDS_OF_ROUNDS, _MOST_ROUNDS = 1.5, 15


class Race(NamedTuple):
    work: str
    shape: str
    ours: Work
    peers: Mapping[str, Work]
    target: float = 2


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


def run(race: Race, clock: Clock) -> Result:
    """Median times, beside the fastest peer. Quick work is repeated in turns, so that drift hits both alike."""
    ours = _seconds(race.ours, clock)
    if ours < _SECONDS_OF_ROUNDS:
        ours = _seconds(race.ours, clock)  # the first call may have imported and loaded
    limit = max(PATIENT_SECONDS, ours * max(PATIENCE, 2 * race.target))
    tried = {name: _seconds_within(work, clock, limit) for name, work in race.peers.items()}
    warm = {
        name: (_seconds(race.peers[name], clock), False)
        for name, (seconds, was_stopped) in tried.items()
        if seconds < _SECONDS_OF_ROUNDS and not was_stopped
    }
    peer, (theirs, was_stopped) = min((tried | warm).items(), key=lambda entry: entry[1][0])
    rounds = [(ours, theirs)]
    for _ in range(min(_MOST_ROUNDS, int(_SECONDS_OF_ROUNDS / (ours + theirs)))):
        rounds.append((_seconds(race.ours, clock), _seconds(race.peers[peer], clock)))
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return Result(race.work, race.shape, ours, peer, theirs, race.target, was_stopped)


def _seconds(work: Work, clock: Clock) -> float:
    started = clock()
    work()
    return clock() - started


def _seconds_within(work: Work, clock: Clock, limit: float) -> tuple[float, bool]:
    """Its time, or the time that it had taken when it was stopped."""
    alarm, started = threading.Timer(limit, _thread.interrupt_main), clock()
    try:
        alarm.start()
        work()
        return clock() - started, False
    except KeyboardInterrupt:
        alarm.join(0.1)
        if alarm.is_alive():  # the user's own Ctrl-C
            raise
        return clock() - started, True
    finally:
        alarm.cancel()
