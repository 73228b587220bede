"""A job as trials: one per dataset, repetition, model and setting, keyed by everything that decides its result."""

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from forseti_dist.base.errors import DataValidationError, InputError, unknown_name
from forseti_dist.base.seeds import digest, seed_of
from forseti_dist.base.software import versions
from forseti_dist.data.download import fetch
from forseti_dist.data.groups import reference_groups, references_note
from forseti_dist.data.overlap import Cut, first_sharing
from forseti_dist.data.public import DATASETS
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.splits import Split, Splittable
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.interop.code.libraries import distributions
from forseti_dist.job.first_draws import first_draw
from forseti_dist.job.keeping import layout_of
from forseti_dist.job.manifest import WITH_BANDS, WITH_GAPS, ArmRecord, DatasetRecord, Manifest
from forseti_dist.job.planned import Addition, Fresh, Planned, PlannedData, Trial
from forseti_dist.job.schema import Job, trial_metrics
from forseti_dist.job.sources import Source, Variant
from forseti_dist.job.sweeps import setting_name
from forseti_dist.metrics.definitions import metrics_between
from forseti_dist.metrics.own import MOST_REPETITIONS_ALTERED
from forseti_dist.models.kinds import model_identity, model_settings
from forseti_dist.models.without import WITHOUT, columns_withheld

if TYPE_CHECKING:
    from forseti_dist.data.loading import Loaded

# Raise this whenever the generator, the split, the binning or a metric starts to give other numbers.
METHOD_VERSION = 1


def plan(job: Job) -> tuple[Manifest, list[PlannedData]]:
    """Load the job's data, and fail now on what would fail every trial."""
    records, planned, cuts = [], [], []
    for index, variant in job.variants:
        try:
            record, data, cut = plan_data(job, variant)
        except DataValidationError as error:
            above = job.place_of_split(index)[:-1] if error.place[:1] == ("split",) else ("data", index)
            raise DataValidationError(str(error), *above, *error.place) from None
        records.append(record)
        planned.append(data)
        cuts.append(cut)
    for record, first in zip(records, first_sharing(cuts), strict=True):
        record.table = records[first].name
    _check_withheld(job, records)
    libraries = {name: found for arm in job.arms for name, found in arm.learner.libraries().items()}
    manifest = Manifest(
        questions=job.questions(),
        datasets=records,
        arms=_arms(job),
        repetitions=job.repetitions,
        seed=job.seed,
        detail=WITH_GAPS,
        versions=versions() | libraries | distributions(each.prototype.libraries for each in job.own_functions),
    )
    layout = layout_of(manifest) if job.keep else None
    for data in planned:
        data.layout = layout
    return manifest, planned


def _check_withheld(job: Job, datasets: list[DatasetRecord]) -> None:
    features = [[*each.numbers, *each.categories] for each in datasets]
    known = list(dict.fromkeys(chain(*features)))
    for arm in job.arms:
        withheld = list(chain(*columns_withheld(arm.learner)))
        for name in (name for name in withheld if spelled_as(name, known) is None):
            is_sensitive = any(spelled_as(name, each.sensitive) for each in datasets)
            problem = f"{name!r} is sensitive, and no feature" if is_sensitive else unknown_name("feature", name, known)
            raise DataValidationError(problem, "models", arm.model, WITHOUT)
        if withheld and any(all(spelled_as(name, withheld) for name in each) for each in features):
            raise DataValidationError("leaves no feature", "models", arm.model, WITHOUT)


def details_needed(planned: Iterable[Planned]) -> dict[str, int]:
    trials = (each for data in planned if isinstance(data, PlannedData) for each in data.trials.items())
    return {key: trial.detail for key, trial in trials if trial.detail}


def load_source(source: Source, split: Split) -> "Loaded":
    from forseti_dist.data.loading import load, with_copies_together

    if source.dataset:
        public = DATASETS[source.dataset]
        return with_copies_together(load(fetch(public.files), source.recipe, split, source.rows, public.rows))
    return with_copies_together(load([source.path or source.frame], source.recipe, split, source.rows))


def _arms(job: Job) -> list[ArmRecord]:
    arms = [
        ArmRecord(
            model=model,
            setting=setting_name(parameters),
            kind=str(model_settings(learner)["kind"]),
            parameters=parameters,
            is_added=model not in job.models,
            is_unconstrained=learner.is_unconstrained,
            is_dummy=learner.is_dummy,
            only_attribute=learner.only_attribute,
        )
        for model, parameters, learner in job.arms
    ]
    for name, selection in job.selections.items():
        arms.append(
            ArmRecord(model=name, selection=selection.model_copy(update={"select": tuple(job.candidates(selection))}))
        )
    order = {name: position for position, name in enumerate(job.labels)}
    return sorted(arms, key=lambda arm: order[arm.model])


def plan_data(job: Job, variant: Variant, loaded: "Loaded | None" = None) -> tuple[DatasetRecord, PlannedData, Cut]:
    source, how = variant.source, job.split_of(variant.source)
    record = DatasetRecord(
        name=variant.title,
        design=job.design_of(source),
        test_share=how.test_share,
        folds=how.folds,
        split_group=how.group,
        parameters=variant.parameters,
        entry=variant.name,
        metrics=[*trial_metrics(source), *job.metrics],
        own_metrics=job.metric_records,
        sensitive=list(source.sensitive_columns),
    )
    origin, cut = source.origin(), Cut(source.table_identity())
    if source.synthetic:
        rows: Splittable | Fresh = Fresh(source.synthetic, source.recipe)
        content: Any = origin, source.recipe.features, source.sensitive_columns
        # A sweep of the generator's settings draws the same people at each.
        origin = {"synthetic": Synthetic(rows=source.synthetic.rows).model_dump()}
    elif source.generator:
        rows = Fresh(source.generator, source.recipe)
        parting = how.model_dump(mode="json", include={"group", "train", "test"}), str(how.tested)
        drawn = first_draw(PlannedData(rows, how, seed_of(job.seed, origin), record))
        recipe = source.recipe.model_dump(mode="json", exclude_defaults=True)
        content = source.generator.identity, recipe, parting, drawn.content
    else:
        loaded = loaded or load_source(source, how)
        rows, record.data_notes, record.warnings = loaded.rows, loaded.notes, loaded.warnings
        content = record.sha256 = loaded.rows.content_hash()
        cut = Cut(cut.source, loaded.positions, loaded.rows.table)
        record.row_names = loaded.rows.naming_hash()
        groups, weight = loaded.rows.table.sensitive, loaded.rows.table.weight
        if how.conditions and (in_test := loaded.rows.in_test) is not None:  # the same for every test value
            train = np.flatnonzero(~in_test)
            groups, weight = tuple(column.take(train) for column in groups), None if weight is None else weight[train]
        record.reference_groups = reference_groups(groups, weight=weight)
        loaded.notes.add("preparation", references_note(record.reference_groups))
    seed = seed_of(job.seed, origin)
    is_refitted = record.design == "fixed"
    identity = METHOD_VERSION, seed, content, how.test_share, how.folds, *["refitted"] * is_refitted
    data = PlannedData(rows, how, seed, record, _trials(job, record, identity, how))
    data.additions = _additions(job, record)
    _describe(data, *(drawn[:2] if source.generator else _first_split(data, bool(job.selections))), source)
    return record, data, cut


def _first_split(data: PlannedData, validates: bool) -> tuple[Splittable, int]:
    """The rows, and how many of them test."""
    try:
        for repetition in range(data.how.folds or 1):
            rows, train, test, _ = data.positions(repetition)
            if validates:
                data.positions(repetition, validates)
        if data.record.design == "fixed":
            data.half_of(rows, train, 0)
    except InputError as error:
        raise DataValidationError(str(error), "split") from None
    return rows, len(test)


def _describe(data: PlannedData, rows: Splittable, test_rows: int, source: Source) -> None:
    record, features = data.record, rows.table.features
    data.cells, data.test_rows = len(rows.table.label) * len(features), test_rows
    record.numbers = [column.name for column in features if column.levels is None]
    record.categories = [column.name for column in features if column.levels is not None]
    record.has_copies = rows.unit is not None and data.how.group is None
    if source.id and rows.ids is not None:
        record.row_columns = {source.id: "int64" if rows.ids.type == "int64" else "string"}
    if source.weight:
        record.row_columns = record.row_columns | {"weight": "double"}
    if source.generator:
        from forseti_dist.data.generated import notes_and_warnings

        record.data_notes, record.warnings = notes_and_warnings(rows, source.recipe, source.generator.path)


def _additions(job: Job, record: DatasetRecord) -> dict[str, Addition]:
    """On validation rows, only the metrics that a selection goes by."""
    functions = {name: each.function for name, each in job.metrics.items()}
    wanted = [(trial, name) for trial in record.keys.values() for name in functions]
    for selection in job.selections.values():
        validated = [record.validation_keys[label] for label in job.candidates(selection)]
        wanted += [(trial, name) for trial in validated for name in selection.metrics if name in functions]
    found = {record.own_metrics[name].key_of(trial): Addition(trial, functions[name]) for trial, name in wanted}
    if job.fairness in functions:
        for trial in (record.keys[label] for label in sorted(job.possible_references)):
            key = record.own_metrics[job.fairness].tricks_key_of(trial)
            found[key] = Addition(trial, functions[job.fairness], True, MOST_REPETITIONS_ALTERED)
    for trial in (*record.keys.values(), *record.validation_keys.values()) if job.keep else ():
        found[record.predictions_key_of(trial)] = Addition(trial)
    return found


def _trials(job: Job, record: DatasetRecord, identity: Any, how: Split) -> dict[str, Trial]:
    """Each arm's trial on test rows and, if it competes in a selection, on validation rows. Notes their keys."""
    candidates = {label for selection in job.selections.values() for label in job.candidates(selection)}
    between = metrics_between(tuple(record.sensitive))
    asked = [*job.metrics_asked(), *(name for selection in job.selections.values() for name in selection.metrics)]
    # All other gaps follow from a trial's counts.
    needs_rows = record.has_units or any(between[name].metric.needs_scores for name in asked if name in between)
    tested: dict[str, Trial] = {}
    validated, least = {}, WITH_GAPS if needs_rows else 0
    for arm in job.arms:
        model, seed = model_identity(arm.learner), seed_of(model_settings(arm.learner.seeded_as))
        draws = job.posterior_draws if arm.learner.has_posterior else 0
        key = record.keys[arm.label] = digest(identity, model, draws)
        detail = WITH_BANDS if arm.label in job.possible_references else least
        tested[key] = Trial(
            arm.learner, seed, False, draws, max(detail, tested[key].detail) if key in tested else detail
        )
        if arm.label in candidates:
            key = record.validation_keys[arm.label] = digest(identity, model, "validation", how.validation_size)
            validated[key] = Trial(arm.learner, seed, True, detail=least)
    return tested | validated
