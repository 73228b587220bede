"""`forseti report`."""

import json
from typing import Annotated

import typer

from forseti_dist.cli.shared import exit_codes, show


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The folder of a study, comparison or audit.")],
    all_figures: Annotated[
        bool, typer.Option("--all-figures", help="Draw every figure of each of many datasets.")
    ] = False,
) -> None:
    """Analyse and draw stored results again, refitting nothing."""
    with exit_codes():
        from forseti_dist.analysis import audit, study
        from forseti_dist.api.reopening import open_study
        from forseti_dist.store import look_into

        match _kind_of(folder):
            case "audit":
                show(audit.load(look_into(folder, "audit")), "audit")
            case "comparison":
                show(study.load_comparison(look_into(folder, "comparison")), "comparison", all_figures=all_figures)
            case _:
                show(open_study(folder, report=False), "study", all_figures=all_figures)


def _kind_of(folder: str) -> str | None:
    from forseti_dist.store import MARKER
    from forseti_dist.store.places import locate

    try:
        return json.loads(locate(folder).read(MARKER) or "")["forseti"]
    except OSError, ValueError, KeyError, TypeError:
        return None
