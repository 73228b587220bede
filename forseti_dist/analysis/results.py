"""Stored trials, which go by key, as a job's results: under its names, with its selections made."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forseti_dist.job.manifest import ArmRecord, DatasetRecord, Manifest
from forseti_dist.job.questions import Selection
from forseti_dist.metrics.catalogue import derived
from forseti_dist.metrics.definitions import (
    FILE_PREFIX,
    FLOOR_PREFIX,
    HIGH_PREFIX,
    LOW_PREFIX,
    REFIT_PREFIX,
    SIZEABLE_PREFIX,
    SIZES,
    SLOPES,
    TIMINGS,
    WEIGHTED_SIZES,
    metrics_between,
    metrics_of_scores,
)
from forseti_dist.metrics.gaps import SQUARED_MISCALIBRATION, Gap, gap_columns

KEYS = ["dataset", "repetition", "model", "setting"]
CHOICE = {"chosen": "string", "feasible": "boolean", "held_on_test": "boolean"}
_MOST_RESULTS_IN_FULL = 250_000


def stored_columns(manifest: Manifest) -> list[str]:
    metrics = list(dict.fromkeys(name for dataset in manifest.datasets for name in dataset.metrics))
    gaps = list(dict.fromkeys(name for dataset in manifest.datasets for name in gap_columns(dataset.sensitive)))
    extras = [prefix + name for prefix in (FLOOR_PREFIX, LOW_PREFIX, HIGH_PREFIX) for name in metrics]
    is_fixed = any(dataset.design == "fixed" for dataset in manifest.datasets)
    refits = [prefix + name for prefix in (FILE_PREFIX, REFIT_PREFIX) for name in (*metrics, *gaps) if is_fixed]
    return [*metrics, *extras, *TIMINGS, *SIZES, *WEIGHTED_SIZES, *SLOPES.values(), *gaps, *refits]


def spare_columns(manifest: Manifest) -> set[str]:
    """Of a very long study, those that can do with seven digits: no conclusion of its job rests on them."""
    if manifest.repetitions * len(manifest.trial_keys) <= _MOST_RESULTS_IN_FULL:
        return set()
    spare, needed = set[str](), {SQUARED_MISCALIBRATION}
    for dataset in manifest.datasets:
        attributes = tuple(dataset.sensitive)
        spare |= {*gap_columns(attributes), *(FLOOR_PREFIX + name for name in dataset.metrics)}
        spare |= {*metrics_of_scores(attributes, only_probabilities=True), *derived(dataset.catalogue)}
        for name in filter(None, (*manifest.metrics_asked, manifest.questions.fairness_among(dataset.catalogue))):
            between = metrics_between(attributes).get(name)
            needed |= {name, FLOOR_PREFIX + name, *(Gap.of(between).columns if between else ())}
    return spare - needed


def assemble(manifest: Manifest, trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The results in the job's order, and the key of the trial behind each."""
    rows_of = trials.groupby("key", observed=True).indices
    picks = pd.concat(
        [
            pick.assign(dataset=position, arm=index)
            for position, dataset in enumerate(manifest.datasets)
            for index, pick in enumerate(_picks(dataset, manifest.arms, trials, rows_of))
        ]
    )
    picks = picks.assign(repetition=trials["repetition"].to_numpy()[picks["row"]])
    picks = picks.sort_values(["dataset", "repetition", "arm"], ignore_index=True)
    names = _names(manifest, picks)
    rows = picks["row"].to_numpy()
    metrics = {name for dataset in manifest.datasets for name in dataset.metrics}
    numbers = {}
    for name in stored_columns(manifest):
        # One at a time, since a long study's table is too large to hold twice.
        values = trials.pop(name).to_numpy()[rows] if name in trials else np.full(len(rows), np.nan)
        if name in metrics or (name in (*TIMINGS, *SIZES) and manifest.has_rows) or not np.isnan(values).all():
            numbers[name] = values
    if "search_seconds" in picks:
        for name in ("fit_seconds", "trial_seconds"):
            numbers[name] = numbers[name] + picks["search_seconds"].fillna(0).to_numpy(float)
    parameters = {
        f"parameter_{name}" if name in (*KEYS, *CHOICE, *numbers) else name: values
        for name, values in _parameters(manifest, picks).items()
    }
    choice = {name: picks[name].astype(kind) for name, kind in CHOICE.items() if name in picks}
    keys = trials["key"].iloc[rows].reset_index(drop=True)
    return pd.DataFrame(names | parameters | choice | numbers, copy=False), keys


def named_failures(manifest: Manifest, failures: pd.DataFrame) -> pd.DataFrame:
    """What was to be added to a trial that failed is not listed again."""
    names = pd.DataFrame(
        [
            (dataset.name, arm.model, arm.setting, keys[arm.label], key, rows + stage)
            for dataset in manifest.datasets
            for keys, rows in ((dataset.keys, ""), (dataset.validation_keys, "on validation rows: "))
            for arm in manifest.arms
            if arm.label in keys
            for key, stage in dataset.stages_of(keys[arm.label])
        ],
        columns=["dataset", "model", "setting", "trial", "key", "stage"],
    )
    named = names.merge(failures.astype({"key": names["key"].dtype, "repetition": "int64"}), on="key")
    is_trial = named["key"] == named["trial"]
    named = named[is_trial | ~is_trial.groupby([named["trial"], named["repetition"]]).transform("any")].copy()
    named["error"] = named["stage"] + named["error"].astype(str)
    return named.sort_values(["dataset", "repetition"], kind="stable", ignore_index=True)[[*KEYS, "error"]]


def _picks(
    dataset: DatasetRecord, arms: list[ArmRecord], trials: pd.DataFrame, rows_of: dict
) -> Iterator[pd.DataFrame]:
    """For each arm, the rows of `trials` that are its results."""

    def rows(key: str) -> np.ndarray:
        return rows_of.get(key, np.empty(0, int))

    def of_candidates(selection: Selection, keys: dict[str, str], columns: list[str]) -> pd.DataFrame:
        found = [rows(keys[label]) for label in selection.select]
        row, chosen = np.concatenate(found), np.repeat(selection.select, [len(each) for each in found])
        return trials.reindex(columns=["repetition", *dict.fromkeys(columns)]).iloc[row].assign(row=row, chosen=chosen)

    for arm in arms:
        if (selection := arm.selection) is None:
            yield pd.DataFrame({"row": rows(dataset.keys[arm.label])})
            continue
        sizeable = [SIZEABLE_PREFIX + name for name in selection.metrics]
        validated = of_candidates(selection, dataset.validation_keys, [*selection.metrics, *sizeable, "trial_seconds"])
        for name in selection.metrics:
            validated[name] = validated[SIZEABLE_PREFIX + name].fillna(validated[name])
        tested = of_candidates(selection, dataset.keys, list(selection.subject_to))
        held = [bounds.within(tested.pop(name).to_numpy(float)) for name, bounds in selection.subject_to.items()]
        tested["held_on_test"] = np.all(held, axis=0)
        yield choose(selection, validated).merge(tested, on=["repetition", "chosen"]).drop(columns="repetition")


def choose(selection: Selection, validated: pd.DataFrame) -> pd.DataFrame:
    """In each repetition the best setting within the bounds or, if there is none, the nearest to them."""
    feasible, excess = np.ones(len(validated), bool), np.zeros(len(validated))
    for metric, bounds in selection.subject_to.items():
        values = validated[metric].to_numpy(float)
        feasible &= (within := bounds.within(values))
        excess += np.where(within, 0, np.abs(values[:, None] - list(bounds.bounds.values())).min(axis=1))
    ranked = validated.assign(
        feasible=feasible,
        excess=excess,
        loss=validated[selection.aim] * (1 if selection.minimize else -1),
        search_seconds=validated.groupby("repetition")["trial_seconds"].transform("sum"),
    ).sort_values(["feasible", "excess", "loss"], ascending=[False, True, True], kind="stable")
    return ranked.drop_duplicates("repetition")[["repetition", "chosen", "feasible", "search_seconds"]]


def _names(manifest: Manifest, picks: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "dataset": _spread([dataset.name for dataset in manifest.datasets], picks["dataset"]),
        "repetition": picks["repetition"],
        "model": _spread([arm.model for arm in manifest.arms], picks["arm"]),
        "setting": _spread([arm.setting for arm in manifest.arms], picks["arm"]),
    }


def _parameters(manifest: Manifest, picks: pd.DataFrame) -> dict[str, pd.Series]:
    columns: dict[str, pd.Series] = {}
    for records, position in ((manifest.datasets, picks["dataset"]), (manifest.arms, picks["arm"])):
        for name in dict.fromkeys(name for record in records for name in record.parameters):
            values = [record.parameters.get(name) for record in records]
            kinds = {type(value) for value in values if value is not None}
            if not (kinds <= {int, float} or kinds == {bool}):  # a Parquet column has one type
                values = [value if value is None else str(value) for value in values]
            columns[f"model_{name}" if name in columns else name] = _spread(values, position)
    return columns


def _spread(values: list, positions: pd.Series) -> pd.Series:
    return pd.Series(values).take(positions).reset_index(drop=True)
