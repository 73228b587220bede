"""Kept predictions, under the names that a study's results have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from forseti_dist.base.errors import InputError
from forseti_dist.job.manifest import Manifest
from forseti_dist.job.sweeps import label_of
from forseti_dist.metrics.own import as_written
from forseti_dist.store.predictions import NAMES, KeptPredictions


def predictions_of(results: pd.DataFrame, manifest: Manifest, kept: KeptPredictions) -> pd.DataFrame:
    """Of these results, in their order of datasets and models. A selection's are those of what it chose."""
    tables = list(_tables(results, manifest, kept))
    if not tables:
        raise InputError("this study has kept no predictions. Add `keep: predictions` to its job, and run that again.")
    whole = pa.concat_tables(tables, promote_options="permissive")
    tables.clear()
    frame = whole.to_pandas(split_blocks=True, self_destruct=True)
    for name in {name for dataset in manifest.datasets for name in dataset.sensitive} & set(frame):
        groups = frame[name].astype("category").cat
        written = as_written(groups.categories.tolist())
        is_plain = frame[name].notna().all() and not any(isinstance(each, str) for each in written)
        frame[name] = np.array(written).take(groups.codes) if is_plain else groups.rename_categories(written)
    return frame


def _tables(results: pd.DataFrame, manifest: Manifest, kept: KeptPredictions) -> Iterator[pa.Table]:
    datasets = {dataset.name: dataset for dataset in manifest.datasets}
    for names, rows in results.groupby(list(NAMES), sort=False):
        dataset, own = datasets[str(names[0])], label_of(*map(str, names[1:]))
        labels = rows["chosen"].fillna(own) if "chosen" in rows else pd.Series(own, rows.index)
        by_repetition = {}
        for label, repetitions in rows["repetition"].groupby(labels):
            for run in kept.read(dataset.predictions_key_of(dataset.keys[str(label)]), repetitions):
                for repetition, size, end in zip(run.repetitions, run.sizes, np.cumsum(run.sizes), strict=True):
                    by_repetition[repetition] = run.table.slice(end - size, size)
        if 0 < len(by_repetition) < len(rows):
            raise InputError(
                f"the predictions of {own} on {dataset.name} are kept for {len(by_repetition):,} of its "
                f"{len(rows):,} repetitions. Run its job again, with `keep: predictions`."
            )
        if by_repetition:
            wanted = ["row", "label", "score", "decision", *dataset.row_columns, *dataset.sensitive]
            order = sorted(by_repetition)
            table = pa.concat_tables((by_repetition[at].select(wanted) for at in order), promote_options="permissive")
            first = [pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [name]) for name in names]
            first.insert(1, np.repeat(np.array(order, np.int32), [len(by_repetition[at]) for at in order]))
            yield pa.table([*first, *table.columns], [NAMES[0], "repetition", *NAMES[1:], *wanted])
