"""Slow, obvious versions of the fast code."""

from itertools import combinations_with_replacement

import numpy as np
from sklearn.metrics import roc_auc_score

MISSING = 255


def sharpness(trait, goes_left):
    auc = roc_auc_score(trait, goes_left)
    return max(auc, 1 - auc)


def scaff_gain(goes_left, y, attributes, theta):
    """SCAFF of a split, less that of not splitting."""
    traits = [values == value for values in attributes for value in np.unique(values)]
    auc_s = max((sharpness(trait, goes_left) for trait in traits if not trait.all()), default=0.5)
    return (1 - theta) * (sharpness(y, goes_left) - 0.5) - theta * (auc_s - 0.5)


def best_scaff_gain(codes, y, attributes, theta, min_leaf):
    best = 0.0
    for values in codes if len(np.unique(y)) == 2 else ():
        for cut in np.unique(values[values != MISSING]):
            for goes_left in {
                side.tobytes(): side for side in (values <= cut, (values <= cut) | (values == MISSING))
            }.values():
                if min(goes_left.sum(), (~goes_left).sum()) >= min_leaf:
                    best = max(best, scaff_gain(goes_left, y, attributes, theta))
    return best


def walsh_averages(values):
    return np.sort([(a + b) / 2 for a, b in combinations_with_replacement(values, 2)])
