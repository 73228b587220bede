"""The recourse audit as DataFrames."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.base.errors import InputError
from forseti_dist.explain.api import inputs
from forseti_dist.explain.api.searching import search, settings_from
from forseti_dist.explain.api.subject import Subject
from forseti_dist.explain.core.settings import FAVOURABLE
from forseti_dist.explain.search.recourse import Costs, Flips, by_group, differences, flips


class RecourseAudit(NamedTuple):
    groups: pd.DataFrame  # a line per attribute and group
    tests: pd.DataFrame  # a line per attribute and measure
    rows: pd.DataFrame  # a line per row, with its index


@inputs.taking_any_table
def recourse_audit(
    model: Any,
    rows: Any,
    reference: Any,
    *,
    sensitive: Any = None,
    sensitive_features: Any = None,
    fixed: Any = (),
    bounds: Mapping[Any, tuple[float | None, float | None]] | None = None,
    allowed: Mapping[Any, Sequence] | None = None,
    directions: Mapping[Any, str] | None = None,
    categorical: Any = (),
    positive: Any = None,
    wanted: tuple[float, float] = FAVOURABLE,
    population: int = 100,
    generations: int = 50,
    populations: int = 1,
    random_state: Any = 0,
    workers: int | None = None,
    progress: bool = True,
) -> RecourseAudit:
    """For each group: how many rejected rows have a counterfactual, what it takes, and whether groups differ.

    Also how often changing only the sensitive value flips the decision. The searches hold the sensitive
    attributes fixed, and pass over rows that have the outcome.

    Args:
        sensitive: Columns of `rows` that are the sensitive attributes. Our estimators know their own.
        sensitive_features: The attributes themselves, in place of `sensitive`.

    The other arguments are those of `counterfactuals`.
    """
    subject, seed = Subject(model, rows, "rows", positive, sensitive_features), inputs.seed_from(random_state)
    attributes = inputs.groups_of(subject.frame, sensitive, sensitive_features, model)
    if not attributes:
        raise InputError("name the rows' sensitive columns with sensitive=, or pass sensitive_features")
    taken = [header for header in subject.headers if str(header) in {attribute.name for attribute in attributes}]
    budget = {"wanted": wanted, "population": population, "generations": generations, "populations": populations}
    settings = settings_from("recourse_audit", [*inputs.as_list(fixed), *taken], bounds, allowed, directions, **budget)
    searched = search(subject, reference, settings, categorical, seed, workers, progress)
    costs = Costs.of(searched.rejected, searched.fronts)

    encoded, count = subject.encode(categorical=taken), len(searched.scores)
    flips_of = {attribute.name: Flips(np.zeros(count, bool), np.zeros(count)) for attribute in attributes}
    for name in map(str, taken):
        flips_of[name] = flips(encoded.answers, encoded.rows, name, settings.wanted, encoded.unread)

    status = np.select([~costs.rejected, np.isnan(costs.changes)], ["already_wanted", "not_found"], "found")
    by_row = {"score": searched.scores, "status": status, "changes": costs.changes, "distance": costs.distance}
    return RecourseAudit(
        pd.DataFrame(
            [line for attribute in attributes for line in by_group(attribute, costs, flips_of[attribute.name])]
        ),
        pd.DataFrame(differences(attributes, costs, seed)),
        pd.DataFrame(by_row | {f"flips_{name}": flip.flipped for name, flip in flips_of.items()}, subject.frame.index),
    )
