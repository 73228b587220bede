"""What the subcommands share: overrides, output and exit codes."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forseti_dist.base.errors import ClusterError, InputError, TrialsFailed
from forseti_dist.base.pipes import outlasting_readers

if TYPE_CHECKING:
    from forseti_dist.analysis.audit import Audit
    from forseti_dist.analysis.study import Study
    from forseti_dist.store import Kind

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the job, as in --set models.fair_forest.theta=0.7."),
]


def overrides(settings: list[str] | None) -> dict[str, Any]:
    from forseti_dist.job.document import parse_yaml

    overrides = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}")
        if key.strip() in overrides:
            raise InputError(f"--set gives {key.strip()} more than once")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def show(found: "Study | Audit", kind: "Kind", preface: str = "", all_figures: bool = False) -> None:
    """Print the summary, and only then draw the report, which takes longer."""
    from forseti_dist.base.console import console, printable
    from forseti_dist.report.document import Medium
    from forseti_dist.report.outline import document_of
    from forseti_dist.report.terminal import print_document

    print_document(out := console(), document_of(found, Medium.TERMINAL))
    if found.path:
        from forseti_dist.report.writing import REPORT, write_report
        from forseti_dist.store import open_store

        out.print(f"{preface}Saved in {printable(found.path)}", soft_wrap=True)
        with open_store(found.path, kind) as store:
            write_report(found, store, all_figures=all_figures)
        out.print(f"Report: {printable(found.path / REPORT)}", soft_wrap=True)


@contextmanager
def exit_codes(how_to_go_on: str = "", ends_with_reader: bool = False) -> Iterator[None]:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe has no ↑ or α
    try:
        with nullcontext() if ends_with_reader else outlasting_readers(), warnings.catch_warnings():
            warnings.simplefilter("ignore", TrialsFailed)
            warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
            yield
    except (InputError, ClusterError, OSError) as error:
        if ends_with_reader and isinstance(error, BrokenPipeError):
            raise  # Typer ends the command without a word
        _tell(f"Error: {error}")
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt:
        _tell(f"Interrupted.{how_to_go_on}")
        raise typer.Exit(130) from None


@outlasting_readers()
def _tell(message: str) -> None:
    from forseti_dist.base.console import printable

    typer.echo("\n".join(map(printable, message.split("\n"))), err=True)
