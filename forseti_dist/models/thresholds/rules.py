"""How a row's score from the base becomes its decision, and its new score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.odds import sigmoid
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats, Integers
from forseti_dist.models.learner import BELOW_HALF
from forseti_dist.models.thresholds.sample import log_odds

Draw = Callable[[Integers], Floats]  # the lottery's numbers for some of the rows


class Cut(NamedTuple):
    """A row is accepted from a threshold on. If there are several, its lot chooses one."""

    thresholds: tuple[float, ...]  # falling
    shares: tuple[float, ...]

    @property
    def mean(self) -> float:
        return sum(threshold * share for threshold, share in zip(*self, strict=True))


UNMOVED = Cut((THRESHOLD,), (1.0,))


def apply_cuts(cuts: Sequence[Cut], group: Integers, score: Floats, draw: Draw) -> Floats:
    """The score, stretched on either side of the group's threshold so that this lands on one half."""
    highest, lowest, mean = np.array([(cut.thresholds[0], cut.thresholds[-1], cut.mean) for cut in cuts]).T
    accepted, mean = score >= highest.take(group), mean.take(group).clip(0, 1)
    if len(unsure := np.flatnonzero(~accepted & (score >= lowest.take(group)))):
        steps = np.zeros((len(cuts), 2, max(len(cut.shares) for cut in cuts)))
        for own, cut in zip(steps, cuts, strict=True):
            own[:, : len(cut.shares)] = cut
        thresholds, shares = steps[group[unsure]].transpose(1, 0, 2)
        accepted[unsure] = draw(unsure) < (shares * (score[unsure, None] >= thresholds)).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _decided(np.where(score < mean, score / mean / 2, 0.5 + (score - mean) / (1 - mean) / 2), accepted)


@dataclass(frozen=True)
class CellValues:
    """Accepts a row if that is worth more than nothing, over the groups and labels that it may have."""

    values: Floats  # [group, label]
    line: Floats  # calibrates the base
    width: float  # within this of nothing, the chance of acceptance rises evenly
    level_up: bool

    def apply(self, membership: NDArray, score: Floats, draw: Draw) -> Floats:
        """`membership` is [row, group, label]: the chance of the group, were that the label."""
        chance = sigmoid(self.line[0] + self.line[1] * log_odds(score))
        if_no, if_yes = (np.einsum("rg,g->r", membership[:, :, label], self.values[:, label]) for label in (0, 1))
        worth = if_no + chance * (if_yes - if_no)
        accepted = worth > 0
        if len(unsure := np.flatnonzero(np.abs(worth) < self.width)):
            accepted[unsure] = draw(unsure) < 0.5 + worth[unsure] / self.width / 2
        if self.level_up:
            accepted |= score >= THRESHOLD
        return _decided(0.5 + worth / (1 + np.abs(worth)) / 2, accepted)


def _decided(score: Floats, accepted: NDArray[np.bool_]) -> Floats:
    return np.where(accepted, np.fmax(score, THRESHOLD), np.fmin(score, BELOW_HALF))
