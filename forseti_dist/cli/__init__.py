"""The `forseti` command. Each subcommand imports what it needs, so that help answers at once."""

import atexit
import gc
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from forseti_dist.cli import clusters, predicting, reference, reports, studies, tables

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Which model is really fairer, and how sure is that?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, the last would win in silence."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                ctx.fail(f"{' or '.join(option.opts + option.secondary_opts)} can be given only once.")
        return super().parse_args(ctx, args)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"forseti-dist {version('forseti-dist')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")


@app.callback()
def _start(_: Annotated[bool, _VERSION] = False) -> None:
    # The libraries' objects stay, so searching them for garbage as they load, and again at exit, is time lost.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


for command in (
    *(studies.run, tables.init, tables.audit, studies.compare, reports.report, predicting.predict),
    *(clusters.submit, clusters.status, clusters.logs, clusters.stop, clusters.fetch),
):
    app.command(cls=_Command)(command)
app.command("list", cls=_Command)(reference.list_)
app.command(cls=_Command)(reference.schema)
