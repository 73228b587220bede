"""The design's paired t-test, carried through a curve by draws (after Krinsky and Robb 1986).

A curve has corners, so the delta method would take the slope of whichever side luck has put it on. For two equal models
whose gaps lie near a bound, that gave 15% false wins.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from forseti_dist.analysis.paired import Design
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.table import Floats
from forseti_dist.metrics.proportions import TAIL

DRAWS, _FEWEST_IN_A_TAIL, _MOST_BLOCKS = 2000, 10, 200
_ROUNDING = 1e-12


class Reading(NamedTuple):
    """A figure of one curve, or the difference of two."""

    value: float
    draws: Floats
    series: Floats  # by repetition, on its own test rows

    def less(self, other: Reading) -> Reading:
        return Reading(self.value - other.value, self.draws - other.draws, self.series - other.series)

    @property
    def repetitions(self) -> int:
        return int((~np.isnan(self.series)).sum())

    @property
    def low(self) -> float:
        """Of its 95% interval."""
        return float(np.minimum(np.quantile(self.draws, TAIL), self.value))

    @property
    def high(self) -> float:
        return float(np.maximum(np.quantile(self.draws, 1 - TAIL), self.value))

    def p_above(self, limit: float = 0) -> float:
        """Where draws are too few, the t-distribution continues their tail."""
        if self.repetitions < 2 or np.isnan(self.value):
            return np.nan
        lead, draws, share = self.value - limit, self.draws - limit, _FEWEST_IN_A_TAIL / len(self.draws)
        noise = _ROUNDING * max(abs(self.value), abs(limit), 1e-3)
        if (found := float((draws <= noise).mean())) >= share or lead <= noise:
            return max(found, 0.5 * (lead <= noise))
        from scipy import special

        freedom, reach = min(self.repetitions, _MOST_BLOCKS) - 1, lead - np.quantile(draws, share)
        return float(special.stdtr(freedom, special.stdtrit(freedom, share) * lead / reach)) if reach > noise else 0.0


def errors_of(deviations: Floats, unseen: Floats, design: Design, repetitions: int) -> Floats:
    """From deviations by repetition to draws of their mean's error, with one more source that no repetition shows.

    All series get the same draws, which pairs them.
    """
    blocks = min(deviations.shape[-1], _MOST_BLOCKS)
    padded = np.pad(np.nan_to_num(deviations), [(0, 0)] * (deviations.ndim - 1) + [(0, -deviations.shape[-1] % blocks)])
    sums = padded.reshape(*padded.shape[:-1], -1, blocks).sum(axis=-2)
    scale = np.sqrt(design.variance_factor(repetitions) / max(repetitions - 1, 1))
    sources = np.concatenate([scale * sums, unseen[..., None]], axis=-1)
    return sources @ _multipliers(blocks + 1, max(min(repetitions, blocks) - 1, 1), DRAWS)


@lru_cache(8)
def _multipliers(blocks: int, freedom: int, draws: int) -> Floats:
    """[block, draw], from a multivariate t-distribution, in opposite pairs and with an exact covariance."""
    from scipy import special

    pairs = draws // 2
    normal = np.linalg.qr(random_stream(0).standard_normal((pairs, blocks)))[0].T * np.sqrt(pairs)
    spread = np.sqrt(freedom / special.chdtri(freedom, (np.arange(pairs) + 0.5) / pairs))
    return np.hstack([normal * spread, -normal * spread])
