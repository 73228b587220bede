"""The `forseti` command. Each subcommand imports what it needs, so that help answers at once."""

import typer

from forseti_dist.cli import clusters, reference, reports, studies, tables

app = typer.Typer(
    help="Which model is really fairer, and how sure is that?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    *(studies.run, tables.init, tables.audit, studies.compare, reports.report),
    *(clusters.submit, clusters.status, clusters.logs, clusters.stop, clusters.fetch),
):
    app.command()(command)
app.command("list")(reference.list_)
app.command()(reference.schema)
