"""`forseti report`."""

from pathlib import Path
from typing import Annotated

import typer

from forseti_dist.cli.shared import exit_codes, show


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")]) -> None:
    """Analyse and draw a stored study again, refitting nothing."""
    with exit_codes():
        from forseti_dist.reopening import open_study

        show(open_study(folder))
