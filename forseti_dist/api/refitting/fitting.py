"""The rows that a study had, read again and checked, and a model fitted to them all."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from forseti_dist.api.refitting.choosing import arm_named, dataset_named
from forseti_dist.api.refitting.stored_job import NO_FILE, stored_job
from forseti_dist.base.errors import DataValidationError, InputError, counted
from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.base.seeds import seed_of
from forseti_dist.data.foreign import TableSource, is_table
from forseti_dist.data.generated import Generated
from forseti_dist.data.labels import favourable
from forseti_dist.data.new_rows import TableReading
from forseti_dist.data.outcomes import outcomes_of
from forseti_dist.data.table import Table
from forseti_dist.interop.code.places import with_place
from forseti_dist.job.manifest import DatasetRecord, Manifest
from forseti_dist.job.plan import load_source, plan_data
from forseti_dist.job.planned import Fresh, PlannedData
from forseti_dist.job.schema import Job
from forseti_dist.job.sources import Variant
from forseti_dist.models.estimator.predictor import Predictor
from forseti_dist.store import look_into

_DRAWS_TRIED = 5


class _Training(NamedTuple):
    planned: PlannedData
    table: Table
    reading: TableReading
    outcomes: tuple[str, str] | None
    described: str


def refit(
    folder: str | Path,
    manifest: Manifest,
    job: Job | None,
    model: str,
    dataset: str | None = None,
    data: TableSource | None = None,
    test_file: str | Path | None = None,
) -> Predictor:
    """With the seed of the first repetition. Without the `job` itself, the folder's record of it serves."""
    if not manifest.has_rows:
        raise InputError("this study's trials are functions, so it has no model to fit")
    store = look_into(folder, "study").expect(manifest.metrics_by_key)
    record = dataset_named(dataset, manifest)
    arm, notes = arm_named(model, record, manifest, store)
    job = job or stored_job(store, record, arm)
    variant = next(each for _, each in job.variants if each.title == record.name)
    if data is not None and not variant.source.path and variant.source.frame is None:
        raise InputError(f"`data` has no effect: {record.name} comes from no file or DataFrame of yours")
    if test_file is not None and not job.split_of(variant.source).test_file:
        raise InputError(f"`test_file` has no effect: the split of {record.name} has none")
    found = _drawn(job, variant) if variant.source.is_fresh else _read(job, variant, record, data, test_file)
    if (key := found.planned.record.keys.get(arm.label)) is None:
        raise InputError(f"the job in {store.folder} no longer has {arm.label}. Running it again mends that.")
    if key != record.keys[arm.label]:
        warnings.warn(
            f"The code or libraries behind {arm.label} may not be those that the study ran. To be sure that its "
            "figures hold for this fit, run the job again.",
            stacklevel=3,
        )
    learner, seed = found.planned.trials[key].learner, found.planned.model_seed(key, 0)
    predictor = Predictor.fit(arm.label, learner, found.table, seed, found.reading, found.outcomes)
    return replace(predictor, notes=[*notes, f"Fitted {arm.label} on {found.described}."])


def _read(
    job: Job, variant: Variant, record: DatasetRecord, data: TableSource | None, test_file: str | Path | None
) -> _Training:
    source, split = variant.source, job.split_of(variant.source)
    if data is not None:
        source = source.model_copy(update={"path": None, "frame": data} if is_table(data) else {"path": data})
    elif source.path and not Path(source.path).exists():
        was = "was a DataFrame" if Path(source.path).name == NO_FILE else f"is no longer at {source.path}"
        raise InputError(f"the training data of {record.name} {was}. Give it with `data` (--data).")
    if test_file is not None:
        split = split.model_copy(update={"test_file": str(test_file)})
    elif split.test_file and not Path(split.test_file).exists():
        raise InputError(f"the test file is no longer at {split.test_file}. Give it with `test_file` (--test-file).")
    origin = " with ".join(map(str, filter(None, [source.path or source.dataset or "the DataFrame", split.test_file])))
    changed = f"{origin} is not the data that the study had as {record.name}"
    advice = "Give that with `data` (--data), or run the job on this."
    try:
        loaded = load_source(source, split)
    except DataValidationError as error:
        raise InputError(f"{changed}: {str(error).rstrip('.')}. {advice}") from None
    planned = plan_data(job, variant, loaded)[1]
    if planned.record.sha256 != record.sha256:
        raise InputError(f"{changed}: its rows have changed. {advice}")
    table, in_test = loaded.rows.table, loaded.rows.in_test
    described = f"all {counted(len(table.label), 'row')} of {record.name}"
    if in_test is not None:
        described += f", its {counted(int(in_test.sum()), 'test row')} among them"
    return _Training(planned, table, loaded.reading, outcomes_of(loaded.label, table.label), described)


@as_in_a_worker()
def _drawn(job: Job, variant: Variant) -> _Training:
    planned, source, problems = plan_data(job, variant)[1], variant.source, []
    fresh = planned.rows
    assert isinstance(fresh, Fresh)

    def named(generated: Generated) -> tuple[str, str] | None:
        return outcomes_of(label := generated.label(), favourable(label, source.recipe.positive)[0])

    for repetition in range(_DRAWS_TRIED):
        try:
            table, seed = planned.positions(repetition)[0].table, seed_of(planned.seed, repetition)
            outcomes = fresh.read(source.generator, seed, named) if source.generator else ("0", "1")
        except Exception as error:
            problems.append(with_place(error))
        else:
            described = f"the {counted(len(table.label), 'row')} that {variant.title} draws in repetition {repetition}"
            return _Training(planned, table, TableReading.of(table, source.recipe), outcomes, described)
    raise InputError(problems[0])
