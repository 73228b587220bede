"""One set of predictions that was made anywhere, and all that can be measured on it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forseti_dist.data.groups import undefined_rates
from forseti_dist.data.table import Bytes, Column, Floats
from forseti_dist.errors import InputError
from forseti_dist.metrics.bootstrap import intervals
from forseti_dist.metrics.definitions import CONSISTENCY, FLOOR_PREFIX, metric_names
from forseti_dist.metrics.floors import dealt_sums
from forseti_dist.metrics.groups import rates_by_group
from forseti_dist.metrics.measure import Audience, midranks
from forseti_dist.threads import cores

MOST_DRAWS = 100_000
_STANDARD_ERRORS = 3  # of a blind score's AUC


@dataclass(frozen=True)
class Predictions:
    label: Bytes
    sensitive: Sequence[Column]
    score: Floats
    threshold: float
    features: Sequence[Column] = ()

    @cached_property
    def _audience(self) -> Audience:
        return Audience(self.label, self.sensitive)

    @cached_property
    def _accepted(self) -> NDArray[np.bool_]:
        return self.score >= self.threshold

    @cached_property
    def _ranks(self) -> Floats:
        return midranks(self.score)

    def cautions(self, auc: float) -> Iterator[str]:
        """What makes a figure undefined or misleading."""
        if (accepted := self._accepted.mean()) in (0, 1):
            who = "every" if accepted else "no"
            yield f"{who} row gets the favourable decision, which scores as perfectly fair. Check the threshold."
        yield from undefined_rates(self.sensitive, self.label)
        rows, positives = len(self.label), np.count_nonzero(self.label)
        if auc < 0.5 and 0.5 - auc > _STANDARD_ERRORS * math.sqrt((rows + 1) / (12 * positives * (rows - positives))):
            yield (
                f"the predictions run against the favourable label (AUC {auc:.2f}). Check `positive`, "
                "and whether a lower score is the favourable one."
            )

    def metrics(self, noise_floors: bool) -> dict[str, float]:
        metric_names(column.name for column in self.sensitive)
        audience, values = self._audience, np.array([self._accepted, self._ranks])
        sums = audience.sums_by_cell(values)
        if noise_floors:
            sums = np.hstack([sums, dealt_sums(audience.cell_rows, values)])
        found = {name: float(each[0]) for name, each in audience.metrics([audience.tally_of(sums)]).items()}
        if self.features:
            from forseti_dist.metrics.consistency import blind_consistency, consistency

            found[CONSISTENCY] = float(consistency(self.features, self._accepted[None], threads=cores())[0])
            if noise_floors:
                found[FLOOR_PREFIX + CONSISTENCY] = float(
                    blind_consistency(np.array(found["positive_rate"]), len(self.label))
                )
        return found

    def metrics_table(self, draws: int) -> pd.DataFrame:
        """Each metric with its bootstrap interval and noise floor."""
        found = self.metrics(noise_floors=True)
        ends = intervals(self._audience, self._accepted, self._ranks, found, draws) if _checked(draws) else {}
        rows = [
            (name, value, *ends.get(name, (np.nan, np.nan)), found.get(FLOOR_PREFIX + name, np.nan))
            for name, value in found.items()
            if not name.startswith(FLOOR_PREFIX)
        ]
        return pd.DataFrame(rows, columns=["metric", "value", "low", "high", "floor"])

    def groups_table(self, draws: int) -> pd.DataFrame:
        audience = self._audience
        counts = np.bincount(2 * audience.cell + self._accepted, minlength=4 * len(audience.levels))
        names = np.array([list(group.values()) for group in audience.group_names()], object)
        return rates_by_group(counts.reshape(1, -1, 4), audience.attributes, names, _checked(draws))


def _checked(draws: int) -> int:
    if not isinstance(draws, int | np.integer) or not (draws == 0 or 20 <= draws <= MOST_DRAWS):
        raise InputError(f"draws should be 0, or a whole number from 20 to {MOST_DRAWS:,}, not {draws!r}")
    return draws
