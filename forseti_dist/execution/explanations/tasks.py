"""The explanations that a job asks for, each keyed by everything that decides it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from forseti_dist.base.errors import DataValidationError
from forseti_dist.base.seeds import digest
from forseti_dist.data.notes import texts_of
from forseti_dist.explain.core.settings import SearchSettings
from forseti_dist.explain.core.tables import columns_of
from forseti_dist.job.explain import Counterfactuals, OfModels, OfRows, Search, importance_metrics
from forseti_dist.job.manifest import ArmRecord, DatasetRecord, ExplanationRecord, Manifest
from forseti_dist.job.planned import PlannedData
from forseti_dist.job.questions import meant
from forseti_dist.job.schema import Job
from forseti_dist.metrics.definitions import SIZEABLE_PREFIX
from forseti_dist.models.learner import Learner, installed_version
from forseti_dist.models.networks.learner import NaiveBayes

# Raise this whenever an explainer starts to give other numbers, or what is stored changes its form.
EXPLAINER_VERSION = 3
TREE_MODEL = "decision_tree"
_LISTING_ROWS = ("ice", "counterfactuals", "recourse")
_COUNTING_WEIGHTS = ("ice", "flips", "tree")  # and not only through the fit


@dataclass(frozen=True)
class ExplanationTask:
    """One kind of explanation of one model on one dataset."""

    record: ExplanationRecord
    dataset: int
    trial: str | None  # the model's key; None for what describes the data alone
    options: dict[str, Any]
    candidates: tuple[str, ...] = ()  # the trials on validation rows that choose a selection's `trial`


class _Model(NamedTuple):
    record: ArmRecord
    learners: list[Learner]  # several for a selection


def plan_explanations(job: Job, manifest: Manifest, planned: list[PlannedData]) -> list[ExplanationTask]:
    """Notes them in the manifest, and fails now on columns that the data lacks."""
    if not job.explain.resolved():
        return []
    planners = [_Planner(job, index, manifest.datasets[index], data) for index, data in enumerate(planned)]
    known = dict.fromkeys(name for planner in planners for name in planner.names)
    for place, message in job.explain.unknown_columns(known):
        raise DataValidationError(message, *place)
    _require_known_people(job, planners)
    models = list(_explainable(job, manifest))
    tasks = [task for planner in planners for task in planner.tasks(models)]
    manifest.explanations = [task.record for task in tasks]
    return tasks


def _require_known_people(job: Job, planners: list[_Planner]) -> None:
    """An ID applies to each dataset that has it. No other ID is offered, since it would be someone's."""
    for part, asked in job.explain:
        people: tuple[str, ...] = getattr(asked, "ids", None) or ()
        for index, person in enumerate(people):
            if not any(planner.id_column for planner in planners):
                raise DataValidationError("needs the data's `id`: the column that names people", "explain", part, "ids")
            if not any(planner.rows_of(person) for planner in planners):
                advice = " If it starts with zeros, put it in quotes." * person.isdecimal()
                message = f"no row that the job keeps has the ID {person!r}.{advice}"
                raise DataValidationError(message, "explain", part, "ids", index)


def _explainable(job: Job, manifest: Manifest) -> Iterator[_Model]:
    learners = {arm.label: arm.learner for arm in job.fitted_arms}
    for record in manifest.arms:
        labels = record.selection.select if record.selection else [record.label]
        if set(labels) <= set(learners):
            yield _Model(record, [learners[label] for label in labels])


class _Planner:
    def __init__(self, job: Job, index: int, dataset: DatasetRecord, data: PlannedData) -> None:
        self._job, self._index, self._dataset, self._data = job, index, dataset, data
        rows, train, test, _ = data.positions(0)
        self._train, self._rows, self._test_rows = rows.table.take(train), len(rows.table.label), len(test)
        self.names = [column.name for column in columns_of(self._train)]
        self._ids = rows.ids
        self.id_column = None if rows.ids is None else next(iter(dataset.row_columns))

    def rows_of(self, person: str) -> list[int]:
        import pyarrow.compute as pc

        return [] if self._ids is None else pc.indices_nonzero(pc.equal(self._id_texts, person.strip())).to_pylist()

    @cached_property
    def _id_texts(self) -> Any:
        return None if self._ids is None else self._ids.cast("string")

    def tasks(self, models: list[_Model]) -> list[ExplanationTask]:
        """Model by model, so that a worker seldom fits one twice."""
        tasks = [task for model in models for task in self._of_model(*model)]
        if tree := self._job.explain.tree:
            identity = self._data.seed, self._train.content_hash(), installed_version("scikit-learn")
            key = digest(EXPLAINER_VERSION, "tree", identity, dict(tree), *self._also_deciding("tree"))
            record = ExplanationRecord(kind="tree", dataset=self._dataset.name, model=TREE_MODEL, key=key)
            tasks.append(ExplanationTask(record, self._index, None, dict(tree)))
        return tasks

    def _of_model(self, arm: ArmRecord, learners: list[Learner]) -> Iterator[ExplanationTask]:
        explain, sensitive = self._job.explain, self._dataset.sensitive
        if (importance := explain.importance) and self._covers(importance, arm):
            if metrics := [name for name in dict.fromkeys(importance.metrics) if name in importance_metrics(sensitive)]:
                yield self._task("permutation", arm, {"metrics": metrics, "repeats": importance.repeats})
            if all(type(learner) is NaiveBayes for learner in learners):
                yield self._task("kl", arm, {})
        if (ice := explain.ice) and self._covers(ice, arm):
            first = min(ice.rows, self._test_rows)
            size = {"rows": self._named("ice", ice) or first, "points": ice.points}
            columns = [name for name in dict.fromkeys(ice.columns or sensitive) if name in self.names]
            yield from (self._task("ice", arm, {"column": name, **size}) for name in columns)
        if (counterfactuals := explain.counterfactuals) and self._covers(counterfactuals, arm):
            yield self._search(
                "counterfactuals", arm, counterfactuals, self._settings("counterfactuals", counterfactuals)
            )
        if (recourse := explain.recourse) and self._covers(recourse, arm):
            yield self._task("flips", arm, {"wanted": recourse.wanted})
            yield self._search("recourse", arm, recourse, self._settings("recourse", recourse).holding(sensitive))

    def _covers(self, asked: OfModels, arm: ArmRecord) -> bool:
        if isinstance(asked, OfRows) and asked.ids and not (asked.row_numbers or any(map(self.rows_of, asked.ids))):
            return False  # they are another dataset's people
        if asked.models is None:
            return arm.selection is None  # its settings are explained already
        return any(arm.label in meant(name, self._job.labels) for name in asked.models)

    def _named(self, part: str, asked: OfModels) -> list[int]:
        numbers: list[int] = list(asked.row_numbers or []) if isinstance(asked, OfRows) else []
        for index, number in enumerate(numbers):
            if number >= self._rows:
                message = f"{self._dataset.name} has only the rows 0 to {self._rows - 1}"
                raise DataValidationError(message, "explain", part, "row_numbers", index)
        if numbers and texts_of(self._dataset.data_notes, "dropped_rows"):
            kept = f"the {self._rows:,} rows that the job keeps of {self._dataset.name}"
            warnings.warn(f"`row_numbers` count among {kept}, not among the table's own.", stacklevel=2)
        people: list[str] = list(asked.ids or []) if isinstance(asked, OfRows) else []
        return list(dict.fromkeys([*numbers, *(row for person in people for row in self.rows_of(person))]))

    def _settings(self, part: str, asked: Search) -> SearchSettings:
        settings = asked.settings_for(self.names)
        for place, message in settings.problems(columns_of(self._train)):
            raise DataValidationError(f"on {self._dataset.name}, {message}", "explain", part, *place)
        return settings

    def _search(self, kind: str, arm: ArmRecord, asked: Search, settings: SearchSettings) -> ExplanationTask:
        """The numbers of rows and populations stay out of the key, so that more of them add to what is stored."""
        named = self._named(kind, asked)
        return self._task(
            kind,
            arm,
            settings.model_dump(mode="json", exclude={"populations"}) | {"named": named},
            rows=len(named) or min(asked.rows, self._test_rows),
            populations=asked.populations,
            most=asked.most if isinstance(asked, Counterfactuals) else None,
        )

    def _task(self, kind: str, arm: ArmRecord, options: dict[str, Any], **extent: Any) -> ExplanationTask:
        dataset, trial, candidates = self._dataset, None, tuple[str, ...]()
        if selection := arm.selection:
            candidates = tuple(dataset.validation_keys[label] for label in selection.select)
            identity: Any = candidates, selection.model_dump(mode="json", exclude={"select"}), SIZEABLE_PREFIX
        else:
            identity = trial = dataset.keys[arm.label]
        names = {"dataset": dataset.name, "model": arm.model, "setting": arm.setting}
        key = digest(EXPLAINER_VERSION, kind, identity, options, *self._also_deciding(kind))
        id_column = self.id_column if kind in _LISTING_ROWS else None
        record = ExplanationRecord(kind=kind, key=key, id_column=id_column, **names, **extent)
        return ExplanationTask(record, self._index, trial, options, candidates)

    def _also_deciding(self, kind: str) -> Iterator[Any]:
        """Nothing for data without IDs or weights."""
        if self.id_column and kind in _LISTING_ROWS:
            yield "ids", self._dataset.row_names
        if self._train.weight is not None and kind in _COUNTING_WEIGHTS:
            yield "weighted"
