"""What `counterfactuals` and `recourse_audit` share: from their arguments to a front per rejected row."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.errors import InputError
from forseti_dist.base.spec import validated
from forseti_dist.data.spelling import level_name
from forseti_dist.data.table import Floats
from forseti_dist.explain.api import inputs
from forseti_dist.explain.api.fanout import search_all
from forseti_dist.explain.api.subject import Encoded, Subject
from forseti_dist.explain.core.settings import SearchSettings, within
from forseti_dist.explain.search.fronts import Candidates, merge
from forseti_dist.explain.search.searcher import Searcher, Start


class Searched(NamedTuple):
    encoded: Encoded
    values: Floats  # [row, column]
    scores: Floats
    rejected: NDArray[np.bool_]
    fronts: list[Candidates]  # one per rejected row


def settings_from(caller: str, fixed: Any, bounds: Any, allowed: Any, directions: Any, **budget: Any) -> SearchSettings:
    """Columns and categories go by their text in the core."""
    by_name: dict[str, dict[str, Any]] = {}
    for argument, given in {"bounds": bounds, "allowed": allowed, "directions": directions}.items():
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"{caller}: {argument} should be a dict by column, not a {type(given).__name__}")
        by_name[argument] = {str(header): value for header, value in (given or {}).items()}
    by_name["allowed"] = {name: list(map(level_name, inputs.as_list(v))) for name, v in by_name["allowed"].items()}
    return validated(SearchSettings, {"fixed": list(map(str, inputs.as_list(fixed))), **by_name, **budget}, caller)


def search(
    subject: Subject,
    reference: Any,
    settings: SearchSettings,
    categorical: Any,
    seed: int,
    workers: int | None,
    progress: bool,
) -> Searched:
    if workers is not None:
        inputs.require_count("workers", workers, least=0)
    reference, categorical = inputs.as_frame(reference, "reference"), inputs.as_list(categorical)
    inputs.require_columns(subject.frame, categorical, "categorical")
    movable = [h for h in subject.headers if h not in subject.apart and str(h) not in settings.fixed]
    inputs.require_columns(reference, movable, "reference should have every column that is not fixed")
    encoded = subject.encode(reference, categorical)
    storage = {str(header): codec.storage for header, codec in encoded.codecs.items()}
    score = encoded.answers.for_outcome(settings.wanted)
    searcher = Searcher(score, encoded.others, _for_model(settings, subject, encoded), storage)
    values = searcher.values_of(encoded.rows)
    scores = searcher.scores(values)
    rejected = ~within(scores, settings.wanted)

    each = settings.populations
    starts = [Start(row, population) for row in values[rejected] for population in range(each)]
    fronts = search_all(searcher, starts, seed, workers, progress)
    if each > 1:
        fronts = [merge(fronts[first : first + each]) for first in range(0, len(fronts), each)]
    if score is not encoded.answers.probability:
        scores, fronts = (
            searcher.scores(values, encoded.answers.probability),
            searcher.rescored(fronts, encoded.answers.probability),
        )
    return Searched(encoded, values, scores, rejected, fronts)


def _for_model(settings: SearchSettings, subject: Subject, encoded: Encoded) -> SearchSettings:
    """Columns that the model never reads stay as they are, whether or not they are called fixed."""
    taken = set(map(str, subject.headers))
    outside = {*map(str, subject.frame.columns), *subject.sensitive_names} - taken
    fixed = tuple(name for name in settings.fixed if name not in outside)
    return settings.model_copy(update={"fixed": fixed}).holding(encoded.unread)
