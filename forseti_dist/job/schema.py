"""What a job may say."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import JobPath, Number, Place, Whole, mistake
from forseti_dist.data.splits import Design, Split
from forseti_dist.interop.code.sources import Sources
from forseti_dist.job.explain import Explain
from forseti_dist.job.questions import Labels, Problems, Questions, Selection, meant
from forseti_dist.job.sources import Entry, Source, Variant, parse_entry
from forseti_dist.job.sweeps import Plain, expand, label_of, setting_name, unswept
from forseti_dist.metrics.catalogue import Catalogue, catalogue_for
from forseti_dist.metrics.definitions import INDIVIDUAL, metric_names
from forseti_dist.models.kinds import KINDS, model_settings, parse_learner
from forseti_dist.models.learner import Learner
from forseti_dist.models.networks.learner import NaiveBayes

MOST_TRIALS = 10_000_000
_USUAL_REPETITIONS = 100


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
    folder = Path(info.data.get("code") or (info.context or {}).get("folder", ""))
    if not isinstance(given, Mapping):
        return Model(given, [({}, parse_learner(given, folder))])
    if "select" in given and "kind" not in given:
        return Selection.model_validate(given)
    settings = expand(given, info.data.get("seed", 0))
    return Model(given, [(parameters, parse_learner(content, folder)) for parameters, content in settings])


class Job(Questions):
    seed: Whole = Field(0, description="changes every split, draw and model")
    data: tuple[Annotated[Entry, PlainValidator(parse_entry)], ...] = Field(
        min_length=1, description="one source of rows, or a list"
    )
    split: Split = Field(Split(), description="which rows train and which test")
    repetitions: Whole = Field(
        _USUAL_REPETITIONS, ge=1, description="splits or fresh datasets; each fold counts as one"
    )
    code: JobPath | None = Field(None, description="the folder with your own models' files; by default the job's")
    models: dict[str, Annotated[Model | Selection, PlainValidator(_model)]] = Field(
        min_length=1, description="by name: a `kind` with its parameters, or a selection"
    )
    posterior_draws: Whole = Field(
        0, ge=0, le=10_000, description="draws of a network's tables, for credible intervals"
    )
    time_limit: Number | None = Field(None, gt=0, le=1e7, description="seconds after which a trial counts as failed")
    explain: Explain = Field(Explain(), description="explanations of the first repetition's models")

    @field_validator("data", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (trials := len(self.variants) * self.repetitions * len(self.arms)) > MOST_TRIALS:
            raise mistake(f"makes {trials:,} trials, and the limit is {MOST_TRIALS:,}", "repetitions")
        catalogues = (catalogue_for(variant.source.sensitive_columns) for _, variant in self.variants)
        metrics = Catalogue(each for catalogue in catalogues for each in catalogue.items())
        for place, message in (
            *self._data_problems(),
            *self._idle_keys(),
            *self.problems(self.labels, metrics),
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

    @cached_property
    def own_sources(self) -> list[Sources]:
        """The user's files that the models come from."""
        return [each for arm in self.arms for each in arm.learner.own_sources()]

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
        return "independent" if source.synthetic else "fixed" if self.split_of(source).is_fixed else "resplits"

    def resolved(self) -> dict[str, Any]:
        """The job with its models' defaults written out. It runs to the same results."""
        questions = self.model_dump(mode="json", include=set(Questions.model_fields), exclude_defaults=True)
        return {
            "data": [entry.resolved() for entry in self.data],
            "repetitions": self.repetitions,
            "seed": self.seed,
            "split": {"validation_size": self.split.validation_size}
            | self.split.model_dump(mode="json", exclude_defaults=True),
            "posterior_draws": self.posterior_draws,
            **({"time_limit": self.time_limit} if self.time_limit else {}),
            **({"code": self.own_sources[0].folder} if self.own_sources else {}),
            "models": {
                name: model.resolved() if isinstance(model, Model) else model.model_dump(exclude_none=True)
                for name, model in self.models.items()
            },
            **questions,
            **({"explain": explain} if (explain := self.explain.resolved()) else {}),
        }

    def _idle_keys(self) -> Problems:
        if self.posterior_draws and not any(arm.learner.has_posterior for arm in self.arms):
            yield ("posterior_draws",), "has no effect: no model is a network with a posterior"
        if self.code and not Path(self.code).is_dir():
            yield ("code",), f"{self.code} is no folder"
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
            for key in ("folds", "group", "test_file", "train", "test") if source.synthetic else ():
                if getattr(split, key):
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
            for place, message in selection.problems(plain, trial_metrics(source)):
                yield ("models", name, *place), message


def trial_metrics(source: Source) -> list[str]:
    return [*metric_names(source.sensitive_columns), *INDIVIDUAL]
