"""One dataset's results as arrays by arm and repetition, which know the design that they came from."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis import paired
from forseti_dist.analysis.ranks import normal_tail
from forseti_dist.analysis.rounding import at_common_precision
from forseti_dist.data.frames import factorize
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.manifest import ArmRecord, DatasetRecord, Manifest
from forseti_dist.metrics.catalogue import Catalogue, catalogue_for
from forseti_dist.metrics.counts import GroupCounts, mean_of_defined, variance_of_defined
from forseti_dist.metrics.definitions import (
    FILE_PREFIX,
    PERFORMANCE,
    REFIT_PREFIX,
    SIZES,
    SLOPES,
    TIMINGS,
    WEIGHTED_SIZES,
)

_CHANCE_ALPHA = 0.001  # strict, since a coin that passes would look the fairest
_NEARLY_NEVER = 0.05  # of how often the labels give their rarer answer


class ResultsArray:
    def __init__(
        self, dataset: DatasetRecord, arms: list[ArmRecord], results: pd.DataFrame, places: _Places, rows: Integers
    ) -> None:
        self.dataset, self.arms, self._results = dataset, arms, results
        self.labels = [arm.label for arm in arms]
        timings = catalogue_for(()).among(name for name in TIMINGS if name in results)
        self.metrics = Catalogue(dataset.catalogue | timings)
        self.design = paired.Design(dataset.design, dataset.test_share)
        position, self.repetitions = pd.factorize(places.repetition[rows], sort=True)
        # Each result's row, or -1.
        self.rows = np.full((len(arms), len(self.repetitions)), -1)
        self.rows[places.arm[rows], position] = rows
        self._missing = np.nonzero(self.rows < 0)
        is_fixed = dataset.design == "fixed"
        self.has_refits = is_fixed and self.has(REFIT_PREFIX + "accuracy")
        # Our own trials of 0.2.0, whose spread leaves out the luck of the training rows.
        self.lacks_refits = is_fixed and bool(dataset.keys) and not self.has_refits
        self.is_weighted = self.has(WEIGHTED_SIZES[0])

    def has(self, column: str) -> bool:
        return column in self._results and not np.isnan(self.column(column)[self.rows[self.rows >= 0]]).all()

    def column(self, name: str) -> Floats:
        """Of all datasets' results."""
        return self._results[name].to_numpy(float) if name in self._results else np.full(len(self._results), np.nan)

    def values(self, column: str) -> Floats:
        """[arm, repetition], NaN where undefined or missing."""
        values = self.column(column).take(self.rows)
        values[self._missing] = np.nan
        return values if self.dataset.keys else at_common_precision(values)

    def samples(self, column: str) -> Floats:
        """The values as the design's tests take them: for a fixed test file the mean over fits, and then the refits."""
        if not (self.has_refits and REFIT_PREFIX + column in self._results):
            return self.values(column)
        refits = self.values(REFIT_PREFIX + column)
        refits[:, 0] = mean_of_defined(self.values(FILE_PREFIX + column))
        return refits

    def means(self, column: str) -> Floats:
        return self.design.centre(self.samples(column)) if column in self._results else np.full(len(self.arms), np.nan)

    def design_for(self, metric: str, first: int, second: int) -> paired.Design:
        """Splits keep a table's share of favourable labels, so their spread never shows the luck in that share.

        It matters where two models' figures hang on it in different ways, as a lenient and a strict one's accuracy do.
        """
        moves = self.moves_with_share(metric, [first, second])
        return self.design._replace(unseen_variance=float(np.nan_to_num(np.diff(moves)[0] ** 2)))

    @cached_property
    def favourable_share(self) -> tuple[Floats, Floats]:
        """By arm: the labels', and the standard error of it that repetitions do not show."""
        rows, positives = self._by_label[2:]
        share = positives / rows
        error = np.sqrt(share * (1 - share) * self.design.test_share / rows) * (self.dataset.design == "resplits")
        if not self.is_weighted:
            return share, error
        weighted = self.means(WEIGHTED_SIZES[0])
        return weighted, error * weighted * (1 - weighted) / (share * (1 - share))  # the same luck in the odds

    def moves_with_share(self, metric: str, arms: list[int] | slice = slice(None)) -> Floats:
        """How far that one standard error moves each arm's metric."""
        if self.dataset.design != "resplits" or metric not in PERFORMANCE:
            return np.zeros(len(self.arms))[arms]
        true_negative, balanced, rows, _, share, error = (
            each[arms] for each in (*self._by_label, *self.favourable_share)
        )
        if metric in SLOPES:
            return self.means(SLOPES[metric])[arms] * error
        true_positive = 2 * balanced - true_negative
        shares = share + np.array([[-0.5], [0.5]]) * error
        counts = [
            (1 - shares) * true_negative,
            (1 - shares) * (1 - true_negative),
            shares * (1 - true_positive),
            shares * true_positive,
        ]
        found = PERFORMANCE[metric].of(
            GroupCounts.of_counts(np.stack(counts, axis=-1)[..., None, :] * rows[:, None, None])
        )
        return found[1] - found[0]

    @cached_property
    def _by_label(self) -> list[Floats]:
        return [self.means(name) for name in ("specificity", "balanced_accuracy", *SIZES)]

    def names(self, arms: Integers | list[int] | slice = slice(None)) -> dict[str, np.ndarray]:
        """The columns that start each table, for these positions."""
        names = np.array([(self.dataset.name, arm.model, arm.setting) for arm in self.arms], object)
        return dict(zip(("dataset", "model", "setting"), names.reshape(-1, 3)[arms].T, strict=True))

    @cached_property
    def settings_by_model(self) -> list[Integers]:
        """Positions among the arms."""
        positions = defaultdict(list)
        for index, arm in enumerate(self.arms):
            positions[arm.model].append(index)
        return [np.array(each) for each in positions.values()]

    @cached_property
    def triviality(self) -> list[str]:
        """For each arm `constant`, `chance` or nothing, as far as the results can tell."""
        if not self.dataset.has_rows or not ("positive_rate" in self._results or "balanced_accuracy" in self._results):
            return [""] * len(self.arms)
        rows, positives = map(self.means, SIZES)
        labels_rarer = np.nan_to_num(np.minimum(positives, rows - positives) / rows, nan=0.2)
        if self.is_weighted:
            share, negatives, positives = map(self.means, WEIGHTED_SIZES)
            rows, labels_rarer = negatives + positives, np.minimum(share, 1 - share)
        rarer = np.minimum(positive_rate := self.samples("positive_rate"), 1 - positive_rate)
        is_nearly_never = np.where(np.isnan(rarer), np.nan, rarer <= _NEARLY_NEVER * labels_rarer[:, None])
        is_constant = self.design.centre(is_nearly_never) > 0.5
        is_chance = self._chance_p_values(rows, positives) > _CHANCE_ALPHA
        return np.select([is_constant, is_chance], ["constant", "chance"], "").tolist()

    @property
    def is_trivial_or_dummy(self) -> np.ndarray:
        return np.array([arm.is_dummy or bool(found) for arm, found in zip(self.arms, self.triviality, strict=True)])

    def _chance_p_values(self, rows: Floats, positives: Floats) -> Floats:
        """That balanced accuracy is one half. Test sets' sizes give its spread, so one repetition is enough."""
        values = self.samples("balanced_accuracy")
        if np.isnan(rows).all():
            return np.array([self.design.t_test(each - 0.5, "greater").p_value for each in values])
        share = np.clip(self.means("positive_rate"), 1 / rows, 1 - 1 / rows)
        variance = share * (1 - share) * (1 / positives + 1 / (rows - positives)) / 4
        if self.dataset.has_units:  # their rows are worth less than their number
            variance = np.fmax(variance, variance_of_defined(values))
        factor = self.design.variance_factor(np.maximum((~np.isnan(values)).sum(axis=1), 1))
        return np.array(
            [normal_tail(z) for z in (self.design.centre(values) - 0.5) / np.sqrt(variance * np.minimum(factor, 1))]
        )


class _Places(NamedTuple):
    """Of each result."""

    arm: Integers
    repetition: np.ndarray


def arrays_of(manifest: Manifest, results: pd.DataFrame) -> list[ResultsArray]:
    arms = manifest.arms
    (dataset, datasets), (model, models), (setting, settings) = (
        factorize(results[name]) for name in ("dataset", "model", "setting")
    )
    pair, pairs = pd.factorize(model * len(settings) + setting)
    position = {(arm.model, arm.setting): index for index, arm in enumerate(arms)}
    arm = np.array([position[models[each // len(settings)], settings[each % len(settings)]] for each in pairs], int)
    places = _Places(arm[pair], results["repetition"].to_numpy())
    rows = dict(zip(datasets, np.split(dataset.argsort(kind="stable"), np.bincount(dataset).cumsum()), strict=False))
    return [
        ResultsArray(each, arms, results, places, rows.get(each.name, np.empty(0, int))) for each in manifest.datasets
    ]
