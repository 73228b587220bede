"""Stored trials as this version would have stored them, as far as the counts that 0.2.0 kept allow."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from forseti_dist.analysis.counts import group_names
from forseti_dist.analysis.results import spare_columns, stored_columns
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.groups import reference_group, references_note
from forseti_dist.data.notes import Notes
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.manifest import DatasetRecord, Manifest
from forseti_dist.metrics.catalogue import catalogue_for, derived
from forseti_dist.metrics.counts import GroupCounts
from forseti_dist.metrics.definitions import FLOOR_PREFIX, SIZEABLE_PREFIX, metrics_between
from forseti_dist.metrics.floors import (
    FLOORED_REPETITIONS,
    STUDY_DRAWS,
    drawn_floors,
    error_rate_floors,
    fair_counts,
    normals,
)
from forseti_dist.metrics.gaps import counted_gaps
from forseti_dist.metrics.measure import Grouping, metrics_of, sizeable_metrics
from forseti_dist.store import MOST_REPETITIONS_COUNTED, Store
from forseti_dist.store.parts import DETAIL


def completed(manifest: Manifest, store: Store) -> Manifest:
    """With the reference groups, the metrics that follow from counts, and each file's datasets as one table."""
    if manifest.detail:
        return manifest
    datasets, first = [], dict[object, str]()
    for dataset in manifest.datasets:
        source = dataset.notes[0] if dataset.notes else tuple(dataset.keys.values())
        found: dict[str, object] = {"table": first.setdefault(source, dataset.name)}
        if dataset.design != "independent" and (references := _reference_groups(dataset, store)):
            (notes := Notes(dataset.data_notes)).add("preparation", references_note(references))
            found |= {"reference_groups": references, "data_notes": notes}
        ours = catalogue_for(dataset.sensitive)
        known = {*dataset.metrics, *derived(ours)}
        found["metrics"] = [name for name in ours if name in known]
        datasets.append(dataset.model_copy(update=found))
    return manifest.model_copy(update={"datasets": datasets})


def read_trials(manifest: Manifest, store: Store, repetitions: int, keys: Collection[str]) -> pd.DataFrame:
    """All that `assemble` needs."""
    selecting = {SIZEABLE_PREFIX + name for arm in manifest.arms if arm.selection for name in arm.selection.metrics}
    columns = [*stored_columns(manifest), *selecting]
    trials = store.trials(columns, repetitions, keys, spare_columns(manifest))
    if trials[DETAIL].all():
        return trials
    owners = {key: (data, False) for data in manifest.datasets for key in data.keys.values()}
    owners |= {key: (data, True) for data in manifest.datasets for key in data.validation_keys.values()}
    numbers = {name: trials.pop(name).to_numpy(copy=True) for name in columns if name in trials}
    for place, part in store.parts.without_detail(["groups", "counts"], repetitions, keys):
        for rows, text, counts, key, repetition in _alike(part, trials[place], owners):
            for name, values in _recounted(*owners[key], text, counts, repetition).items():
                if name in columns:
                    if name not in numbers:
                        numbers[name] = np.full(len(trials), np.nan)
                    numbers[name][place.start + rows] = values
    return pd.DataFrame(dict(trials.items()) | numbers, copy=False)


def _reference_groups(dataset: DatasetRecord, store: Store) -> dict[str, str]:
    repetitions = 1 if dataset.design == "fixed" else MOST_REPETITIONS_COUNTED
    trials = store.trials(["groups", "counts"], repetitions, dataset.keys.values()).drop_duplicates("repetition")
    rows: list[Counter[str]] = [Counter() for _ in dataset.sensitive]
    for trial in trials.itertuples():
        for names, size in zip(group_names(trial.groups), trial.counts.reshape(-1, 4).sum(axis=1), strict=True):
            for sizes, name in zip(rows, names, strict=True):
                sizes[name] += size
    return {
        attribute: reference_group(list(sizes), np.array(list(sizes.values())))
        for attribute, sizes in zip(dataset.sensitive, rows, strict=True)
        if sizes
    }


def _alike(
    part: pa.Table, trials: pd.DataFrame, owners: dict[str, tuple[DatasetRecord, bool]]
) -> Iterator[tuple[Integers, str, Integers, str, int]]:
    """Trials with the same groups: their rows, groups, counts, and the first one's key and repetition."""
    texts, counts = part["groups"].combine_chunks().dictionary_encode(), part["counts"].combine_chunks()
    keys, repetitions = trials["key"].cat, trials["repetition"].to_numpy()
    owned = [owners.get(key) for key in keys.categories]
    owner = pd.factorize(pd.Series([each and (each[0].name, each[1]) for each in owned]))[0][keys.codes]
    is_plain = np.array([each is not None and each[0].design == "independent" and not each[1] for each in owned])
    # Late fresh datasets need only their gaps, and so can go together whatever their groups' sizes.
    split = np.where(is_plain[keys.codes] & (repetitions >= MOST_REPETITIONS_COUNTED), -1, repetitions)
    for rows in trials.groupby([owner, texts.indices.to_numpy(), split]).indices.values():
        first, cells = rows[0], counts.take(rows).flatten().to_numpy().reshape(len(rows), -1, 4)
        yield rows, texts[first].as_py(), cells, keys.categories[keys.codes.iloc[first]], repetitions[first]


def _recounted(
    dataset: DatasetRecord, validates: bool, text: str, counts: Integers, repetition: int
) -> dict[str, Floats]:
    joint, between = GroupCounts.of_counts(counts), metrics_between(tuple(dataset.sensitive))
    grouping = Grouping.of_names(dataset.sensitive, np.array(group_names(text), object), dataset.reference_groups)
    from_counts = [name for name, each in between.items() if not each.metric.needs_scores]
    is_fresh = dataset.design == "independent"
    changed = [name for name in from_counts if not is_fresh or "eodd_range" in name]
    found = metrics_of(joint, grouping, {*changed, *derived(catalogue_for(dataset.sensitive))})
    if not dataset.has_units:  # their noise is not in the counts
        found |= counted_gaps(joint, grouping)
    if validates:
        found |= sizeable_metrics(joint, grouping)
    by_label = [name for name in from_counts if between[name].metric.uses_labels]
    if repetition >= MOST_REPETITIONS_COUNTED:
        return found | {FLOOR_PREFIX + name: np.full(len(counts), np.nan) for name in by_label}
    if_fair = [fair_counts(each, STUDY_DRAWS, random_stream(repetition)) for each in counts]
    found |= error_rate_floors(joint, if_fair, grouping)
    if repetition < FLOORED_REPETITIONS:
        found |= drawn_floors(joint, normals(grouping, STUDY_DRAWS, random_stream(repetition)), grouping)
    return found
