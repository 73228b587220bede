"""A job as trials: one per dataset, repetition, model and setting, keyed by everything that decides its result."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from forseti_dist.base.errors import DataValidationError, InputError, unknown_name
from forseti_dist.base.seeds import digest, random_stream, seed_of
from forseti_dist.base.software import versions
from forseti_dist.data.download import fetch
from forseti_dist.data.groups import reference_groups, references_note
from forseti_dist.data.overlap import Cut, first_sharing
from forseti_dist.data.public import DATASETS
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.splits import Split, Splittable
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.data.table import Integers, Table
from forseti_dist.job.manifest import WITH_BANDS, WITH_GAPS, ArmRecord, DatasetRecord, Manifest
from forseti_dist.job.schema import Job, trial_metrics
from forseti_dist.job.sources import Source, Variant
from forseti_dist.job.sweeps import setting_name
from forseti_dist.metrics.definitions import metrics_between
from forseti_dist.models.kinds import model_identity, model_settings
from forseti_dist.models.learner import Learner
from forseti_dist.models.without import WITHOUT, columns_withheld

if TYPE_CHECKING:
    from forseti_dist.data.loading import Loaded

# Raise this whenever the generator, the split, the binning or a metric starts to give other numbers.
METHOD_VERSION = 1


class Trial(NamedTuple):
    learner: Learner
    seed: int
    validates: bool  # judged on part of the training rows, for a selection
    posterior_draws: int = 0
    detail: int = 0  # one that is stored with less runs again


@dataclass(frozen=True)
class Fresh:
    """A table that each repetition draws for itself."""

    generator: Synthetic
    features: tuple[str, ...]
    sensitive: tuple[str, ...]


@dataclass(frozen=True)
class PlannedData:
    rows: Splittable | Fresh
    how: Split
    seed: int
    trials: dict[str, Trial]  # by key: models with equal settings are one trial
    references: dict[str, str]  # groups, by attribute

    @property
    def cells(self) -> int:
        if isinstance(self.rows, Fresh):
            return self.rows.generator.rows * len(self.rows.features)
        return len(self.rows.table.label) * len(self.rows.table.features)

    def split(self, repetition: int, validates: bool = False) -> tuple[Table, Table, np.random.RandomState]:
        """Rows to fit on, rows to judge on, and a stream for whatever else all models must share."""
        rows, train, test, random = self.positions(repetition, validates)
        return rows.table.take(train), rows.table.take(test), random

    def positions(
        self, repetition: int, validates: bool = False
    ) -> tuple[Splittable, Integers, Integers, np.random.RandomState]:
        random = random_stream(seed_of(self.seed, repetition))
        rows = self.rows
        if isinstance(rows, Fresh):
            rows = Splittable(rows.generator.draw(random).select(rows.features, rows.sensitive))
        train, test = rows.split(self.how, self.seed, repetition, random)
        if validates:
            train, test = rows.validation(self.how, train, random_stream(seed_of(self.seed, repetition, "validation")))
        return rows, train, test, random

    def half_of(self, rows: Splittable, train: Integers, repetition: int) -> Table:
        return rows.table.take(rows.half(train, random_stream(seed_of(self.seed, repetition, "half"))))

    def model_seed(self, key: str, repetition: int) -> int:
        return seed_of(self.seed, repetition, self.trials[key].seed)


def plan(job: Job) -> tuple[Manifest, list[PlannedData]]:
    """Load the job's data, and fail now on what would fail every trial."""
    records, planned, cuts = [], [], []
    for index, variant in job.variants:
        try:
            record, data, cut = _plan_data(job, variant)
        except DataValidationError as error:
            above = job.place_of_split(index)[:-1] if error.place[:1] == ("split",) else ("data", index)
            raise DataValidationError(str(error), *above, *error.place) from None
        records.append(record)
        planned.append(data)
        cuts.append(cut)
    for record, first in zip(records, first_sharing(cuts), strict=True):
        record.table = records[first].name
    _check_withheld(job, records)
    return Manifest(
        questions=job.questions(),
        datasets=records,
        arms=_arms(job),
        repetitions=job.repetitions,
        seed=job.seed,
        detail=WITH_GAPS,
        versions=versions() | {name: found for arm in job.arms for name, found in arm.learner.libraries().items()},
    ), planned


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


def details_needed(planned: Iterable[PlannedData]) -> dict[str, int]:
    return {key: trial.detail for data in planned for key, trial in data.trials.items() if trial.detail}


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


def _plan_data(job: Job, variant: Variant) -> tuple[DatasetRecord, PlannedData, Cut]:
    source, how = variant.source, job.split_of(variant.source)
    record = DatasetRecord(
        name=variant.title,
        design=job.design_of(source),
        test_share=how.test_share,
        folds=how.folds,
        split_group=how.group,
        parameters=variant.parameters,
        metrics=trial_metrics(source),
        sensitive=list(source.sensitive_columns),
    )
    origin, cut = source.origin(), Cut(source.table_identity())
    if source.synthetic:
        rows: Splittable | Fresh = Fresh(source.synthetic, source.recipe.features or (), source.sensitive_columns)
        content: Any = origin, source.recipe.features, source.sensitive_columns
        # A sweep of the generator's settings draws the same people at each.
        origin = {"synthetic": Synthetic(rows=source.synthetic.rows).model_dump()}
    else:
        loaded = load_source(source, how)
        rows, record.data_notes, record.warnings = loaded.rows, loaded.notes, loaded.warnings
        content = record.sha256 = loaded.rows.content_hash()
        cut = Cut(cut.source, loaded.positions, loaded.rows.table)
        record.has_copies = loaded.rows.unit is not None and how.group is None
        groups = loaded.rows.table.sensitive
        if how.conditions:  # so that they are the same for every test value
            groups = tuple(column.take(np.flatnonzero(np.logical_not(loaded.rows.in_test))) for column in groups)
        record.reference_groups = reference_groups(groups)
        loaded.notes.add("preparation", references_note(record.reference_groups))
    seed = seed_of(job.seed, origin)
    identity = METHOD_VERSION, seed, content, how.test_share, how.folds, *["refitted"] * how.is_fixed
    data = PlannedData(rows, how, seed, _trials(job, record, identity, how), record.reference_groups)
    try:
        for repetition in range(how.folds or 1):
            train, _, _ = data.split(repetition, validates=bool(job.selections))
        if how.is_fixed:
            data.half_of(*data.positions(0)[:2], 0)
    except InputError as error:
        raise DataValidationError(str(error), "split") from None
    record.numbers = [column.name for column in train.features if column.levels is None]
    record.categories = [column.name for column in train.features if column.levels is not None]
    return record, data, cut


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
        model, seed = model_identity(arm.learner), seed_of(model_settings(arm.learner))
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
