"""The progress bar: live on a terminal, and a line now and then in a log."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from forseti_dist.base.console import console
from forseti_dist.scheduler.tasks import Round

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.1
_SECONDS_WORTH_A_BAR = 2
_UNKNOWN_TIME = "-:--:--"

Advance = Callable[[int, float | None], None]


@contextmanager
def progress_bar(round: Round, shown: bool) -> Iterator[Advance]:
    """Yields a function to call with each number of newly finished units, and the seconds left."""
    out, (unit, units) = console(stderr=True), round.unit
    stored, pending = round.stored, sum(group.size for group in round.groups)
    bar = Progress(BarColumn(), TextColumn("{task.description}"), console=out, transient=True, auto_refresh=False)
    task, done, has_begun, last_drawn = bar.add_task("", total=stored + pending), stored, False, time.monotonic()

    def draw(seconds_left: float | None) -> None:
        left = _UNKNOWN_TIME if seconds_left is None else timedelta(seconds=math.ceil(seconds_left))
        line = f"{done:,}/{stored + pending:,} {units}, time left {left}"
        bar.update(task, completed=done, description=line, refresh=True) if out.is_terminal else out.print(line)

    def advance(finished: int, seconds_left: float | None) -> None:
        nonlocal done, has_begun, last_drawn
        done += finished
        is_long = not round.may_be_brief or (seconds_left or 0) > _SECONDS_WORTH_A_BAR
        if shown and pending and is_long and not has_begun:
            has_begun = True
            out.print(f"Starting {pending:,} {units if pending > 1 else unit}.")
            if out.is_terminal:
                bar.start()
                draw(seconds_left)
        # Drawn only on news: ten frames a second would cost more than all else that the driver does.
        wait = _SECONDS_BETWEEN_FRAMES if out.is_terminal else _SECONDS_BETWEEN_LINES
        if has_begun and finished and time.monotonic() - last_drawn > wait:
            draw(seconds_left)
            last_drawn = time.monotonic()

    if shown and stored:
        out.print(f"{stored:,} of {stored + pending:,} {units} are already stored.")
    try:
        advance(0, None)
        yield advance
    finally:
        if has_begun and out.is_terminal:
            bar.stop()
