"""Probabilities against outcomes: the sums behind the Brier score, log loss and calibration error."""

from typing import NamedTuple

import numpy as np

from forseti_dist.data.table import Bytes, Floats, Integers

BINS = 10
LOSSES = ("brier", "log_loss", "ece")
SERIES = 2 + BINS  # the two losses, and then the errors in each bin of probability
_LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn
_EDGES = np.linspace(0, 1, BINS + 1)[1:-1]
MOST_ROWS_AT_ONCE = 2**14
# [field of `Losses`, (Brier score, log loss, error)]: positions among the terms that `loss_sums` adds up.
_PLAIN = np.array([[0, 0, 0], [2, 4, 1], [3, 5, 2]])
_WEIGHTED = np.array([[0, 0, 0], [2, 3, 4], [5, 6, 7], [8, 9, 10], [1, 1, 1]])


class Losses(NamedTuple):
    """Sums over rows with weights w and values x, each as [series, ..., group]."""

    rows: Floats  # w
    total: Floats  # w x
    squares: Floats  # w² x²
    crossed: Floats  # w² x
    squared_weights: Floats  # w²

    @classmethod
    def of(cls, sums: Floats) -> "Losses":
        """Without weights the last two are left out, being the same as others."""
        return cls(*sums) if len(sums) == len(cls._fields) else cls(sums[0], sums[1], sums[2], sums[1], sums[0])


def are_probabilities(score: Floats) -> bool:
    return bool(score.min() >= 0 and score.max() <= 1)


def row_losses(label: Bytes, probability: Floats) -> tuple[Floats, Floats, Integers]:
    """Each row's error, log loss and bin. A bin holds its upper edge, as in scikit-learn's calibration curve."""
    error = label - probability
    of_label = np.maximum(np.abs(probability - (label == 0)), _LEAST_PROBABILITY)
    return error, -np.log(of_label), _EDGES.searchsorted(probability)


def loss_sums(group: Integers, groups: int, label: Bytes, probability: Floats, weight: Floats | None) -> Floats:
    """[field of `Losses`, series, group]."""
    layout, fields = (_PLAIN, 6) if weight is None else (_WEIGHTED, 11)
    sums = np.zeros((fields, BINS * groups))
    for start in range(0, len(label), step := max(MOST_ROWS_AT_ONCE, BINS * groups)):
        rows = slice(start, start + step)
        error, log_loss, band = row_losses(label[rows], probability[rows])
        place, square = band * groups + group[rows], error * error
        if weight is None:
            terms: list[Floats | None] = [None, error, square, square * square, log_loss, log_loss * log_loss]
        else:
            weighted = (w := weight[rows]) * np.array([square, log_loss, error])
            terms = [w, w * w, *weighted, *(weighted * weighted), *(w * weighted)]
        sums += [np.bincount(place, values, BINS * groups) for values in terms]
    by_bin = sums.reshape(-1, BINS, groups)
    return np.concatenate([by_bin.sum(axis=1)[layout[:, :2]], by_bin[layout[:, 2]]], axis=1)


def in_order(values: Floats) -> Floats:
    """The sum over the first axis. With `sum`, the last digit would hang on how many models are measured together."""
    return values.cumsum(axis=0)[-1]


def from_means(means: Floats) -> Floats:
    """[each of `LOSSES`, ...], from each series' total over all of a group's rows."""
    return np.concatenate([means[:2], in_order(np.abs(means[2:]))[None]])


def slopes(by_label: Floats) -> Floats:
    """How fast each of `LOSSES` grows with the share of favourable labels, from `loss_sums` with labels as groups."""
    rows, total = by_label[0, 0], by_label[1]
    means = total / np.where(rows > 0, rows, np.nan)
    rise = means[..., 1] - means[..., 0]
    return np.concatenate([rise[:2], in_order(np.sign(total[2:].sum(axis=-1)) * rise[2:])[None]])
