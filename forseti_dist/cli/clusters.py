"""`forseti submit`, `status`, `logs`, `stop` and `fetch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from forseti_dist.base.errors import ClusterError, InputError
from forseti_dist.cli.shared import Settings, exit_codes, overrides, show

if TYPE_CHECKING:
    from forseti_dist.scheduler.cluster.jobs_server import JobsServer, Submission

Address = Annotated[
    str, typer.Option(metavar="URL", envvar="FORSETI_ADDRESS", help="The cluster's dashboard: http://127.0.0.1:8265.")
]
Name = Annotated[str, typer.Argument(help="The study's name, which is its job's unless --name gave another.")]
Store = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Where the cluster keeps it: a path or URL.  [default: ~/forseti-studies/NAME]"),
]
_GOES_ON = " The study goes on: see `forseti status` and `forseti stop`."


def submit(
    job: Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped job.")],
    address: Address,
    wait: Annotated[bool, typer.Option("--wait", help="Follow its log, and then fetch the study.")] = False,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="With --wait, where to fetch it to.  [default: runs/NAME]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The study's name on the cluster.  [default: the job's]")] = None,
    store: Store = None,
    workers: Annotated[int | None, typer.Option(min=1, help="At most this many.  [default: every core]")] = None,
    data_on_cluster: Annotated[
        bool, typer.Option("--data-on-cluster", help="Send no data: the job's paths are the head node's.")
    ] = False,
    settings: Settings = None,
) -> None:
    """Send a job to a cluster, with its data and models. Sending it again resumes it."""
    with exit_codes(_GOES_ON):
        from forseti_dist.api.submission import studies
        from forseti_dist.store import look_into

        if out and not wait:
            raise InputError("--out is where --wait fetches the study to. For its place on the cluster, use --store.")
        if out:
            look_into(out, "study")
        server, changes = _server(address), overrides(settings)
        name = studies.submit(
            server, job, name=name, store=store, workers=workers, overrides=changes, with_data=not data_on_cluster
        )
        typer.echo(f"Submitted {name}. `forseti status`, `logs`, `stop` and `fetch` take that name.", err=True)
        if wait:
            _see_through(server, name, out)


def status(address: Address, name: Annotated[str | None, typer.Argument(help="[default: all]")] = None) -> None:
    """Tell how the studies that were submitted to a cluster are doing."""
    with exit_codes():
        from forseti_dist.base.console import console, print_table, printable

        server = _server(address)
        studies = {name: server.latest(name)} if name else server.studies()
        rows = [[study, found.state, found.store, _news(server, found)] for study, found in studies.items()]
        print_table(console(), ["study", "state", "stored in", "latest"], [list(map(printable, row)) for row in rows])


def logs(
    name: Name,
    address: Address,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until the study ends.")] = False,
) -> None:
    """Print what a submitted study has printed."""
    with exit_codes(_GOES_ON, ends_with_reader=True):
        from forseti_dist.api.submission import studies

        server = _server(address)
        latest = server.latest(name)
        for text in studies.follow(server, latest) if follow else [server.log(latest.id)]:
            _print_log(text)


def stop(name: Name, address: Address) -> None:
    """Stop a submitted study, keeping its finished trials."""
    with exit_codes():
        server = _server(address)
        latest = server.latest(name)
        if latest.state == "succeeded":
            return typer.echo(f"{name} has already finished.")
        server.stop(latest.id)
        typer.echo(f"{name} has {server.wait(latest.id).state}. Finished trials are kept: submit it again to go on.")


def fetch(
    name: Name,
    address: Address,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Its folder here.  [default: runs/NAME]")] = None,
    store: Store = None,
) -> None:
    """Bring a submitted study home, as far as it has got."""
    with exit_codes(" Fetch again to go on."):
        from forseti_dist.api.submission import studies

        show(studies.fetch(_server(address), name, out or Path("runs", name), store, report=False), "study")


def _server(address: str) -> "JobsServer":
    from forseti_dist.scheduler.cluster.jobs_server import JobsServer

    return JobsServer(address)


def _see_through(server: "JobsServer", name: str, out: str | None) -> None:
    from forseti_dist.api.submission import studies

    for text in studies.follow(server, server.latest(name)):
        _print_log(text)
    ended = server.latest(name)
    if ended.exit_code == 2:
        raise typer.Exit(2)  # the log has said why
    if ended.state == "failed" and ended.exit_code is None:
        raise ClusterError(f"{name} failed: {ended.message.strip()}")
    study = studies.fetch(server, name, out or Path("runs", name))
    typer.echo(f"Fetched {len(study.results):,} trials to {study.path}")
    if ended.state != "succeeded":
        raise typer.Exit(1)


def _news(server: "JobsServer", submission: "Submission") -> str:
    """The log's last line: its progress while it runs, and then its report or what went wrong."""
    return server.log(submission.id).strip().rpartition("\n")[2]


def _print_log(text: str) -> None:
    from forseti_dist.base.console import printable

    typer.echo("\n".join(map(printable, text.split("\n"))), nl=False)
