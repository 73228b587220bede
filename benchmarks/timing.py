"""Timing and printing, shared by the benchmarks."""

import time
from collections.abc import Callable


def cpu_seconds_once(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
