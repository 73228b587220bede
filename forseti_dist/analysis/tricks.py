"""The gaps that two cheap tricks give a reference: guessing, and moving its one threshold.

Guessing is the baseline of Hort, Zhang, Sarro and Harman (2021). Keeping a share of the decisions and drawing the rest
keeps that share of the skill and of every difference between groups, so it needs no simulation. A precision is no such
difference, and `PrecisionTricks` works its gap out from the counts.
"""

from typing import NamedTuple

import numpy as np

from forseti_dist.analysis.counts import Counts, Repetition
from forseti_dist.analysis.gaps import Gaps
from forseti_dist.analysis.paired import linearised
from forseti_dist.data.table import Floats, Integers
from forseti_dist.metrics.bands import at_positive_rates
from forseti_dist.metrics.counts import PRECISION, GroupCounts, rate
from forseti_dist.metrics.definitions import PERFORMANCE
from forseti_dist.metrics.effective import effective_size
from forseti_dist.metrics.gaps import (
    counted_gaps,
    mean_rate_column,
    precision_gap,
    root,
    squared_gap,
    squared_gap_column,
)

_BISECTIONS = 20
_OTHER_RATES = np.sin(np.linspace(0, np.pi / 2, 41)[1:-1]) ** 2


class Decisions(NamedTuple):
    """What the tricks go by, each as [..., repetition]."""

    square: Floats  # of the gap, in points
    mean_rate: Floats
    skill: Floats  # balanced accuracy less one half
    positive_rate: Floats


class Trick(NamedTuple):
    """As [arm, repetition]. A model beats it with a smaller gap, or with skill to spare."""

    squares: Floats
    surplus: Floats  # above 0 where guesses cannot reach the model's positive rate and keep its skill


def most_kept(positive_rate: Floats, of_reference: Floats) -> Floats:
    """The largest share of a reference's decisions that can stay, if guesses are to bring it to this positive rate."""
    return np.fmin(np.fmin(rate(positive_rate, of_reference), rate(1 - positive_rate, 1 - of_reference)), 1)


def share_kept(skill: Floats, positive_rate: Floats, reference_skill: Floats, reference_rate: Floats) -> Floats:
    """The share that gives this skill, or less if the positive rate needs more guesses."""
    return np.clip(np.nan_to_num(rate(skill, reference_skill)), 0, most_kept(positive_rate, reference_rate))


class Tricks:
    """The reference, made as like each of the `arms` as a trick can, in the repetitions whose counts are read."""

    def __init__(self, gaps: Gaps, counts: Counts, bands: np.ndarray, reference: int, arms: Integers) -> None:
        array = gaps.array
        self._gaps, self._design, self._is_weighted = gaps, array.design, counts.is_weighted
        counted = slice(len(counts.repetitions))
        everyone = [
            each[:, counted]
            for each in (*gaps.terms, array.samples("balanced_accuracy") - 0.5, array.samples("positive_rate"))
        ]
        self._reference, self._models = (Decisions(*(each[at] for each in everyone)) for at in (reference, arms))
        self._squares, self._position = gaps.squares[arms, counted], reference
        self.knows_scores = any(each is not None for each in bands)
        others = np.outer(_OTHER_RATES if self.knows_scores and len(arms) else [], np.ones(counted.stop))
        rates = np.vstack([self._reference.positive_rate, self._models.positive_rate, others])
        moved = np.full((3, *rates.shape), np.nan)
        for repetition in counts.repetitions:
            at, stored = repetition.position, bands[repetition.position]
            if (stored or not self.knows_scores) and not np.isnan(rates[0, at]):
                known = ~np.isnan(rates[:, at])
                moved[:, known, at] = (
                    self._at_rates(repetition, stored, rates[known, at])
                    if stored
                    else self._at_best(repetition, reference, rates[known, at])
                )
        # The reference's own trials know what counts do not: rows that come in units, and the spread over fits.
        moved = moved[:, 1:] + (np.array(self._reference[:3]) - moved[:, 0])[:, None]
        everywhere = [*moved, rates[1:]]
        self._moved, self._elsewhere = (
            Decisions(*(each[at] for each in everywhere)) for at in (slice(len(arms)), slice(len(arms), None))
        )

    def guessing(self) -> Trick:
        return self._diluted(self._models, self._reference, 0)

    def guessing_curve(self, replaced: Floats) -> Floats:
        """The reference's gap, with these shares of its decisions replaced at its own positive rate."""
        array, gap, reference = self._gaps.array, self._gaps.definition, self._position
        square, mean_rate = (self._design.centre(each[reference]) for each in self._gaps.terms)
        mean_rates = mean_rate + replaced * (array.means("positive_rate")[reference] - mean_rate)
        return root(gap.scaled((1 - replaced) ** 2 * square, mean_rates))

    def moving(self) -> Floats:
        return linearised(self._gaps.definition.scaled, self._design, *self._moved[:2])

    def both(self) -> Trick:
        """Guessing from the threshold that is the hardest to beat, such as a strict one with a lottery for the rest."""
        # At the model's own rate, more skill alone makes no model fairer.
        found = self._diluted(self._models, self._moved, slice(1, 1 + len(self._squares)))._replace(
            surplus=np.zeros_like(self._squares)
        )
        for index, model in enumerate(zip(*self._models, strict=True)):
            others = self._diluted(Decisions(*model), self._elsewhere, slice(1 + len(self._squares), None))
            squares, surplus = (np.vstack([own[index], each]) for own, each in zip(found, others, strict=True))
            p_values = (self._design.p_above_zero(each) for each in (squares - self._squares[index], surplus))
            hardest = np.argmax(np.nan_to_num(np.minimum(*p_values)))
            found.squares[index], found.surplus[index] = squares[hardest], surplus[hardest]
        return found

    def _guessed(self, kept: Floats, positive_rate: Floats, before: Decisions, threshold: int | slice) -> Floats:
        """The square, with a share of the decisions kept."""
        mean_rate = positive_rate + kept * (before.mean_rate - before.positive_rate)
        return self._gaps.definition.scaled(kept**2 * before.square, mean_rate)

    def _diluted(self, models: Decisions, base: Decisions, threshold: int | slice) -> Trick:
        """`threshold` is the base's place among the reference's own, the models' and the others."""

        def square(skill: Floats, positive_rate: Floats, *of_base: Floats) -> Floats:
            before = Decisions(*of_base)
            kept = share_kept(skill, positive_rate, before.skill, before.positive_rate)
            return self._guessed(kept, positive_rate, before, threshold)

        def surplus(skill: Floats, positive_rate: Floats, base_skill: Floats, base_rate: Floats) -> Floats:
            return skill - base_skill * most_kept(positive_rate, base_rate)

        return Trick(
            linearised(square, self._design, *models[2:], *base),
            linearised(surplus, self._design, *models[2:], *base[2:]),
        )

    def _at_rates(self, repetition: Repetition, bands: bytes, positive_rates: Floats) -> list[Floats]:
        joint, squared = at_positive_rates(bands, len(repetition.groups), positive_rates, self._is_weighted)
        terms = self._gaps.definition.terms(counted_gaps(joint, repetition.grouping, squared))
        return [*terms, PERFORMANCE["balanced_accuracy"].of(joint)]

    def _at_best(self, repetition: Repetition, reference: int, positive_rates: Floats) -> list[Floats]:
        """Without the scores: as if the threshold turned just those decisions that bring the groups closest."""
        joint, columns = GroupCounts.of_counts(repetition.counts[reference]), {}
        turned = (positive_rates - positive_rates[0]) * joint.total.rows
        for attribute in self._gaps.between.attributes:
            for name in self._gaps.between.metric.rates:
                accepted, rows = repetition.grouping.view(joint, attribute).terms(name)
                found = squared_gap(_levelled(accepted, rows, turned[:, None]), rows)
                columns[squared_gap_column(name, attribute)], columns[mean_rate_column(attribute)] = found
        return [*self._gaps.definition.terms(columns), np.zeros(len(turned))]


class PrecisionTricks(Tricks):
    """Guesses bring a group's precision towards its base rate, the sooner the fewer it had accepted."""

    def __init__(self, gaps: Gaps, counts: Counts, bands: np.ndarray, reference: int, arms: Integers) -> None:
        super().__init__(gaps, counts, bands, reference, arms)
        rates = np.vstack([each.positive_rate for each in (self._reference, self._moved, self._elsewhere)])
        (attribute,) = gaps.between.attributes
        groups = len(set(counts.names[:, counts.attributes.index(str(attribute))]))
        # The sums of wd, w²d and w²d² for decisions d, and of w and w²: [sum, label, threshold, repetition, group].
        self._sums = np.zeros((5, 2, *rates.shape, groups))
        for repetition in counts.repetitions:
            at, squares = repetition.position, repetition.squares(reference)
            own = GroupCounts.of_counts(repetition.counts[[reference]], None if squares is None else squares[None])
            cases = [(slice(1), own, own if own.squares is None else GroupCounts(own.squares))]
            if bands[at] and len(rates) > 1:
                moved = at_positive_rates(
                    bands[at], len(repetition.groups), np.nan_to_num(rates[1:, at]), counts.is_weighted
                )
                cases.append((slice(1, None), *moved))
            for thresholds, *found in cases:
                joint, squared = (repetition.grouping.view(each, attribute) for each in found)
                first, second = joint.counts, joint.counts if joint.squares is None else joint.squares
                sums = first[1::2], second[1::2], squared.counts[1::2], *(x[::2] + x[1::2] for x in (first, second))
                self._sums[:, :, thresholds, at, : first.shape[-1]] = sums
        self._offset = self._reference.square - self._mixed(np.ones(1), np.zeros(1), 0)

    def guessing_curve(self, replaced: Floats) -> Floats:
        guessed = replaced[:, None] * self._design.centre(self._reference.positive_rate)
        return root(self._design.centre(self._mixed(1 - replaced[:, None], guessed, 0) + self._offset))

    def _guessed(self, kept: Floats, positive_rate: Floats, before: Decisions, threshold: int | slice) -> Floats:
        return self._mixed(kept, np.maximum(positive_rate - kept * before.positive_rate, 0), threshold) + self._offset

    def _mixed(self, kept: Floats, guessed: Floats, threshold: int | slice) -> Floats:
        """The square when each row's chance is `kept` times its decision, plus `guessed`."""
        sums = self._sums[:, :, threshold]
        accepted, crossed, squares, rows, squared_rows = sums[:, :, None] if sums.ndim == 4 and kept.ndim > 1 else sums
        kept, guessed = kept[..., None], guessed[..., None]
        return precision_gap(
            kept * accepted + guessed * rows,
            kept**2 * squares + 2 * kept * guessed * crossed + guessed**2 * squared_rows,
            effective_size(rows.sum(axis=0), squared_rows.sum(axis=0)),
        )

    def _at_best(self, repetition: Repetition, reference: int, positive_rates: Floats) -> list[Floats]:
        """Without the scores, nothing tells what another threshold would do."""
        return [np.full(len(positive_rates), np.nan)] * 3


def tricks_for(gaps: Gaps, counts: Counts, bands: np.ndarray, reference: int, arms: Integers) -> Tricks:
    kind = PrecisionTricks if PRECISION in gaps.between.metric.rates else Tricks
    return kind(gaps, counts, bands, reference, arms)


def _levelled(accepted: Floats, rows: Floats, turned: Floats) -> Floats:
    """With so many more favourable decisions in the lowest groups or, if negative, fewer in the highest."""
    low, high = np.zeros_like(turned), np.ones_like(turned)
    for _ in range(_BISECTIONS):
        level = (low + high) / 2
        found = np.where(turned > 0, np.maximum(accepted, level * rows), np.minimum(accepted, level * rows))
        is_high = (found - accepted).sum(axis=-1, keepdims=True) >= turned
        low, high = np.where(is_high, low, level), np.where(is_high, level, high)
    return found
