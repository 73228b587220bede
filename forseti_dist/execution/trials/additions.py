"""What follows from a trial's scores alone: users' metrics, and the predictions that are kept."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.seeds import seed_of
from forseti_dist.data.table import Floats, Integers
from forseti_dist.execution.fitting import SplitData
from forseti_dist.job.manifest import WITH_GAPS
from forseti_dist.metrics.definitions import FILE_PREFIX, REFIT_PREFIX
from forseti_dist.metrics.own import ScoredRows
from forseti_dist.store import TRICKS, VALUE
from forseti_dist.store.predictions import Layout, Run, as_kept

if TYPE_CHECKING:
    import pyarrow as pa


class Scored(NamedTuple):
    score: Floats
    decision: NDArray[np.bool_]  # an outside model's need not follow from its score


Scores = Mapping[str, Scored]  # by view: those that are kept, and with a fixed test set also the refit's


class Kept(NamedTuple):
    key: str
    repetition: int
    people: "pa.RecordBatch"  # which all of a repetition's models share
    scored: Scored
    layout: Layout


class Additions:
    """Metrics get scores as they are kept, so that they come out the same whenever they are added."""

    def __init__(self, split: SplitData) -> None:
        self._split = split
        self._positions = {"": split.test}
        if split.file is not None:
            self._positions |= {FILE_PREFIX: split.file, REFIT_PREFIX: split.test}
        self._rows, self._people = cache(self._scored_rows), cache(self._named_rows)

    def results(self, key: str, scores: Scores) -> Iterator[Any]:
        split = self._split
        addition = split.data.additions[key]
        scores = {view: Scored(as_kept(score), decision) for view, (score, decision) in scores.items()}
        if (metric := addition.metric) is None:
            assert split.data.layout
            for view, scored in scores.items():
                people = self._people(FILE_PREFIX if split.file is not None and not view else "")
                kept = split.data.record.predictions_key_of(addition.trial, view)
                yield Kept(kept, split.repetition, people, scored, split.data.layout)
            return
        if split.file is not None:
            resample = split.file.searchsorted(split.test)
            scores |= {FILE_PREFIX: scores[""], "": Scored(scores[""].score[resample], scores[""].decision[resample])}
        row: dict[str, Any] = {"key": key, "repetition": split.repetition, "detail": WITH_GAPS}
        if addition.of_tricks:
            row[TRICKS] = self._rows("").under_tricks(metric, *scores[""]).ravel().tolist()
        for view, scored in () if addition.of_tricks else scores.items():
            row[view + VALUE] = self._rows(view).measure(metric, *scored)
        yield row

    def _scored_rows(self, view: str) -> ScoredRows:
        table = self._split.rows.as_scored(self._positions[view], with_features=False)
        seed = seed_of(self._split.data.seed, self._split.repetition, "metric")
        return ScoredRows(table.label, table.sensitive, table.weight, seed)

    def _named_rows(self, view: str) -> "pa.RecordBatch":
        import pyarrow as pa

        rows, positions = self._split.rows, self._positions[view]
        table = rows.as_scored(positions, with_features=False)
        in_file: Integers = positions if rows.positions is None else rows.positions[positions]
        columns = {"row": in_file.astype(np.int32), "label": table.label.astype(np.int8)}
        for name, kind in self._split.data.record.row_columns.items():
            if kind == "double":
                columns[name] = np.ones(len(positions)) if table.weight is None else table.weight
            elif rows.ids is not None:
                columns[name] = rows.ids.take(positions).cast(kind)
        for column in table.sensitive:
            columns[column.name] = pa.DictionaryArray.from_arrays(column.values.astype(np.int32), column.levels)
        return pa.record_batch(columns)


def runs_of(kept: Sequence[Kept]) -> Iterator[Run]:
    import pyarrow as pa

    by_key, joined = defaultdict(list), {}
    for each in kept:
        by_key[each.key].append(each)
    for key, found in by_key.items():
        if (same_people := tuple(id(each.people) for each in found)) not in joined:
            joined[same_people] = pa.Table.from_batches([each.people for each in found]).combine_chunks()
        score, decision = map(np.concatenate, zip(*(each.scored for each in found), strict=True))
        table = joined[same_people].append_column("score", [score]).append_column("decision", [decision.view(np.int8)])
        yield Run(key, [each.repetition for each in found], [len(each.people) for each in found], table)
