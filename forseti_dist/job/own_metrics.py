"""The `metrics` section of a job."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo

from forseti_dist.base.spec import Spec, code_folder, mistake
from forseti_dist.interop.code.function import OwnFunction
from forseti_dist.job.manifest import OwnMetricRecord
from forseti_dist.metrics.catalogue import recognised
from forseti_dist.metrics.definitions import (
    FILE_PREFIX,
    FLOOR_PREFIX,
    HIGH_PREFIX,
    LOW_PREFIX,
    REFIT_PREFIX,
    SIZEABLE_PREFIX,
    SIZES,
    SLOPES,
    WEIGHTED_SIZES,
    Direction,
)

_MOST_METRICS = 200
_COMPANIONS = FILE_PREFIX, FLOOR_PREFIX, HIGH_PREFIX, LOW_PREFIX, REFIT_PREFIX, SIZEABLE_PREFIX
# The columns of results and of stored trials that are no metrics.
RESERVED = frozenset(
    ("dataset", "repetition", "model", "setting", "chosen", "feasible", "held_on_test", "trial_seconds", *SIZES)
) | {"key", "detail", "has_metrics", "row", "label", *WEIGHTED_SIZES, *SLOPES.values()}


class Declaration(Spec):
    """Other keys are the function's settings."""

    kind: Any = Field(None, description="a function of a DataFrame of scored rows; none for what a trial returns")
    better: Direction | None = Field(None, description="which way is better")


class OwnMetric(NamedTuple):
    written: Mapping[str, Any]
    better: Direction | None
    function: OwnFunction | None

    def record(self, is_fairness: bool = False) -> OwnMetricRecord:
        meaning, identity = (self.function.summary, self.function.identity) if self.function else ("", "")
        return OwnMetricRecord(better=self.better, meaning=meaning, identity=identity, is_fairness=is_fairness)


def _metric(given: Any, info: ValidationInfo) -> OwnMetric:
    written = given if isinstance(given, Mapping) else {"kind": given} if given else {}
    is_function = written.get("kind") is not None
    settings = {key: value for key, value in written.items() if is_function and key not in Declaration.model_fields}
    declared = Declaration.model_validate({key: value for key, value in written.items() if key not in settings})
    function = OwnFunction.of(declared.kind, "kind", settings, "rows", code_folder(info)) if is_function else None
    return OwnMetric(written, declared.better, function)


def _named_freely(metrics: dict[str, OwnMetric]) -> dict[str, OwnMetric]:
    for name in sorted(metrics.keys() & RESERVED):
        raise mistake("is the name of a column of the results. Choose another.", name)
    for name in metrics:
        other = name.partition("_")[2]
        if name.startswith(_COMPANIONS) and (other in metrics or recognised([other])[other].meaning):
            raise mistake(f"is the name of a column that goes with {other}. Choose another.", name)
    return metrics


OwnMetrics = Annotated[
    dict[str, Annotated[OwnMetric, PlainValidator(_metric)]],
    Field(max_length=_MOST_METRICS),
    BeforeValidator(lambda given: {} if given is None else given),
    AfterValidator(_named_freely),
]


def _with_functions(metrics: dict[str, OwnMetric]) -> dict[str, OwnMetric]:
    for name in (name for name, each in metrics.items() if each.function is None):
        raise mistake("needs a `kind`: a function of the scored rows, such as my_file.my_metric", name)
    return metrics


class AuditedMetrics(Spec):
    metrics: Annotated[OwnMetrics, AfterValidator(_with_functions)]
