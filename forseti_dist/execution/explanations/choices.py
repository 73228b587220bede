"""The model behind a selection, which is known only once the first repetition's trials are stored."""

from dataclasses import replace

from forseti_dist.execution.explanations.tasks import ExplanationTask
from forseti_dist.job.manifest import Manifest
from forseti_dist.store import Store


def with_choices(tasks: list[ExplanationTask], manifest: Manifest, store: Store) -> list[ExplanationTask]:
    """Each selection's tasks get the chosen trial, unless a trial that is missing could yet change the choice."""
    if not any(task.candidates for task in tasks):
        return tasks
    from forseti_dist.analysis.migration import read_trials
    from forseti_dist.analysis.results import assemble

    trials = read_trials(manifest, store, 1, manifest.trial_keys)
    stored, (results, keys) = set(trials["key"]), assemble(manifest, trials)
    chosen = dict(zip(results[["dataset", "model", "setting"]].itertuples(index=False), keys, strict=True))
    return [
        replace(task, trial=chosen.get(task.record.subject))
        if task.candidates and stored >= set(task.candidates)
        else task
        for task in tasks
    ]
