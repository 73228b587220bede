"""A job without data, whose trials are calls of the user's functions."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from forseti_dist.base.seeds import digest, seed_of
from forseti_dist.base.software import versions
from forseti_dist.base.spec import code_folder, mistake
from forseti_dist.data.splits import Share, Split
from forseti_dist.interop.code.function import OwnFunction
from forseti_dist.interop.code.libraries import distributions
from forseti_dist.job.experiment import Experiment
from forseti_dist.job.manifest import WITH_GAPS, ArmRecord, DatasetRecord, Manifest
from forseti_dist.job.planned import Call, PlannedCalls
from forseti_dist.job.questions import Labels, Problems, Questions, meant
from forseti_dist.job.sweeps import Plain, expand, label_of, setting_name
from forseti_dist.metrics.catalogue import Catalogue, catalogue_for
from forseti_dist.metrics.definitions import TIMINGS

FUNCTION = "function"
_DATASET = "trials"
_NEEDS_DATA = "applies only to a job with `data`"


class Function(NamedTuple):
    written: Mapping[str, Any]
    settings: list[tuple[dict[str, Plain], OwnFunction]]


def _function(given: Any, info: ValidationInfo) -> Function:
    given = {FUNCTION: given} if callable(given) else given
    if not isinstance(given, Mapping) or FUNCTION not in given:
        raise mistake("needs a `function`, as the other models have. A `kind` or a selection takes a job with `data`.")
    settings = [
        (parameters, OwnFunction.of(content.pop(FUNCTION), FUNCTION, content, "seed", code_folder(info)))
        for parameters, content in expand(given, info.data.get("seed", 0))
    ]
    return Function(given, settings)


def has_functions(content: Mapping[str, Any]) -> bool:
    models = content.get("models")
    given = models.values() if isinstance(models, Mapping) and "data" not in content else ()
    return any(FUNCTION in each if isinstance(each, Mapping) else callable(each) for each in given)


class FunctionJob(Experiment):
    models: dict[str, Annotated[Function, PlainValidator(_function)]] = Field(
        min_length=1, description="by name: a `function` of a seed, with its settings"
    )
    design: Literal["independent", "resplits"] = Field(
        "independent", description="`resplits` if the functions split one table anew with each seed"
    )
    test_size: Share | None = Field(None, description="for resplits, the share of the rows that tests")

    @model_validator(mode="after")
    def _check(self) -> Self:
        declared = {name: each.record().declaration for name, each in self.metrics.items()}
        metrics = Catalogue(catalogue_for(()).among(TIMINGS) | declared)
        for place, message in (
            *self._size_and_place(len(self.calls)),
            *self._misplaced_keys(),
            *self.problems(self.labels, metrics),
        ):
            advice = " List what the functions return under `metrics`." * (place[-1] == "metric")
            raise mistake(message + advice, *place)
        return self

    @cached_property
    def calls(self) -> list[tuple[ArmRecord, OwnFunction]]:
        return [
            (ArmRecord(model=name, setting=setting_name(swept), kind=function.path, parameters=swept), function)
            for name, model in self.models.items()
            for swept, function in model.settings
        ]

    @cached_property
    def labels(self) -> Labels:
        return {
            name: [label_of(name, setting_name(swept)) for swept, _ in model.settings]
            for name, model in self.models.items()
        }

    @property
    def own_functions(self) -> list[OwnFunction]:
        return [function for _, function in self.calls]

    def questions(self) -> Questions:
        """Where two functions sweep the same setting, such as a sample size, like is compared with like."""
        swept, paired = {arm.label: arm.parameters for arm, _ in self.calls}, []
        for asked in self.hypotheses:
            pairs = list(product(meant(asked.better, self.labels), meant(asked.than, self.labels)))
            alike = [(a, b) for a, b in pairs if all(swept[b].get(name, at) == at for name, at in swept[a].items())]
            are_whole = {asked.better, asked.than} <= self.labels.keys() and not asked.front
            if are_whole and 0 < len(alike) < len(pairs):
                paired += [asked.model_copy(update={"better": a, "than": b}) for a, b in alike]
            else:
                paired.append(asked)
        return super().questions().model_copy(update={"hypotheses": tuple(paired)})

    def resolved(self) -> dict[str, Any]:
        design = self.model_dump(include={"design", "test_size"}, exclude_none=True)
        return {"models": {name: model.written for name, model in self.models.items()}, **design, **super().resolved()}

    def plan(self) -> tuple[Manifest, PlannedCalls]:
        keys = {arm.label: digest(FUNCTION, self.seed, function.identity) for arm, function in self.calls}
        needed: dict[str, set[str]] = {key: set() for key in keys.values()}
        for asked in self.hypotheses:
            for label in (*meant(asked.better, self.labels), *meant(asked.than, self.labels)):
                needed[keys[label]] |= {asked.metric, asked.front or asked.metric} - {TIMINGS[-1]}
        calls = {keys[arm.label]: Call(function, frozenset(needed[keys[arm.label]])) for arm, function in self.calls}
        dataset = DatasetRecord(
            name=_DATASET,
            design=self.design,
            test_share=Split(test_size=self.test_size).test_share,
            has_rows=False,
            metrics=[name for name in self.metrics if name not in TIMINGS],
            own_metrics={name: each.record() for name, each in self.metrics.items()},
            keys=keys,
        )
        return Manifest(
            questions=self.questions(),
            datasets=[dataset],
            arms=[arm for arm, _ in self.calls],
            repetitions=self.repetitions,
            seed=self.seed,
            detail=WITH_GAPS,
            versions=versions() | distributions(each.prototype.libraries for each in self.own_functions),
        ), PlannedCalls(seed_of(self.seed, FUNCTION), calls)

    def _misplaced_keys(self) -> Problems:
        yield from (((key,), _NEEDS_DATA) for key in ("fairness", "reference") if getattr(self, key))
        yield from ((("metrics", name, "kind"), _NEEDS_DATA) for name, each in self.metrics.items() if each.function)
        if (self.design == "resplits") != (self.test_size is not None):
            yield ("test_size",), "goes with `design: resplits`, whose test needs it"
        if len({arm.label for arm, _ in self.calls}) < len(self.calls):
            yield ("models",), "a model has the name of another's setting"
