"""The `forseti` command. Each subcommand imports what it needs, so that help answers at once."""

import gc
import shlex
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from forseti_dist.errors import ClusterError, InputError

app = typer.Typer(
    help="Which model is really fairer, and how sure is that?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the job, as in --set models.fair_forest.theta=0.7."),
]
DataSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A key of a job's data, as in --set 'groups.age=[25]'."),
]
Positive = Annotated[list[str] | None, typer.Option(help="The favourable label; repeat for more.")]
_FORMATS = "A CSV, TSV, Parquet, Excel or ARFF file."


@app.command()
def run(
    job: Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped job.")] = "synthetic",
    out: Annotated[Path | None, typer.Option(help="The study's folder.  [default: runs/JOB]")] = None,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Ray workers; 0 runs in this process.  [default: one per core]")
    ] = None,
    settings: Settings = None,
) -> None:
    """Run a study, or what is left of it, and test its hypotheses."""
    started = time.perf_counter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _exit_codes(" Finished trials are kept: run the same command to go on."):
        from forseti_dist import runner

        study = runner.run(job, out, workers=workers, overrides=_overrides(settings))
        _show(study, f"{len(study.results):,} trials in {time.perf_counter() - started:.1f} s. ")
    gc.freeze()  # spares half a second of collecting the libraries' objects at exit
    if len(study.failures):
        raise typer.Exit(1)


@app.command()
def compare(
    table: Annotated[Path, typer.Argument(help="A table with the columns repetition, model and metrics.")],
    job: Annotated[str | None, typer.Option(help="The job whose hypotheses to test.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder to save the summary and tests to.")] = None,
    settings: Settings = None,
) -> None:
    """Summarise and test a table of results that was made anywhere."""
    with _exit_codes():
        from forseti_dist import comparison

        _show(comparison.compare(table, job, out, overrides=_overrides(settings)))


@app.command()
def init(
    table: Annotated[Path, typer.Argument(metavar="DATA", help=_FORMATS)],
    label: Annotated[str | None, typer.Option(help="The outcome's column.  [default: a guess]")] = None,
    positive: Positive = None,
    sensitive: Annotated[list[str] | None, typer.Option(help="A column of groups; repeat for more.")] = None,
    out: Annotated[Path | None, typer.Option(help="The job file to write.  [default: DATA's name with .yaml]")] = None,
    settings: DataSettings = None,
) -> None:
    """Profile a table of your own, and write a commented job for it."""
    with _exit_codes():
        from forseti_dist import starter
        from forseti_dist.report.console import console, printable

        started = starter.init(table, out, **_data_keys(settings, positive, label=label, sensitive=sensitive))
        lines = [*started.profile, ""]
        lines += [f"{key}: {started.data[key]}  ({remark})" for key, remark in started.remarks.items()]
        lines += [f"Left out {name!r}, which {why}." for name, why in started.dropped.items() if why]
        lines += ["", f"Wrote {started.path}. Next: forseti run {shlex.quote(str(started.path))}"]
        console().print("\n".join(map(printable, lines)), soft_wrap=True)


@app.command()
def audit(
    table: Annotated[Path, typer.Argument(help=_FORMATS)],
    label: Annotated[str, typer.Option(help="The column of true outcomes.")],
    sensitive: Annotated[list[str], typer.Option(help="A column of groups; repeat for more.")],
    positive: Positive = None,
    score: Annotated[str | None, typer.Option(help="The column of scores for the favourable outcome.")] = None,
    decision: Annotated[str | None, typer.Option(help="Or the column of predicted labels.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Scores from this up are favourable.  [default: 0.5]")] = None,
    lower_is_favourable: Annotated[bool, typer.Option("--lower-is-favourable", help="The score is a risk.")] = False,
    feature: Annotated[list[str] | None, typer.Option(help="A column for consistency; repeat for more.")] = None,
    draws: Annotated[int, typer.Option(help="Bootstrap draws.")] = 1000,
    out: Annotated[Path | None, typer.Option(help="A folder to save to.  [default: runs/TABLE-audit]")] = None,
    settings: DataSettings = None,
) -> None:
    """Measure predictions that were made elsewhere, by group and intersection."""
    with _exit_codes():
        from forseti_dist import auditing
        from forseti_dist.report.console import console, printable
        from forseti_dist.report.terminal_audit import print_audit

        found = auditing.audit(
            table,
            score=score,
            decision=decision,
            threshold=threshold,
            lower_is_favourable=lower_is_favourable,
            draws=draws,
            out=out or Path("runs", f"{table.name.partition('.')[0]}-audit"),
            **_data_keys(settings, positive, label=label, sensitive=sensitive, features=feature),
        )
        print_audit(console(), found)
        console().print(f"Saved in {printable(found.path)}", soft_wrap=True)


@app.command("list")
def list_() -> None:
    """List the jobs, datasets, models with their parameters, and metrics."""
    with _exit_codes():
        from forseti_dist.report.catalogue import print_catalogue
        from forseti_dist.report.console import console

        print_catalogue(console())


def _overrides(settings: list[str] | None) -> dict[str, Any]:
    from forseti_dist.job.document import parse_yaml

    overrides = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def _data_keys(settings: list[str] | None, positive: list[str] | None, **options: Any) -> dict[str, Any]:
    """Keys of a job's `data`, from a command's options and its `--set`s."""
    from forseti_dist.data.recipe import Recipe
    from forseti_dist.job.document import JobDocument

    options["positive"] = positive[0] if positive and len(positive) == 1 else positive
    changes = {key.removeprefix("data."): value for key, value in _overrides(settings).items()}
    document = JobDocument.read({key: value for key, value in options.items() if value}, changes)
    document.validate(Recipe)
    return document.content


def _show(study: Any, preface: str = "") -> None:
    from forseti_dist.report.console import console, printable
    from forseti_dist.report.terminal import print_study

    out = console()
    print_study(out, study)
    if study.path:
        out.print(f"{preface}Saved in {printable(study.path)}", soft_wrap=True)


@contextmanager
def _exit_codes(how_to_go_on: str = "") -> Iterator[None]:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe has no ↑ or α
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
            yield
    except (InputError, ClusterError, OSError) as error:
        _tell(f"Error: {error}")
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt:
        _tell(f"Interrupted.{how_to_go_on}")
        raise typer.Exit(130) from None


def _tell(message: str) -> None:
    from forseti_dist.report.console import printable

    typer.echo("\n".join(map(printable, message.split("\n"))), err=True)
