"""Noise adds to a calibration error, and more to that of a model whose scores fill more bins."""

import numpy as np

from forseti_dist.analysis.paired import Design
from forseti_dist.analysis.results_array import ResultsArray
from forseti_dist.data.table import Floats
from forseti_dist.metrics.gaps import SQUARED_MISCALIBRATION

ECE = "ece"


def p_better_calibrated(array: ResultsArray, better: int, than: int, repetitions: slice) -> float:
    """That its squared error is the smaller without that noise. 0 for results from elsewhere, which cannot tell."""
    if not array.has(SQUARED_MISCALIBRATION):
        return 0.0
    return p_smaller_square(array.samples(SQUARED_MISCALIBRATION)[[better, than], repetitions], array.design)


def p_smaller_square(squares: Floats, design: Design) -> float:
    """That the first is under the second, which must be shown to be above 0 too."""
    ours, theirs = squares
    return float(np.max(design.p_above_zero(np.array([theirs - ours, theirs]))))
