"""An audit, for the terminal."""

import math
from typing import Any

from rich.console import Console

from forseti_dist.analysis.audit import Audit
from forseti_dist.base.console import print_table, printable
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.metrics.definitions import CONSISTENCY
from forseti_dist.report.wording import FLOOR, arrow, chance_of, number, or_blank, span

_RATES = ("positive_rate", "tpr", "fpr", "fnr")
_MOST_GROUPS_SHOWN = 20


def print_audit(out: Console, audit: Audit) -> None:
    out.print("\n".join(map(printable, audit.notes)) + "\n")
    out.print(f"Rates in percent, with 95% intervals. * marks fewer than {SMALL_GROUP} rows.", style="bold")
    for attribute, groups in audit.groups.groupby("attribute", sort=False):
        rows = [
            [
                printable(row.group) + " *" * (row.rows < SMALL_GROUP),
                f"{row.rows:,}",
                *(_rate(row, name) for name in _RATES),
            ]
            for row in groups.nlargest(_MOST_GROUPS_SHOWN, "rows").itertuples()
        ]
        print_table(
            out, [printable(attribute), "rows", *(name.replace("_", "_\n") for name in _RATES)], rows, numbers=True
        )
        if len(groups) > _MOST_GROUPS_SHOWN:
            out.print(f"{len(groups) - _MOST_GROUPS_SHOWN:,} smaller groups are in groups.csv, with their intervals.\n")
    out.print(f"Metrics (noise floor: {FLOOR}; p: could it be chance?)", style="bold")
    rows = [
        [
            printable(row.metric) + arrow(row.metric),
            number(row.value),
            span(row.low, row.high),
            or_blank(row.floor),
            chance_of(row),
        ]
        for row in audit.metrics.itertuples()
    ]
    print_table(out, ["metric", "value", "95% interval", "noise floor", "p"], rows, numbers=True)
    if CONSISTENCY not in set(audit.metrics["metric"]):
        out.print("For consistency, name the columns that make rows alike with --feature.")


def _rate(row: Any, name: str) -> str:
    value, low, high = (100 * getattr(row, name + end, math.nan) for end in ("", "_low", "_high"))
    return number(value, 1) if math.isnan(low) else f"{value:.1f} {f'{low:.0f}-{high:.0f}':>6}"
