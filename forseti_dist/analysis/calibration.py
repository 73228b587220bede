"""Noise adds to a calibration error, and more to that of a model whose scores fill more bins."""

import numpy as np

from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.metrics.gaps import SQUARED_MISCALIBRATION


def p_better_calibrated(array: ResultsArray, better: int, than: int, repetitions: slice) -> float:
    """That its squared error is the smaller without that noise. 0 for results from elsewhere, which cannot tell."""
    if not array.has(SQUARED_MISCALIBRATION):
        return 0.0
    ours, theirs = array.samples(SQUARED_MISCALIBRATION)[[better, than], repetitions]
    # The other's must be shown to be above 0, too.
    return float(np.max(array.design.p_above_zero(np.array([theirs - ours, theirs]))))
