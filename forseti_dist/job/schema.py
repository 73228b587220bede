"""What a job may say."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import Place, Whole, code_folder, mistake
from forseti_dist.data.splits import Design, Split
from forseti_dist.interop.code.function import OwnFunction
from forseti_dist.interop.code.sources import Sources
from forseti_dist.job.document import JobDocument
from forseti_dist.job.experiment import Experiment
from forseti_dist.job.explain import Explain
from forseti_dist.job.functions import FUNCTION, FunctionJob, has_functions
from forseti_dist.job.manifest import OwnMetricRecord
from forseti_dist.job.questions import Labels, Problems, Selection, meant
from forseti_dist.job.sources import Entry, Source, Variant, parse_entry
from forseti_dist.job.sweeps import Plain, expand, label_of, setting_name, unswept
from forseti_dist.metrics.catalogue import Catalogue, catalogue_for
from forseti_dist.metrics.definitions import INDIVIDUAL, metric_names
from forseti_dist.models.kinds import KINDS, model_settings, parse_learner
from forseti_dist.models.learner import Learner
from forseti_dist.models.networks.learner import NaiveBayes
from forseti_dist.store.predictions import PREDICTION_COLUMNS


class Model(NamedTuple):
    written: Any
    settings: list[tuple[dict[str, Plain], Learner]]

    def resolved(self) -> Any:
        parameters, learner = self.settings[0]
        return self.written if parameters else unswept(model_settings(learner))


class Arm(NamedTuple):
    """A model at one setting."""

    model: str
    parameters: dict[str, Plain]
    learner: Learner

    @property
    def kind(self) -> str:
        return str(model_settings(self.learner)["kind"])

    @property
    def label(self) -> str:
        return label_of(self.model, setting_name(self.parameters))


def _model(given: Any, info: ValidationInfo) -> Model | Selection:
    folder = code_folder(info)
    if not isinstance(given, Mapping):
        return Model(given, [({}, parse_learner(given, folder))])
    if FUNCTION in given and "kind" not in given:
        raise mistake("makes its own data, so its job has no `data`", FUNCTION)
    if "select" in given and "kind" not in given:
        return Selection.model_validate(given)
    settings = expand(given, info.data.get("seed", 0))
    return Model(given, [(parameters, parse_learner(content, folder)) for parameters, content in settings])


class Job(Experiment):
    data: tuple[Annotated[Entry, PlainValidator(parse_entry)], ...] = Field(
        min_length=1, description="one source of rows, or a list"
    )
    split: Split = Field(Split(), description="which rows train and which test")
    models: dict[str, Annotated[Model | Selection, PlainValidator(_model)]] = Field(
        min_length=1, description="by name: a `kind` with its parameters, or a selection"
    )
    posterior_draws: Whole = Field(
        0, ge=0, le=10_000, description="draws of a network's tables, for credible intervals"
    )
    keep: Literal["predictions"] | None = Field(None, description="also store each test row's score and decision")
    explain: Explain = Field(Explain(), description="explanations of the first repetition's models")

    @field_validator("data", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @model_validator(mode="after")
    def _check(self) -> Self:
        catalogues = (catalogue_for(variant.source.sensitive_columns) for _, variant in self.variants)
        metrics = Catalogue(each for catalogue in catalogues for each in catalogue.items())
        own = {name: record.declaration for name, record in self.metric_records.items()}
        for place, message in (
            *self._size_and_place(len(self.variants) * len(self.arms)),
            *self._metric_problems(metrics),
            *self._data_problems(),
            *self._idle_keys(),
            *self.problems(self.labels, Catalogue(metrics | own)),
        ):
            raise mistake(message, *place)
        sensitive = [variant.source.sensitive_columns for _, variant in self.variants]
        fitted = [arm.label for arm in self.fitted_arms]
        for place, message in self.explain.problems(self.labels, fitted, self.selections, sensitive):
            raise mistake(message, *place)
        return self

    @cached_property
    def variants(self) -> list[tuple[int, Variant]]:
        """Each dataset, with the position of its entry in `data`."""
        swept = [(index, variant) for index, entry in enumerate(self.data) for variant in entry.variants]
        return [
            (index, each) for index, variant in swept for each in variant.by_test_value(self.split_of(variant.source))
        ]

    @cached_property
    def selections(self) -> dict[str, Selection]:
        return {name: model for name, model in self.models.items() if isinstance(model, Selection)}

    @cached_property
    def arms(self) -> list[Arm]:
        """With naive Bayes added, if verdicts would have no plain model to compare with."""
        models = ((name, model) for name, model in self.models.items() if isinstance(model, Model))
        arms = [Arm(name, *setting) for name, model in models for setting in model.settings]
        if self.reference or any(arm.learner.is_unconstrained and arm.kind in KINDS for arm in arms):
            return arms
        name = next(name for n in range(len(self.models) + 1) if (name := "reference" + "_" * n) not in self.models)
        return [*arms, Arm(name, {}, NaiveBayes())]

    @cached_property
    def fitted_arms(self) -> list[Arm]:
        """The job's own models that decide by a row's values, and so can be explained."""
        return [arm for arm in self.arms if arm.model in self.models and not arm.learner.is_dummy]

    @cached_property
    def labels(self) -> Labels:
        labels: dict[str, list[str]] = {name: [name] * (name in self.selections) for name in self.models}
        for arm in self.arms:
            labels.setdefault(arm.model, []).append(arm.label)
        return labels

    @property
    def own_functions(self) -> list[OwnFunction]:
        generators = [variant.source.generator for _, variant in self.variants]
        return list(filter(None, [*generators, *(each.function for each in self.metrics.values())]))

    @property
    def own_sources(self) -> list[Sources]:
        return [*super().own_sources, *(each for arm in self.arms for each in arm.learner.own_sources())]

    @property
    def slow_imports(self) -> set[str]:
        return {name for arm in self.arms for name in arm.learner.slow_imports}

    @cached_property
    def metric_records(self) -> dict[str, OwnMetricRecord]:
        return {name: each.record(is_fairness=name == self.fairness) for name, each in self.metrics.items()}

    def candidates(self, selection: Selection) -> list[str]:
        return list(dict.fromkeys(label for name in selection.select for label in meant(name, self.labels)))

    @cached_property
    def possible_references(self) -> set[str]:
        """The labels that verdicts may be against."""
        named = self.reference or ""
        chosen = self.candidates(self.selections[named]) if named in self.selections else meant(named, self.labels)
        return {*chosen, *(arm.label for arm in self.arms if arm.learner.is_unconstrained)}

    def split_of(self, source: Source) -> Split:
        return source.split or self.split

    def place_of_split(self, index: int) -> Place:
        return ("data", index, "split") if self.data[index].variants[0].source.split else ("split",)

    def design_of(self, source: Source) -> Design:
        return "independent" if source.is_fresh else "fixed" if self.split_of(source).is_fixed else "resplits"

    def resolved(self) -> dict[str, Any]:
        split = self.split.model_dump(mode="json", exclude_defaults=True)
        return {
            "data": [entry.resolved() for entry in self.data],
            "split": split | {"validation_size": self.split.validation_size},
            "posterior_draws": self.posterior_draws,
            **({"keep": self.keep} if self.keep else {}),
            "models": {
                name: model.resolved() if isinstance(model, Model) else model.model_dump(exclude_none=True)
                for name, model in self.models.items()
            },
            **super().resolved(),
            **({"explain": explain} if (explain := self.explain.resolved()) else {}),
        }

    def _metric_problems(self, ours: Catalogue) -> Problems:
        for name, metric in self.metrics.items():
            if name in ours:
                yield ("metrics", name), "is the name of a built-in metric. Choose another."
            elif metric.function is None:
                yield ("metrics", name), "needs a `kind`: a function of the scored rows, such as my_file.my_metric"
            elif name == self.fairness and not metric.better:
                yield ("metrics", name), "needs `better: lower` or `higher`, to serve as `fairness`"
        for index, variant in self.variants if self.metrics or self.keep else ():
            source = variant.source
            for name in PREDICTION_COLUMNS.intersection([*source.sensitive_columns, source.id or ""]):
                yield ("data", index), f"{name!r} is the name of a column of the predictions. Rename it in the table."

    def _idle_keys(self) -> Problems:
        if self.posterior_draws and not any(arm.learner.has_posterior for arm in self.arms):
            yield ("posterior_draws",), "has no effect: no model is a network with a posterior"
        splits = {("split",): self.split} | {
            self.place_of_split(i): self.split_of(each.source) for i, each in self.variants
        }
        for place, split in splits.items():
            if split.validation_size != Split().validation_size and not self.selections:
                yield (*place, "validation_size"), "has no effect: no model is a selection"

    def _data_problems(self) -> Problems:
        titles = set()
        for index, variant in self.variants:
            title, source = variant.title, variant.source
            if title in titles:
                yield ("data", index), f"two datasets are called {title!r}: give one a `name`"
            titles.add(title)
            split, place = self.split_of(source), self.place_of_split(index)
            for key in ("folds", "test_file", *("group", "train", "test") * bool(source.synthetic)):
                if source.is_fresh and getattr(split, key):
                    yield (*place, key), "does not apply to synthetic data, which is drawn anew for each repetition"
            if split.folds and self.repetitions < split.folds:
                yield ("repetitions",), f"counts each fold, so should be at least {split.folds}"
            yield from self._model_problems(source)

    def _model_problems(self, source: Source) -> Problems:
        if len({arm.label for arm in self.arms} | set(self.selections)) < len(self.arms) + len(self.selections):
            yield ("models",), "a model has the name of another's setting"
        for arm in self.arms:
            try:
                arm.learner.check(source.sensitive_columns)
            except InputError as error:
                yield ("models", arm.model), str(error)
            if source.weight and not arm.learner.takes_weights:
                yield ("models", arm.model), f"{arm.kind} cannot take the data's `weight`"
        plain = {name: labels for name, labels in self.labels.items() if name not in self.selections}
        for name, selection in self.selections.items():
            for place, message in selection.problems(plain, [*trial_metrics(source), *self.metrics]):
                yield ("models", name, *place), message


def checked_job(document: JobDocument) -> Job | FunctionJob:
    return document.validate(FunctionJob) if has_functions(document.content) else document.validate(Job)


def trial_metrics(source: Source) -> list[str]:
    return [*metric_names(source.sensitive_columns), *INDIVIDUAL]
