"""`forseti report`."""

import json
from typing import Annotated

import typer

from forseti_dist.cli.shared import exit_codes, show, show_report_path


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The folder of a study, comparison or audit.")],
) -> None:
    """Analyse and draw stored results again, refitting nothing."""
    with exit_codes():
        from forseti_dist.api.reopening import open_study

        match _kind_of(folder):
            case "audit":
                _redraw_audit(folder)
            case "comparison":
                _redraw_comparison(folder)
            case _:
                show(open_study(folder))


def _kind_of(folder: str) -> str | None:
    from forseti_dist.store import MARKER
    from forseti_dist.store.places import locate

    try:
        return json.loads(locate(folder).read(MARKER) or "")["forseti"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _redraw_audit(folder: str) -> None:
    from forseti_dist.analysis.audit import load
    from forseti_dist.base.console import console
    from forseti_dist.report.terminal_audit import print_audit
    from forseti_dist.report.writing import write_report
    from forseti_dist.store import open_store

    with open_store(folder, "audit") as store:
        write_report(audit := load(store), store)
    print_audit(console(), audit)
    show_report_path(store.folder)


def _redraw_comparison(folder: str) -> None:
    from forseti_dist.analysis.study import load_comparison
    from forseti_dist.report.writing import write_report
    from forseti_dist.store import open_store

    with open_store(folder, "comparison") as store:
        write_report(study := load_comparison(store), store)
    show(study)
