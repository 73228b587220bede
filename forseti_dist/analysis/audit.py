"""A finished audit, and the files that it is saved as."""

import io
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.notes import DataNote, from_sentences, texts_of
from forseti_dist.metrics.catalogue import Catalogue, catalogue_for
from forseti_dist.metrics.definitions import Metric
from forseti_dist.store import Store
from forseti_dist.store.places import Url


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """
    Attributes:
        metrics: One row per metric, with its `value`, interval (`low`, `high`), noise `floor` and `p_value`.
        groups: One row per group and intersection, with its size, its rates and its gap from its `reference`.
        data_notes: What was read, left out and merged, by topic. `notes` has their sentences.
        warnings: What limits the figures, such as small groups.
        path: The folder, if it was saved.
        own_metrics: The user's among the `metrics`, by name.
        failed: Those of them whose function failed. `warnings` has the causes.
    """

    metrics: pd.DataFrame
    groups: pd.DataFrame
    data_notes: list[DataNote]
    warnings: list[str]
    path: Path | Url | None = None
    own_metrics: dict[str, Metric] = field(default_factory=dict)
    failed: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        return texts_of(self.data_notes)

    @property
    def catalogue(self) -> Catalogue:
        return Catalogue(catalogue_for(self.groups["attribute"].unique()) | self.own_metrics).among(
            self.metrics["metric"]
        )

    def __repr__(self) -> str:
        saved = f", in {self.path}" if self.path else ""
        return f"<Audit: {len(self.metrics)} metrics, {len(self.groups):,} groups{saved}>"


def save(audit: Audit, settings: dict, store: Store) -> None:
    store.write_csv("metrics.csv", audit.metrics)
    store.write_csv("groups.csv", audit.groups)
    said = {"notes": audit.notes, "data_notes": audit.data_notes, "warnings": audit.warnings, "failed": audit.failed}
    store.write_text("audit.json", json.dumps(settings | said, indent=2) + "\n")


def load(store: Store) -> Audit:
    settings = read_settings(store)
    metrics, groups = (
        _read_table(store, "metrics.csv", "metric"),
        _read_table(store, "groups.csv", "attribute", "group", "reference"),
    )
    if "p_value" not in metrics:  # of 0.2.0
        metrics.loc[metrics["floor"].notna(), ["low", "high"]] = np.nan
        metrics, groups = (
            metrics.assign(p_value=np.nan),
            groups.assign(labelled=groups["rows"], too_small=groups["rows"] < SMALL_GROUP),
        )
        settings["warnings"].append("Version 0.2.0 made this audit. Run it again for the gaps' intervals and tests.")
    if "effective_rows" not in groups:
        groups = groups.assign(effective_rows=groups["rows"])
    notes = list(map(DataNote._make, settings.get("data_notes") or from_sentences(settings["notes"])))
    own = {name: Metric(None, each["better"], each["meaning"]) for name, each in settings.get("metrics", {}).items()}
    return Audit(metrics, groups, notes, settings["warnings"], store.folder, own, tuple(settings.get("failed", ())))


def read_settings(store: Store) -> dict:
    return json.loads(_read(store, "audit.json"))


def _read_table(store: Store, name: str, *texts: str) -> pd.DataFrame:
    """A group may be called NA or 01, and one that looks like a formula was saved behind an apostrophe."""
    table = pd.read_csv(io.BytesIO(_read(store, name)), dtype=object, keep_default_na=False)
    for column, cells in table.items():
        table[column] = list(map(_unquoted, cells)) if column in texts else _typed(cells)
    return table


def _unquoted(cell: str) -> str:
    return re.sub(r"^'(?=[-=+@\t\r])", "", cell)


def _typed(cells: pd.Series) -> np.ndarray:
    """By Python's own conversion, which gives back every digit in any version of pandas."""
    if cells.isin(["True", "False"]).all():
        return (cells == "True").to_numpy()
    if all(map(str.isdecimal, cells)):
        return np.array(list(map(int, cells)))
    return np.array([float(cell or "nan") for cell in cells])


def _read(store: Store, name: str) -> bytes:
    if (content := store.read_bytes(name)) is None:
        raise InputError(f"{store.folder} lacks {name}. Run the audit again.")
    return content
