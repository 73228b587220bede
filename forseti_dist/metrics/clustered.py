"""Gaps without noise for rows that are noisier than their number says: those with weights, or that come in units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Bytes, Floats, Integers
from forseti_dist.metrics import gaps
from forseti_dist.metrics.counts import PRECISION
from forseti_dist.metrics.effective import divisor, effective_size
from forseti_dist.metrics.losses import BINS, row_losses
from forseti_dist.metrics.measure import Grouping

_ROUNDING = 1e-9


class _Clusters(NamedTuple):
    """A cluster is one unit's rows in one group, and in one layer, such as a bin of probability."""

    of_row: Integers | None  # None where each row is one
    unit: Integers | None
    cell: Integers  # its layer and its group
    shape: tuple[int, int]  # layers, groups

    @classmethod
    def of(cls, unit: Integers | None, group: Integers, layer: Integers | None = None) -> "_Clusters":
        shape = 1 if layer is None else BINS, int(group.max()) + 1
        cell, cells = group if layer is None else layer * shape[1] + group, shape[0] * shape[1]
        if unit is None:
            return cls(None, None, cell, shape)
        pairs, pair = np.unique(unit * cells + cell, return_inverse=True)
        return cls(pair, pairs // cells, pairs % cells, shape)

    def by_cell(self, values: Floats) -> Floats:
        return np.bincount(self.cell, values, self.shape[0] * self.shape[1])


class _Estimate(NamedTuple):
    """Each cell's mean, with cluster-robust variances (Liang and Zeger 1986)."""

    clusters: _Clusters
    mean: Floats
    variance: Floats
    units: Floats  # their effective number
    error: Floats  # each cluster's part in its cell's

    def gap(self, weights: Floats) -> tuple[Floats, Floats]:
        (_, unit, cell, (layers, groups)), covariance = self.clusters, np.zeros(1)
        if unit is not None:
            weighted, layer, units = weights.ravel()[cell] * self.error, cell // groups, int(unit[-1]) + 1
            by_unit = np.bincount(layer * units + unit, weighted, layers * units).reshape(layers, -1)
            alone = np.square(weighted).sum() if layers == 1 else np.bincount(layer, weighted**2, layers)
            covariance = np.square(by_unit).sum(axis=1) - alone
        return gaps.over_pairs(self.mean, self.variance, weights, covariance)


class ClusteredGaps:
    """A unit is, for example, a row with its copies, or one person's visits."""

    def __init__(
        self, label: Bytes, group: Integers, grouping: Grouping, unit: Integers | None, weight: Floats | None = None
    ) -> None:
        self._label, self._is_weighted = label, weight is not None
        self._weight = np.ones(len(label)) if weight is None else weight
        self._unit = unit = None if unit is None else np.unique(unit, return_inverse=True)[1]
        self._views = []
        for position, (attribute, names) in enumerate(gaps.views(grouping.attributes), -1):
            level = group if attribute is None else grouping.levels[group, position]
            self._views.append((attribute, names, level, _Clusters.of(unit, level)))

    def of(self, accepted: NDArray, ranks: Floats, probability: Floats | None = None) -> dict[str, Floats]:
        label, weight, found = self._label, self._weight, {}
        # Each rate's values, and the weights of the rows that it counts.
        series = {
            "positive_rate": (accepted, weight),
            "tpr": (accepted, weight * (label == 1)),
            "fpr": (accepted, weight * (label == 0)),
            PRECISION: (label, weight * accepted),
            "rank": (ranks / weight.sum(), weight),
        }
        if probability is not None:
            error, log_loss, band = row_losses(label, probability)
            series |= {"brier": (error**2, weight), "log_loss": (log_loss, weight), "ece": (error, weight)}
            _, mean, variance, units, _ = self._estimate(_Clusters.of(self._unit, 0 * band, band), error, weight)
            rows = np.bincount(band, weight, BINS) * (units[:, 0] > 1)
            found[gaps.SQUARED_MISCALIBRATION] = gaps.miscalibration(mean[:, 0], variance[:, 0], rows)
        for attribute, names, level, clusters in self._views:
            figures, sizes = [], None
            for name in filter(series.__contains__, names):
                among = _Clusters.of(self._unit, level, band) if name == "ece" else clusters
                estimate = self._estimate(among, *series[name])
                sizes = estimate.units if sizes is None else sizes
                weights = gaps.weights_of(sizes if name == PRECISION else estimate.units) * (estimate.units > 1)
                square, mean = estimate.gap(weights)
                square = gaps.over_bins(square, weights) if name == "ece" else square[0]
                figures.append((square, mean[0], *gaps.shape(estimate.units[0], weights[0])))
            found |= gaps.named(attribute, names, *np.transpose(figures))
        return found

    def _estimate(self, clusters: _Clusters, values: NDArray, weight: Floats) -> _Estimate:
        totals, rows, cell = values * weight, weight, clusters.cell
        if clusters.of_row is not None:
            totals, rows = (np.bincount(clusters.of_row, each) for each in (totals, rows))
        size, squares = (divisor(clusters.by_cell(each)) for each in (rows, rows**2))
        mean, units = clusters.by_cell(totals) / size, size**2 / squares
        # Residuals are too small, since they are taken from the rows' own mean.
        correction = units / np.where(units > 1, units - 1, 1)
        if self._is_weighted:  # the more so, the more of that mean a heavy row is
            units = effective_size(size, squares)
            left = 1 - 2 * clusters.by_cell(rows * rows * rows) / (size * squares) + squares / size**2
            correction = 1 / np.where(left > _ROUNDING, left, 1)
        error = (totals - rows * mean[cell]) * (np.sqrt(correction) / size)[cell]
        by_cell = (each.reshape(clusters.shape) for each in (mean, clusters.by_cell(error**2), units))
        return _Estimate(clusters, next(by_cell), next(by_cell), next(by_cell), error)
