"""`forseti run` and `compare`."""

import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from forseti_dist.cli.shared import Settings, exit_codes, overrides, show


def run(
    job: Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped job.")] = "synthetic",
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The study's folder, or s3://BUCKET/NAME.  [default: runs/JOB]")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Ray workers; 0 runs in this process.  [default: one per core, if the job repays it]"),
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="A running Ray cluster: auto or HOST:PORT on a node, or ray://HOST:PORT.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the trials and estimate their time.")] = False,
    settings: Settings = None,
) -> None:
    """Run a study, or what is left of it, and test its hypotheses."""
    started = time.perf_counter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with exit_codes(" Finished trials are kept: run the same command to go on."):
        from forseti_dist.api import running

        if dry_run:
            typer.echo(
                running.run(job, out, workers=workers, address=address, overrides=overrides(settings), dry_run=True)
            )
            return
        study = running.run(job, out, workers=workers, address=address, overrides=overrides(settings), report=False)
        # A selection's trials on validation rows give no result of their own.
        noun = "results" if "chosen" in study.results else "trials"
        show(study, "study", f"{len(study.results):,} {noun} in {time.perf_counter() - started:.1f} s. ")
    if len(study.failures):
        raise typer.Exit(1)


def compare(
    table: Annotated[Path, typer.Argument(help="A table with the columns repetition, model and metrics.")],
    job: Annotated[str | None, typer.Option(help="The job whose hypotheses to test.")] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="A folder to save the summary and tests to.")] = None,
    settings: Settings = None,
) -> None:
    """Summarise and test a table of results that was made anywhere."""
    with exit_codes():
        from forseti_dist.api import comparing

        show(comparing.compare(table, job, out, overrides=overrides(settings), report=False), "comparison")
