"""`forseti predict`."""

from pathlib import Path
from typing import Annotated

import typer

from forseti_dist.cli.shared import exit_codes, overrides


def predict(
    study: Annotated[str, typer.Argument(help="A study's folder, or s3://BUCKET/NAME.")],
    table: Annotated[Path, typer.Argument(help="The rows to score. They need no label.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="A model, one of its settings, or a selection.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .csv, .tsv, .parquet or .arrow file.")],
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="The one to fit on, among several.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="The training table, if it has moved.")] = None,
    test_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The test file, if it has moved.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="How to read the table, as in --set decimal=comma."),
    ] = None,
) -> None:
    """Fit a study's model on all its rows, and score a new table."""
    with exit_codes():
        from forseti_dist.api.predicting import predict_file
        from forseti_dist.base.console import printable

        whereabouts = {"dataset": dataset, "data": data, "test_file": test_file}
        for line in predict_file(study, table, model, out, overrides(settings), **whereabouts):
            typer.echo(printable(line))
