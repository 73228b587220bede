"""A finished study or comparison, and the files that it is saved as."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from forseti_dist.store import Store

FAILURE_COLUMNS = ["dataset", "repetition", "model", "error"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """
    Attributes:
        results: One row per dataset, repetition and model.
        summary: One row per dataset, model and metric.
        tests: One row per dataset and hypothesis.
        failures: The trials that gave no result, with their causes.
        path: The folder, if it was saved.
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    tests: pd.DataFrame
    failures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=FAILURE_COLUMNS))
    path: Path | None = None

    def __repr__(self) -> str:
        return (
            f"<Study: {len(self.results):,} results, {len(self.tests)} tests, {len(self.failures):,} failures"
            f"{f', in {self.path}' if self.path else ''}>"
        )


def save(study: Study, store: Store) -> None:
    store.write_parquet("results.parquet", study.results)
    store.write_csv("summary.csv", study.summary)
    store.write_csv("tests.csv", study.tests)
    store.write_csv("failures.csv", study.failures)
