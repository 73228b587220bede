"""A batch's results as finished files, which the driver only writes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.execution.trials.additions import Kept, runs_of
from forseti_dist.store import parts, predictions

# A shorter batch's rows go back as they are: a short study's workers then never load PyArrow.
_SECONDS_WORTH_A_PART = 1.0


class Packed(NamedTuple):
    """As arrays, Ray and pickle pass files on without copying."""

    rows: list[dict[str, Any]] | NDArray[np.uint8]
    predictions: dict[str, NDArray[np.uint8]]


def packed(results: list[Any], seconds: float) -> Packed:
    rows = [each for each in results if isinstance(each, dict)]
    kept = [each for each in results if isinstance(each, Kept)]
    return Packed(
        np.frombuffer(parts.encode(rows), np.uint8) if rows and seconds >= _SECONDS_WORTH_A_PART else rows,
        predictions.encode(list(runs_of(kept)), kept[0].layout) if kept else {},
    )
