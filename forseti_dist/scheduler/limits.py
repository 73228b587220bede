"""A task's time limit, in three strengths."""

import ctypes
import faulthandler
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple, NoReturn

_SECONDS_OF_GRACE = 2.0


class Limit(NamedTuple):
    """Gives whatever runs inside `with limit():` so many seconds."""

    strength: Callable[[float | None], AbstractContextManager]
    seconds: float | None

    def __call__(self) -> AbstractContextManager:
        return self.strength(self.seconds)


class _Overtime(BaseException):
    """Not an `Exception`, which a model might catch."""


def overtime(seconds: float | None) -> TimeoutError:
    return TimeoutError(f"passed its time limit of {seconds:g} s")


@contextmanager
def interrupting(seconds: float | None) -> Iterator[None]:
    """Raises as soon as Python code runs after the limit."""

    def interrupt(*_: object) -> NoReturn:
        raise _Overtime

    has_alarm = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    try:
        with _alarm(seconds, interrupt) if has_alarm else _timer(seconds):
            yield
    except _Overtime:
        raise overtime(seconds) from None


@contextmanager
def enforced(seconds: float | None) -> Iterator[None]:
    """For a worker: if compiled code does not come back to be interrupted, the process ends."""
    if seconds:
        faulthandler.dump_traceback_later(seconds + _SECONDS_OF_GRACE, exit=True, file=sys.__stderr__ or 2)
    try:
        with interrupting(seconds):
            yield
    finally:
        if seconds:
            faulthandler.cancel_dump_traceback_later()


@contextmanager
def fatal(seconds: float | None) -> Iterator[None]:
    """For a task's own process: it dies of SIGALRM, which tells its parent why."""
    with _alarm(seconds, signal.SIG_DFL):
        yield


@contextmanager
def _alarm(seconds: float | None, handler: Any) -> Iterator[None]:
    if sys.platform == "win32" or not seconds:
        yield
        return
    previous = signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@contextmanager
def _timer(seconds: float | None) -> Iterator[None]:
    """For Windows, and for any thread but the main one. Unlike a signal, it does not cut a sleep short."""
    if not seconds:
        yield
        return
    raise_here = partial(ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.c_ulong(threading.get_ident()))
    first_to_end = threading.Lock()
    timer = threading.Timer(seconds, lambda: first_to_end.acquire(False) and raise_here(ctypes.py_object(_Overtime)))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if not first_to_end.acquire(False):
            timer.join()  # so that it raises in here, if it has not yet
