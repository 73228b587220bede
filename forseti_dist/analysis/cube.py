"""One dataset's results as arrays by arm and repetition, which know the design that they came from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from forseti_dist.analysis import paired
from forseti_dist.blueprint import ArmRecord, DatasetRecord
from forseti_dist.data.table import Floats
from forseti_dist.metrics.definitions import SIZES, TIMINGS
from forseti_dist.metrics.tally import rate

_CHANCE_ALPHA = 0.001  # strict, since a coin that passes would look the fairest
_NEARLY_NEVER = 0.05  # of how often the labels give their rarer answer


class Cube:
    def __init__(
        self, dataset: DatasetRecord, arms: list[ArmRecord], results: pd.DataFrame, rows: Sequence[int]
    ) -> None:
        self.dataset, self.arms, self._results = dataset, arms, results
        self.labels = [arm.label for arm in arms]
        self.metrics = [
            *dataset.metrics,
            *(name for name in TIMINGS if name in results and name not in dataset.metrics),
        ]
        self.design = paired.Design(dataset.design, dataset.test_share)
        names = results[["model", "setting", "repetition"]].iloc[rows]
        known = pd.MultiIndex.from_tuples([(arm.model, arm.setting) for arm in arms])
        position, self.repetitions = pd.factorize(names["repetition"], sort=True)
        # Each result's row, or -1.
        self.rows = np.full((len(arms), len(self.repetitions)), -1)
        self.rows[known.get_indexer(pd.MultiIndex.from_frame(names[["model", "setting"]])), position] = rows

    def values(self, column: str) -> Floats:
        """[arm, repetition], NaN where undefined or missing."""
        if column not in self._results or self.rows.size == 0:
            return np.full(self.rows.shape, np.nan)
        return np.where(self.rows >= 0, self._results[column].to_numpy(float)[self.rows], np.nan)

    def means(self, column: str) -> Floats:
        return self.mean_of(self.values(column))

    def mean_of(self, values: Floats) -> Floats:
        """Over the last axis. A fixed test set counts as it is, without its resamples."""
        values = values[..., :1] if self.dataset.design == "fixed" else values
        return rate(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))

    def names(self) -> pd.DataFrame:
        return pd.DataFrame(
            [(self.dataset.name, arm.model, arm.setting) for arm in self.arms], columns=["dataset", "model", "setting"]
        )

    @cached_property
    def blindness(self) -> list[str]:
        """For each arm `constant`, `chance` or nothing, as far as the results can tell."""
        rows, positives = map(self.means, SIZES)
        rarer = np.minimum(positive_rate := self.values("positive_rate"), 1 - positive_rate)
        labels_rarer = np.nan_to_num(np.minimum(positives, rows - positives) / rows, nan=0.2)
        is_constant = (
            self.mean_of(np.where(np.isnan(rarer), np.nan, rarer <= _NEARLY_NEVER * labels_rarer[:, None])) > 0.5
        )
        is_chance = self._chance_p_values(rows, positives) > _CHANCE_ALPHA
        return np.select([is_constant, is_chance], ["constant", "chance"], "").tolist()

    def _chance_p_values(self, rows: Floats, positives: Floats) -> Floats:
        """That balanced accuracy is one half. Test sets' sizes give its spread, so one repetition is enough."""
        values = self.values("balanced_accuracy")
        if np.isnan(rows).all():
            return np.array([self.design.t_test(each - 0.5, "greater").p_value for each in values])
        share = np.clip(self.means("positive_rate"), 1 / rows, 1 - 1 / rows)
        variance = share * (1 - share) * (1 / positives + 1 / (rows - positives)) / 4
        factor = self.design.variance_factor(np.maximum((~np.isnan(values)).sum(axis=1), 1))
        return stats.norm.sf((self.mean_of(values) - 0.5) / np.sqrt(variance * np.minimum(factor, 1)))
