"""The progress bar: live on a terminal, and a line now and then in a log."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from forseti_dist.blueprint import DatasetRecord
from forseti_dist.errors import counted
from forseti_dist.report.console import console, printable

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.1
_MOST_DATASETS_DESCRIBED = 3


def announce(datasets: Sequence[DatasetRecord], shown: bool) -> None:
    """What was read, and what is suspect about it. Warnings are given even where nothing else is shown."""
    out = console(stderr=True)
    for dataset in datasets:
        prefix = f"{dataset.name}: " * (len(datasets) > 1)
        for note in dataset.notes if shown and len(datasets) <= _MOST_DATASETS_DESCRIBED else ():
            out.print(printable(prefix + note))
        for message in dataset.warnings:
            warnings.warn(prefix + message, stacklevel=3)


@contextmanager
def progress_bar(stored: int, pending: int, shown: bool, unit: str = "trials") -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each number of newly finished trials, or other units."""
    out = console(stderr=True)
    out.quiet = not shown
    if stored:
        out.print(f"{stored:,} of {stored + pending:,} {unit} are already stored.")
    if pending:
        out.print(f"Starting {counted(pending, unit.removesuffix('s'))}.")
    columns = BarColumn(), MofNCompleteColumn(), TextColumn(f"{unit}, time left"), TimeRemainingColumn()
    is_live = shown and pending > 0 and out.is_terminal
    bar = Progress(
        *columns, console=out, transient=True, disable=not is_live, auto_refresh=False, speed_estimate_period=300
    )
    task = bar.add_task("", total=stored + pending, completed=stored)
    last_drawn = time.monotonic()

    def advance(trials: int) -> None:
        nonlocal last_drawn
        bar.advance(task, trials)
        # Drawn only on news: ten frames a second would cost more than all else that the driver does.
        if shown and time.monotonic() - last_drawn > (_SECONDS_BETWEEN_FRAMES if is_live else _SECONDS_BETWEEN_LINES):
            bar.refresh() if is_live else out.print(bar.get_renderable())
            last_drawn = time.monotonic()

    if is_live:
        bar.start()
    try:
        yield advance
    finally:
        if is_live:
            bar.stop()
