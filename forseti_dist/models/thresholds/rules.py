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
    turn: float = 0.0  # added to the lots

    @property
    def mean(self) -> float:
        return sum(threshold * share for threshold, share in zip(self.thresholds, self.shares, strict=True))


UNMOVED = Cut((THRESHOLD,), (1.0,))


def apply_cuts(cuts: Sequence[Cut], group: Integers, score: Floats, draw: Draw) -> Floats:
    """The score, stretched on either side of the group's threshold so that this lands on one half."""
    highest, lowest, mean, turn = np.array([(c.thresholds[0], c.thresholds[-1], c.mean, c.turn) for c in cuts]).T
    accepted, mean = score >= highest.take(group), mean.take(group).clip(0, 1)
    if len(unsure := np.flatnonzero(~accepted & (score >= lowest.take(group)))):
        steps = np.zeros((len(cuts), 2, max(len(cut.shares) for cut in cuts)))
        for own, cut in zip(steps, cuts, strict=True):
            own[:, : len(cut.shares)] = cut.thresholds, cut.shares
        thresholds, shares = steps[group[unsure]].transpose(1, 0, 2)
        lots = (draw(unsure) + turn[group[unsure]]) % 1
        accepted[unsure] = lots < (shares * (score[unsure, None] >= thresholds)).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _decided(np.where(score < mean, score / mean / 2, 0.5 + (score - mean) / (1 - mean) / 2), accepted)


@dataclass(frozen=True)
class CellValues:
    """Accepts a row if that is worth more than nothing, over the groups and labels that it may have."""

    values: Floats  # [group, label]
    line: Floats  # calibrates the base
    width: float  # within this of nothing, the chance of acceptance rises evenly
    level_up: bool
    guessed: float = 0.0  # the share of rows that are decided by lot alone
    guess: float = 0.0  # their chance
    turn: float = 0.0  # added to the lots

    def apply(self, membership: NDArray, score: Floats, draw: Draw) -> Floats:
        """`membership` is [row, group, label]: the chance of the group, were that the label."""
        chance = sigmoid(self.line[0] + self.line[1] * log_odds(score))
        if_no, if_yes = (np.einsum("rg,g->r", membership[:, :, label], self.values[:, label]) for label in (0, 1))
        worth = if_no + chance * (if_yes - if_no)
        share = (1 - self.guessed) * (0.5 + worth / self.width / 2).clip(0, 1) + self.guessed * self.guess
        accepted = share >= 1
        if len(unsure := np.flatnonzero(~accepted & (share > 0))):
            accepted[unsure] = (draw(unsure) + self.turn) % 1 < share[unsure]
        if self.level_up:
            accepted |= score >= THRESHOLD
        return _decided(0.5 + worth / (1 + np.abs(worth)) / 2, accepted)


def _decided(score: Floats, accepted: NDArray[np.bool_]) -> Floats:
    return np.where(accepted, np.fmax(score, THRESHOLD), np.fmin(score, BELOW_HALF))
