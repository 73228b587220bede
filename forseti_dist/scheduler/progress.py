"""The progress bar: live on a terminal, and a line now and then in a log."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from forseti_dist.base.console import console
from forseti_dist.base.errors import counted

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.1
_UNKNOWN_TIME = "-:--:--"

Advance = Callable[[int, float | None], None]


@contextmanager
def progress_bar(stored: int, pending: int, shown: bool, unit: str = "trials") -> Iterator[Advance]:
    """Yields a function to call with each number of newly finished trials, or other units, and the seconds left."""
    out = console(stderr=True)
    out.quiet = not shown
    if stored:
        out.print(f"{stored:,} of {stored + pending:,} {unit} are already stored.")
    if pending:
        out.print(f"Starting {counted(pending, unit.removesuffix('s'))}.")
    columns = BarColumn(), MofNCompleteColumn(), TextColumn(f"{unit}, time left"), TextColumn("{task.description}")
    is_live = shown and pending > 0 and out.is_terminal
    bar = Progress(*columns, console=out, transient=True, disable=not is_live, auto_refresh=False)
    task = bar.add_task(_UNKNOWN_TIME, total=stored + pending, completed=stored)
    last_drawn = time.monotonic()

    def advance(trials: int, seconds_left: float | None) -> None:
        nonlocal last_drawn
        bar.advance(task, trials)
        # Drawn only on news: ten frames a second would cost more than all else that the driver does.
        if shown and time.monotonic() - last_drawn > (_SECONDS_BETWEEN_FRAMES if is_live else _SECONDS_BETWEEN_LINES):
            left = _UNKNOWN_TIME if seconds_left is None else str(timedelta(seconds=math.ceil(seconds_left)))
            bar.update(task, description=left)
            bar.refresh() if is_live else out.print(bar.get_renderable())
            last_drawn = time.monotonic()

    if is_live:
        bar.start()
    try:
        yield advance
    finally:
        if is_live:
            bar.stop()
