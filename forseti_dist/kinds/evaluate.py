"""Fit models on a repetition's training rows and measure them on its test rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from forseti_dist.learners.base import Rows
from forseti_dist.metrics.measure import Audience
from forseti_dist.plan import PlannedData, Unit

_SHUFFLES = 10


class Failure(NamedTuple):
    key: str
    repetition: int
    error: str


@dataclass
class Outcome:
    rows: list[dict[str, Any]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def fail(self, units: Sequence[Unit], error: str) -> "Outcome":
        self.failures += [Failure(key, unit.repetition, error) for unit in units for key in unit.keys]
        return self


def evaluate(planned: Sequence[PlannedData], units: Sequence[Unit]) -> Outcome:
    outcome = Outcome()
    for unit in units:
        data = planned[unit.dataset]
        for key in unit.keys:
            data.learners[key].load()
        _evaluate_unit(data, unit, outcome)
    return outcome


def _evaluate_unit(data: PlannedData, unit: Unit, outcome: Outcome) -> None:
    started = perf_counter()
    train_table, test, random = data.split(unit.repetition)
    train = Rows(train_table)
    audience = Audience(test.label, test.sensitive, _SHUFFLES, random)
    groups = json.dumps(audience.group_names())
    shared_seconds = (perf_counter() - started) / len(unit.keys)

    for key in unit.keys:
        started, fit_started = perf_counter(), train.clock()
        try:
            model = data.learners[key].fit(train, data.model_seed(key, unit.repetition))
            fitted, fit_seconds = perf_counter(), train.clock() - fit_started
            score = model.score(test)
            scored = perf_counter()
            if not np.isfinite(score).all():
                raise FloatingPointError("the model gave a score that is not a number")
            metrics, counts = audience.measure(score)
        except Exception as error:
            outcome.fail([unit._replace(keys=(key,))], f"{type(error).__name__}: {error}")
            continue
        outcome.rows.append(
            {
                "key": key,
                "repetition": unit.repetition,
                **metrics,
                "fit_seconds": fit_seconds,
                "predict_seconds": scored - fitted,
                "trial_seconds": perf_counter() - started + shared_seconds,
                "groups": groups,
                "counts": counts.ravel().tolist(),
            }
        )
