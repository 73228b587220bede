"""A study's explanations, read back from its store."""

import json
from typing import Any

import pandas as pd

from forseti_dist.job.manifest import ExplanationRecord
from forseti_dist.store import CONTENT, Store


class Stored:
    def __init__(self, records: list[ExplanationRecord], store: Store) -> None:
        self.records, self._texts = records, dict[tuple[str, int], str]()
        if records and len(found := store.trials([CONTENT], keys={key for each in records for key in each.keys})):
            self._texts = dict(zip(zip(found["key"], found["repetition"], strict=True), found[CONTENT], strict=True))

    def rows_of(self, record: ExplanationRecord) -> list[list[Any]]:
        """For each row that is finished, what each of its populations found."""
        found = ([json.loads(self._texts[key, rank]) for key in record.keys] for rank in self._finished(record))
        return [populations for populations in found if populations[0] is not None]

    def failures(self, failed: pd.DataFrame) -> pd.DataFrame:
        """Each cause once, for the tasks that are still unfinished."""
        lines = [
            (record.dataset, 0, record.model, record.setting, f"in its explanation ({record.kind}): {error}")
            for record in self.records
            if len(self._finished(record)) < record.rows
            for error in sorted(set(failed.loc[failed["key"] == record.key, "error"]))
        ]
        return pd.DataFrame(lines, columns=["dataset", "repetition", "model", "setting", "error"]).drop_duplicates()

    def _finished(self, record: ExplanationRecord) -> list[int]:
        keys = record.keys
        return [rank for rank in range(record.rows) if all((key, rank) in self._texts for key in keys)]
