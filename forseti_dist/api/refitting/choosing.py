"""Which dataset and which setting a name stands for."""

import warnings

from forseti_dist.base.errors import InputError, counted, unknown_name
from forseti_dist.job.manifest import ArmRecord, DatasetRecord, Manifest
from forseti_dist.job.questions import Selection, meant, model_problems
from forseti_dist.store import Store

_MOST_NAMED = 12


def dataset_named(name: str | None, manifest: Manifest) -> DatasetRecord:
    datasets = {each.name: each for each in manifest.datasets}
    if name is None and len(datasets) > 1:
        raise InputError(f"the study has several datasets, so name one with `dataset`: {_listed(list(datasets))}")
    if name is not None and name not in datasets:
        raise InputError(unknown_name("dataset", name, datasets))
    return manifest.datasets[0] if name is None else datasets[name]


def arm_named(name: str, dataset: DatasetRecord, manifest: Manifest, store: Store) -> tuple[ArmRecord, list[str]]:
    """With a note of any choice that was made."""
    for _, problem in model_problems(name, manifest.labels):
        raise InputError(problem)
    if len(labels := meant(name, manifest.labels)) > 1:
        raise InputError(f"{name} has {len(labels):,} settings, so name one or a selection of them: {_listed(labels)}")
    arms, notes = {arm.label: arm for arm in manifest.arms}, []
    if selection := (arm := arms[labels[0]]).selection:
        label, repetitions = _chosen(name, selection, dataset, manifest, store)
        arm = arms[label]
        notes = [f"{name} is {label}, by its mean on the validation rows of {counted(repetitions, 'repetition')}."]
    if arm.is_dummy:
        raise InputError(" ".join([*notes, f"{arm.label} is a dummy model, which does not decide by a row's values."]))
    return arm, notes


def _chosen(
    name: str, selection: Selection, dataset: DatasetRecord, manifest: Manifest, store: Store
) -> tuple[str, int]:
    """By the selection's own rule, on the means of the repetitions that all its settings have."""
    from forseti_dist.analysis.migration import completed
    from forseti_dist.analysis.own_metrics import whole_trials
    from forseti_dist.analysis.results import choose
    from forseti_dist.metrics.definitions import SIZEABLE_PREFIX

    keys = {label: dataset.validation_keys[label] for label in selection.select}
    trials = whole_trials(completed(manifest, store), store, manifest.repetitions, set(keys.values()))
    if lacking := [label for label, key in keys.items() if key not in set(trials["key"].unique())]:
        if len(lacking) == len(keys):
            raise InputError(f"{name} has no stored trial to choose by. Run the job again, or name a setting.")
        warnings.warn(f"{name} passes over what has no stored trial: {_listed(lacking)}", stacklevel=2)
    trials = trials[trials.groupby("repetition")["key"].transform("size") == trials["key"].nunique()]
    if trials.empty:
        raise InputError(f"no repetition has all the settings of {name}. Run the job again, or name a setting.")
    columns = trials.reindex(columns=[prefix + each for each in selection.metrics for prefix in ("", SIZEABLE_PREFIX)])
    values = columns[selection.metrics].assign(
        **{each: columns[SIZEABLE_PREFIX + each].fillna(columns[each]) for each in selection.metrics}
    )
    stored = {label: key for label, key in keys.items() if label not in lacking}
    means = values.groupby(trials["key"].astype(str)).mean().loc[list(stored.values())]
    best = choose(selection, means.assign(chosen=list(stored), repetition=0, trial_seconds=0.0)).iloc[0]
    if not best["feasible"]:
        bounds = " and ".join(f"{metric} {each}" for metric, each in selection.subject_to.items())
        warnings.warn(f"No setting of {name} has a mean {bounds}. {best['chosen']} comes nearest.", stacklevel=2)
    return best["chosen"], trials["repetition"].nunique()


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
