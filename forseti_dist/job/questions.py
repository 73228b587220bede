"""What a job asks of its results."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from forseti_dist.base.errors import unknown_name
from forseti_dist.base.spec import Number, Place, Spec, mistake
from forseti_dist.data.conditions import Bounds
from forseti_dist.data.recipe import Name, Names
from forseti_dist.job.sweeps import tidy_name
from forseti_dist.metrics.catalogue import Catalogue
from forseti_dist.metrics.definitions import Direction

MOST_TESTS = 2_000
_NEGATIVE_GAP = "bounds a gap, which is 0 at best"
Problems = Iterator[tuple[Place, str]]
Labels = Mapping[str, Sequence[str]]  # each model's settings, as `forest[theta=0.5]`


class Hypothesis(Spec):
    """That model `better` is better on `metric` than model `than`."""

    metric: str = Field(description="what the models are compared on")
    better: Name = Field(description="the model or setting that is claimed to be better")
    than: Name = Field(description="the one that it is compared with")
    alpha: Number = Field(0.05, gt=0, lt=1, description="the highest adjusted p-value that shows the claim")
    direction: Direction | None = Field(
        None, description="which way is better, for a metric that has no way of its own"
    )
    margin: Number | None = Field(None, gt=0, description="a difference within this counts as equivalent")
    front: str | None = Field(None, description="compare the models' whole fronts of `metric` and this one")
    at: Number | None = Field(None, description="with `front`: only at this bound on it, such as a gap of 0.05")

    @model_validator(mode="after")
    def _of_fronts(self) -> Self:
        if self.at is not None and self.front is None:
            raise mistake("needs a `front`: the metric that it bounds", "at")
        if self.front is not None and self.direction:
            raise mistake("does not go with `front`, whose metrics need directions of their own", "direction")
        return self

    @property
    def higher_is_better(self) -> bool:
        return self.direction == "higher"


class Selection(Spec):
    """A model that is, in each repetition, the best of some settings on validation rows."""

    select: Names = Field(min_length=1, description="the models whose settings compete")
    maximize: str | None = Field(None, description="the metric to make high; by default accuracy")
    minimize: str | None = Field(None, description="or the metric to make low")
    subject_to: dict[str, Bounds] = Field({}, description="bounds by metric, such as {sp_sex: {at_most: 0.05}}")

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.maximize and self.minimize:
            raise mistake("give either maximize or minimize", "minimize")
        return self

    @property
    def aim(self) -> str:
        return self.maximize or self.minimize or "accuracy"

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([self.aim, *self.subject_to]))

    def problems(self, labels: Labels, metrics: Collection[str]) -> Problems:
        for index, name in enumerate(self.select):
            yield from model_problems(name, labels, "select", index)
        places = {self.aim: ("minimize" if self.minimize else "maximize",)}
        for metric, place in (places | {name: ("subject_to", name) for name in self.subject_to}).items():
            if metric not in metrics:
                yield place, unknown_name("metric", metric, metrics)


class Questions(Spec):
    description: str = Field("", description="shown with the results")
    hypotheses: tuple[Hypothesis, ...] = Field((), description="claims to test; by default all pairs of models")
    fairness: str | None = Field(None, description="the metric for verdicts; by default the first hypothesis's")
    margin: Number | None = Field(None, gt=0, description="the margin of equivalence for tests that name none")
    reference: Name | None = Field(None, description="what verdicts compare with; by default the best plain model")
    fronts: tuple[tuple[str, str], ...] = Field((), description="pairs of metrics; by default accuracy and `fairness`")
    fronts_at: dict[str, Annotated[tuple[Number, ...], Field(min_length=1, max_length=20)]] = Field(
        {}, description="by metric: the bounds at which fronts are compared; for a gap, by default 0.03, 0.05 and 0.1"
    )

    @field_validator("hypotheses", "fronts", mode="before")
    @classmethod
    def _none_is_empty(cls, given: Any) -> Any:
        return () if given is None else given

    @field_validator("description", mode="before")
    @classmethod
    def _none_is_blank(cls, given: Any) -> Any:
        return "" if given is None else given

    def questions(self) -> Questions:
        """Without what a subclass adds."""
        return Questions(**{key: getattr(self, key) for key in Questions.model_fields})

    def fairness_among(self, metrics: Catalogue) -> str | None:
        """The metric for a dataset's verdicts."""
        if self.fairness and metrics[self.fairness].is_own_fairness:
            return self.fairness
        tested = (name for asked in self.hypotheses for name in (asked.front, asked.metric))
        wishes = (self.fairness, *tested, "intersectional_parity", *metrics)
        return next((name for name in wishes if name and metrics[name].compares_decisions), None)

    def metrics_asked(self) -> list[str]:
        tested = (name for asked in self.hypotheses for name in (asked.metric, asked.front) if name)
        return [*tested, *(name for pair in self.fronts for name in pair)]

    def fronts_among(self, metrics: Catalogue) -> list[tuple[str, str]]:
        """The pairs that a dataset has both metrics of."""
        pairs = self.fronts or [("accuracy", self.fairness_among(metrics) or "")]
        return [(x, y) for x, y in pairs if x in metrics and y in metrics]

    def whole_fronts_among(self, metrics: Catalogue) -> list[tuple[str, str]]:
        """Each as the metric to compare and the one to bound, which is that of fairness if just one is."""
        pairs = [
            (y, x) if metrics[x].is_fairness and not metrics[y].is_fairness else (x, y)
            for x, y in self.fronts_among(metrics)
        ]
        pairs += [(asked.metric, asked.front) for asked in self.hypotheses if asked.front]
        return [(x, y) for x, y in dict.fromkeys(pairs) if x in metrics and y in metrics and x != y]

    def problems(self, labels: Labels, metrics: Catalogue) -> Problems:
        for index, asked in enumerate(self.hypotheses):
            if asked.front is None:
                yield from _metric_problems(asked.metric, metrics, asked.direction, "hypotheses", index, "metric")
                yield from model_problems(asked.better, labels, "hypotheses", index, "better")
                yield from model_problems(asked.than, labels, "hypotheses", index, "than")
            else:
                for key, message in _front_problems(asked, asked.front, labels, metrics):
                    yield ("hypotheses", index, key), message
            if asked.better == asked.than:
                yield ("hypotheses", index, "than"), f"compares {asked.than!r} with itself"
        plain = [asked for asked in self.hypotheses if not asked.front]
        tests = sum(len(meant(asked.better, labels)) * len(meant(asked.than, labels)) for asked in plain)
        if tests > MOST_TESTS:
            yield ("hypotheses",), f"make {tests:,} tests, and the limit is {MOST_TESTS:,}. Test a selection instead."
        valid = [None, *(name for name, each in metrics.items() if each.compares_decisions or each.is_own_fairness)]
        if self.fairness not in valid:
            yield ("fairness",), unknown_name("metric of groups' decisions", self.fairness, filter(None, valid))
        if self.reference is not None and len(meant(self.reference, labels)) != 1:
            yield ("reference",), unknown_name("model or setting", self.reference, _all(labels))
        for index, pair in enumerate(self.fronts):
            for position, metric in enumerate(pair):
                yield from _metric_problems(metric, metrics, None, "fronts", index, position)
        for metric, message in self._bounds_problems(labels, metrics):
            yield ("fronts_at", metric), message

    def _bounds_problems(self, labels: Labels, metrics: Catalogue) -> Iterator[tuple[str, str]]:
        bounded = [y for _, y in self.whole_fronts_among(metrics)]
        has_fronts = any(asked.front for asked in self.hypotheses) or any(len(each) > 1 for each in labels.values())
        for metric, bounds in self.fronts_at.items():
            if metric not in metrics:
                yield metric, unknown_name("metric", metric, metrics)
            elif metric not in bounded:
                yield metric, f"has no effect: no front bounds it. Add [accuracy, {metric}] or the like to `fronts`."
            elif not has_fronts:
                yield metric, "has no effect: no model is swept"
            elif metrics[metric].rates and min(bounds) < 0:
                yield metric, _NEGATIVE_GAP

    def written_out(self, labels: Labels, metrics: Catalogue) -> list[Hypothesis]:
        """The hypotheses with their directions, and with a swept model's name standing for each of its settings.

        Those on fronts are left out.
        """
        return [
            asked.model_copy(
                update={
                    "better": better,
                    "than": than,
                    "margin": asked.margin or self.margin,
                    "direction": asked.direction or metrics[asked.metric].better,
                }
            )
            for asked in self.hypotheses
            if not asked.front
            for better in meant(asked.better, labels)
            for than in meant(asked.than, labels)
            if better != than
        ]


def meant(name: str, labels: Labels) -> list[str]:
    if found := labels.get(name):
        return list(found)
    words = tidy_name(name).replace(",", ", ").split()
    return [label for label in _all(labels) if tidy_name(label).split() == words]


def _all(labels: Labels) -> list[str]:
    return [label for settings in labels.values() for label in settings]


def model_problems(name: str, labels: Labels, *place: str | int) -> Problems:
    if not meant(name, labels):
        yield place, unknown_name("model", name, dict.fromkeys([*labels, *_all(labels)]))


def _front_problems(asked: Hypothesis, front: str, labels: Labels, metrics: Catalogue) -> Iterator[tuple[str, str]]:
    for key, metric in (("metric", asked.metric), ("front", front)):
        if metric not in metrics:
            yield key, unknown_name("metric", metric, metrics)
        elif not metrics[metric].better:
            yield key, f"choose another metric: which {metric} is better?"
    if front == asked.metric:
        yield "front", "should be another metric than `metric`"
    if metrics[front].rates and (asked.at or 0) < 0:
        yield "at", _NEGATIVE_GAP
    for key, name in (("better", asked.better), ("than", asked.than)):
        if name not in labels:
            is_setting = bool(meant(name, labels))
            yield (
                key,
                "is one setting: a front is a whole model's" if is_setting else unknown_name("model", name, labels),
            )


def _metric_problems(metric: str, metrics: Catalogue, direction: str | None, *place: str | int) -> Problems:
    if metric not in metrics:
        yield place, unknown_name("metric", metric, metrics)
    elif not (direction or metrics[metric].better):
        advice = "add `direction: higher` or `lower`" if place[0] == "hypotheses" else "choose another metric"
        yield place[:-1], f"{advice}: which {metric} is better?"
