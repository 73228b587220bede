"""Running a learner as a trial does, on DataFrames."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, TypeAdapter, ValidationError

from forseti_dist import InputError
from forseti_dist.base.spec import dotted, problems
from forseti_dist.data import frames
from forseti_dist.data.table import Table
from forseti_dist.models.kinds import parse_learner
from forseti_dist.models.learner import FitCache


def as_table(X, y, S):
    features = tuple(frames.feature_column(name, values) for name, values in X.items())
    return Table(features, frames.group_columns(S), np.asarray(y, np.uint8))


def parsed(given, folder=Path()):
    """A learner, or an InputError that gives the mistake's place as a job would."""
    model = TypeAdapter(Annotated[Any, PlainValidator(lambda given: parse_learner(given, folder))])
    try:
        return model.validate_python(given)
    except ValidationError as error:
        raise InputError("; ".join(f"{dotted(place)}: {message}" for place, message in problems(error))) from None


def fitted(given, table, seed=0):
    learner = parsed(given)
    learner.load()
    return learner.fit(FitCache(table), seed)


def scores(given, table, seed=0):
    return fitted(given, table, seed).score(table)
