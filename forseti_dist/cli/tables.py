"""`forseti init` and `audit`, which take a table of the user's own."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from forseti_dist.base.errors import InputError
from forseti_dist.cli.shared import exit_codes, overrides, show

DataSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A key of a job's data, as in --set 'groups.age=[25]'."),
]
Positive = Annotated[list[str] | None, typer.Option(help="The favourable label; repeat for more.")]
_FORMATS = "A table: CSV, Excel, Parquet, JSON, Stata, SPSS, SAS and others."


def init(
    table: Annotated[Path, typer.Argument(metavar="DATA", help=_FORMATS)],
    label: Annotated[str | None, typer.Option(help="The outcome's column.  [default: a guess]")] = None,
    positive: Positive = None,
    sensitive: Annotated[list[str] | None, typer.Option(help="A column of groups; repeat for more.")] = None,
    out: Annotated[Path | None, typer.Option(help="The job file to write.  [default: DATA's name with .yaml]")] = None,
    settings: DataSettings = None,
) -> None:
    """Profile a table of your own, and write a commented job for it."""
    with exit_codes():
        from forseti_dist.api import starter
        from forseti_dist.base.console import console, printable

        started = starter.init(
            table,
            out,
            _ask if sys.stdin.isatty() else None,
            **_data_keys(settings, positive, label=label, sensitive=sensitive),
        )
        lines = [*started.profile, ""]
        lines += [f"{key}: {started.data[key]}  ({remark})" for key, remark in started.remarks.items()]
        lines += [f"Left out {name!r}, which {why}." for name, why in started.dropped.items() if why]
        lines += ["", f"Wrote {started.path}, which editors check against {started.schema}."]
        first = "say in it which outcome is `positive`, then " * (started.data["positive"] == starter.UNCHOSEN)
        lines += [f"Next: {first}forseti run {shlex.quote(str(started.path))}"]
        console().print("\n".join(map(printable, lines)), soft_wrap=True)


def _ask(question: str, choices: Sequence[str]) -> str:
    from forseti_dist.base.console import printable
    from forseti_dist.data.spelling import spelled_as

    while (chosen := spelled_as(typer.prompt(printable(f"{question} ({', '.join(choices)})")), choices)) is None:
        typer.echo("Type one of those.")
    return chosen


def audit(
    table: Annotated[Path, typer.Argument(help=_FORMATS)],
    label: Annotated[str, typer.Option(help="The column of true outcomes.")],
    sensitive: Annotated[list[str], typer.Option(help="A column of groups; repeat for more.")],
    positive: Positive = None,
    score: Annotated[str | None, typer.Option(help="The column of scores for the favourable outcome.")] = None,
    decision: Annotated[str | None, typer.Option(help="Or the column of predicted labels.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Scores from this up are favourable.  [default: 0.5]")] = None,
    lower_is_favourable: Annotated[
        bool | None, typer.Option("--lower-is-favourable/--higher-is-favourable", help="Whether the score is a risk.")
    ] = None,
    feature: Annotated[list[str] | None, typer.Option(help="A column for consistency; repeat for more.")] = None,
    weight: Annotated[str | None, typer.Option(help="The column of survey weights.")] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE.FUNCTION", help="A metric of your own, from a file in this folder."),
    ] = None,
    draws: Annotated[int, typer.Option(help="Resamples and permutations; 0 for no intervals or tests.")] = 1000,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=GROUP", help="The group that gaps are measured from.  [default: the commonest]"),
    ] = None,
    all_groups: Annotated[bool, typer.Option("--all-groups", help="Let tiny groups count in the gaps too.")] = False,
    out: Annotated[str | None, typer.Option(help="A folder to save to.  [default: runs/TABLE-audit]")] = None,
    settings: DataSettings = None,
) -> None:
    """Measure predictions that were made elsewhere, by group and intersection."""
    with exit_codes():
        from forseti_dist.api import auditing

        of_metrics = [each for each in settings or () if re.match(r"\s*metrics\s*[.=]", each)]
        settings = [each for each in settings or () if each not in of_metrics]
        found = auditing.audit(
            table,
            score=score,
            decision=decision,
            threshold=threshold,
            lower_is_favourable=lower_is_favourable,
            draws=draws,
            all_groups=all_groups,
            metrics=_own_metrics(metric or [], of_metrics),
            report=False,
            reference=_reference_groups(reference or []),
            out=out or Path("runs", f"{table.name.partition('.')[0]}-audit"),
            **_data_keys(settings, positive, label=label, sensitive=sensitive, features=feature, weight=weight),
        )
        show(found, "audit")
    if found.failed:
        raise typer.Exit(1)


def _reference_groups(given: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for column, equals, group in (each.partition("=") for each in given):
        if not equals or found.setdefault(column, group) != group:
            raise InputError(f"--reference takes one group for each column, as in race=White, not {given}")
    return found


def _own_metrics(given: list[str], settings: list[str]) -> dict[str, Any] | None:
    """From --metric, and from the `--set`s that start with `metrics`."""
    from forseti_dist.job.document import JobDocument

    found: dict[str, Any] = {}
    changes = overrides(settings)
    for name, equals, path in (each.partition("=") for each in given):
        if not (name and equals) or name in found:
            raise InputError(f"--metric takes one function for each name, as in cost=my_file.cost, not {given}")
        if changes.keys() & {"metrics", f"metrics.{name}", f"metrics.{name}.kind"}:
            raise InputError(f"the metric {name} is given both as an option and by --set. Give it once.")
        found[name] = {"kind": path}
    return JobDocument.read({"metrics": found}, changes).content["metrics"] or None


def _data_keys(settings: list[str] | None, positive: list[str] | None, **options: Any) -> dict[str, Any]:
    """Keys of a job's `data`, from a command's options and its `--set`s."""
    from forseti_dist.data.recipe import Recipe
    from forseti_dist.job.document import JobDocument

    options["positive"] = positive[0] if positive and len(positive) == 1 else positive
    changes = {key.removeprefix("data."): value for key, value in overrides(settings).items()}
    options = {key: value for key, value in options.items() if value}
    if twice := [key for key in changes if key in options]:
        raise InputError(f"{twice[0]} is given both as an option and by --set. Give it once.")
    document = JobDocument.read(options, changes)
    document.validate(Recipe)
    return document.content
