"""What a job may say."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, field_validator, model_validator

from forseti_dist.errors import unknown_name
from forseti_dist.job.sources import Source
from forseti_dist.learners import Learner, model_settings, parse_learner
from forseti_dist.metrics.definitions import TIMINGS, Direction, direction_of, metric_names
from forseti_dist.spec import Number, Place, Spec, Whole, mistake

Design = Literal["independent", "resplits"]
MOST_TRIALS = 10_000_000


class Split(Spec):
    test_size: Number = Field(0.3, gt=0, lt=1)


class Hypothesis(Spec):
    """That model `better` is better on `metric` than model `than`."""

    metric: str
    better: str
    than: str
    alpha: Number = Field(0.05, gt=0, lt=1)
    direction: Direction | None = None

    @property
    def higher_is_better(self) -> bool:
        return (self.direction or direction_of(self.metric)) == "higher"


def hypothesis_problems(
    hypotheses: Sequence[Hypothesis], models: Collection[str], metrics: Collection[str]
) -> Iterator[tuple[Place, str]]:
    for index, hypothesis in enumerate(hypotheses):
        if hypothesis.metric not in metrics:
            yield ("hypotheses", index, "metric"), unknown_name("metric", hypothesis.metric, metrics)
        elif not (hypothesis.direction or direction_of(hypothesis.metric)):
            yield (
                ("hypotheses", index),
                f"add `direction: higher` or `lower`: which {hypothesis.metric} is better?",
            )
        for key, model in (("better", hypothesis.better), ("than", hypothesis.than)):
            if model not in models:
                yield ("hypotheses", index, key), unknown_name("model", model, models)
        if hypothesis.better == hypothesis.than:
            yield ("hypotheses", index, "than"), f"compares {hypothesis.than!r} with itself"


def _learner(given: Any) -> Learner:
    return parse_learner(given, Path())


class _Questions(Spec):
    description: str = ""
    split: Split = Split()
    hypotheses: tuple[Hypothesis, ...] = ()

    @field_validator("hypotheses", mode="before")
    @classmethod
    def _none_is_empty(cls, given: Any) -> Any:
        return () if given is None else given


class Comparison(_Questions):
    """A job for `forseti compare` alone, on results that were made elsewhere."""

    design: Design


class Job(_Questions):
    data: tuple[Source, ...] = Field(min_length=1)
    repetitions: Whole = Field(100, ge=1)
    seed: Whole = 0
    models: dict[str, Annotated[Learner, PlainValidator(_learner)]] = Field(min_length=1)

    @field_validator("data", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @model_validator(mode="after")
    def _check(self) -> Self:
        titles = [source.title for source in self.data]
        for index, title in enumerate(titles):
            if title in titles[:index]:
                raise mistake(f"two datasets are called {title!r}: give one a `name`", "data", index)
        if self.trials > MOST_TRIALS:
            raise mistake(f"makes {self.trials:,} trials, and the limit is {MOST_TRIALS:,}", "repetitions")
        metrics = dict.fromkeys(name for source in self.data for name in metric_names(source.sensitive_columns))
        for place, message in hypothesis_problems(self.hypotheses, self.models, [*metrics, *TIMINGS]):
            raise mistake(message, *place)
        return self

    @property
    def trials(self) -> int:
        return len(self.data) * self.repetitions * len(self.models)

    def designs(self) -> dict[str, Design]:
        return {source.title: "independent" if source.synthetic else "resplits" for source in self.data}

    def resolved(self) -> dict[str, Any]:
        """The job with every default written out. It runs to the same results."""
        return {
            "description": self.description,
            "data": [{"name": source.title, **source.resolved()} for source in self.data],
            "repetitions": self.repetitions,
            "seed": self.seed,
            "split": self.split.model_dump(),
            "models": {name: model_settings(learner) for name, learner in self.models.items()},
            "hypotheses": [hypothesis.model_dump(exclude_none=True) for hypothesis in self.hypotheses],
        }
