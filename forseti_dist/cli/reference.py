"""`forseti list` and `schema`, which say what a job may hold."""

import typer

from forseti_dist.cli.shared import exit_codes


def list_() -> None:
    """List the jobs, datasets, models with their parameters, and metrics."""
    with exit_codes():
        from forseti_dist.base.console import console
        from forseti_dist.cli.listing import print_catalogue

        print_catalogue(console())


def schema() -> None:
    """Print the job file's JSON Schema, for an editor."""
    from forseti_dist.job.editors import schema_text

    typer.echo(schema_text(), nl=False)
