"""Timing and printing, shared by the benchmarks."""

import platform
import statistics
import time
from collections.abc import Callable

import psutil


def cpu_seconds(*contenders: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each one's median CPU time. They take turns, after a warm-up, so that drift hits all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for work, taken in zip(contenders, times, strict=True):
            taken.append(cpu_seconds_once(work))
    return [statistics.median(taken[1:]) for taken in times]


def cpu_seconds_once(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_header() -> None:
    print(f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| work | ours | peer | peer's time | ratio | target |\n|---|---|---|---|---|---|")


def print_row(work: str, ours: float, peer: str, theirs: float, target: float = 2) -> None:
    ratio = theirs / ours
    verdict = f"{target:g}×" if ratio >= target else f"{target:g}×, **missed**"
    shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}"
    print(f"| {work} | {duration(ours)} | {peer} | {duration(theirs)} | {shown}× | {verdict} |", flush=True)
