"""A finished audit, and the files that it is saved as."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from forseti_dist.store import Store


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """
    Attributes:
        metrics: One row per metric, with its `value`, interval (`low`, `high`) and noise `floor`.
        groups: One row per group and intersection, with its size and rates.
        notes: What was read, left out and merged.
        warnings: What limits the figures, such as small groups.
        path: The folder, if it was saved.
    """

    metrics: pd.DataFrame
    groups: pd.DataFrame
    notes: list[str]
    warnings: list[str]
    path: Path | None = None

    def __repr__(self) -> str:
        saved = f", in {self.path}" if self.path else ""
        return f"<Audit: {len(self.metrics)} metrics, {len(self.groups):,} groups{saved}>"


def save(audit: Audit, settings: dict, store: Store) -> None:
    store.write_csv("metrics.csv", audit.metrics)
    store.write_csv("groups.csv", audit.groups)
    store.write_text(
        "audit.json", json.dumps(settings | {"notes": audit.notes, "warnings": audit.warnings}, indent=2) + "\n"
    )
