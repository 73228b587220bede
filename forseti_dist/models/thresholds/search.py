"""From a setting to its rule: the bounds that it asks for, and the search that meets them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from forseti_dist.base.errors import InputError
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats
from forseti_dist.models.thresholds.bounds import Bounds, Rates
from forseti_dist.models.thresholds.confidence import promised
from forseti_dist.models.thresholds.cuts import CutSearch
from forseti_dist.models.thresholds.evidence import Evidence
from forseti_dist.models.thresholds.fitted import FittedBase, FittedThresholds, FittedValues
from forseti_dist.models.thresholds.rules import UNMOVED, CellValues, Cut, apply_cuts

if TYPE_CHECKING:
    from forseti_dist.models.thresholds.learner import GroupThreshold

MOST_GROUPS = 100  # where the work grows with their square
_ROUNDING = 1e-9
_TURNS = (np.arange(12) / 12).tolist()


class Search:
    def __init__(self, settings: "GroupThreshold", evidence: Evidence) -> None:
        self._settings, self._evidence = settings, evidence

    def run(self) -> FittedBase:
        settings = self._settings
        if len(self._evidence.names) < 2 and settings.positive_rate is None:
            return self._unmoved()
        sample = self._evidence.sample()
        rates, least_ratio = Rates.of(sample, settings.rates), settings.ratio or 1.0
        is_promise = settings.confidence is not None and sample.groups > 1
        if is_promise:
            self._require_few_groups("with confidence")
        if is_promise and len(rates.group) < sample.groups * len(settings.rates):
            raise InputError(
                "the data cannot promise this bound: a group has no held-out row for one of its rates. "
                "Merge small groups, or bring more rows."
            )
        bounds = (Bounds.pairwise if is_promise else Bounds.band)(sample, rates, settings.tolerance, least_ratio)
        if settings.positive_rate is not None:
            bounds = bounds.with_positive_rate(sample, self._positive_rate())
        if settings.confidence is not None and is_promise:
            return promised(self._solved_and_judged, bounds, rates, least_ratio, settings.confidence)
        found = self._solved(bounds)
        if settings.level_up and settings.positive_rate is not None:  # only these two can leave no rule at all
            breaches = bounds.breaches(self._cell_rates(found))
            if (breaches > 20 * bounds.precision)[bounds.is_firm].any():
                raise InputError("no rule that only levels up meets the bound at this positive_rate: raise the rate")
        return found

    def _positive_rate(self) -> float:
        sample, asked = self._evidence.sample(), self._settings.positive_rate
        of_base = float(sample.mass.ravel() @ sample.base_rates)
        if not isinstance(asked, float):
            return of_base
        if self._settings.level_up and asked < of_base:
            raise InputError(
                f"level_up refuses nobody whom the base accepts, and that is {of_base:.1%}: raise positive_rate"
            )
        return asked

    def _unmoved(self) -> FittedBase:
        evidence, settings = self._evidence, self._settings
        if not settings.use_sensitive:
            return FittedBase(evidence.scores, evidence.withheld)
        cuts = dict.fromkeys(evidence.names if len(evidence.names) > 1 else (), UNMOVED)
        return FittedThresholds(evidence.scores, evidence.withheld, settings.attribute, cuts)

    def _solved(self, bounds: Bounds) -> FittedBase:
        evidence, settings, sample = self._evidence, self._settings, self._evidence.sample()
        if bounds.breaches(sample.base_rates).max() <= _ROUNDING:
            return self._unmoved()
        is_free = settings.positive_rate is None
        if settings.use_sensitive:
            rate, *more = settings.rates
            only_rate = rate if not more and (is_free or rate == (0, 1)) else None
            cuts = evidence.derive("cuts", lambda: CutSearch(sample)).solve(bounds, settings.level_up, only_rate)
            if evidence.has_few_lots:
                turns = self._luck([[cut._replace(turn=turn) for cut in cuts] for turn in _TURNS]).argmin(axis=0)
                cuts = [cut._replace(turn=_TURNS[each]) for cut, each in zip(cuts, turns, strict=True)]
            by_name = dict(zip(evidence.names, cuts, strict=True))
            return FittedThresholds(evidence.scores, evidence.withheld, settings.attribute, by_name)
        self._require_few_groups("without use_sensitive")
        from forseti_dist.models.thresholds.multipliers import MultiplierSearch  # compiles

        membership, chances = evidence.membership(model := settings.model_of_groups)
        search = evidence.derive("multipliers", lambda: MultiplierSearch(sample, chances), model)
        smooths = settings.criterion != "parity" and settings.confidence is None
        rule = search.solve(bounds, settings.level_up, None if is_free else self._positive_rate(), smooths)
        if evidence.has_few_lots:
            turned = [replace(rule, turn=turn) for turn in _TURNS]
            rule = turned[self._luck(turned).sum(axis=1).argmin()]
        return FittedValues(evidence.scores, evidence.withheld, membership, rule)

    def _require_few_groups(self, where: str) -> None:
        if (groups := len(self._evidence.names)) > MOST_GROUPS:
            raise InputError(
                f"there are {groups:,} groups, and {where} the rule takes at most {MOST_GROUPS}. "
                "Name one attribute, or merge groups."
            )

    def _solved_and_judged(self, bounds: Bounds) -> tuple[FittedBase, Floats]:
        return (found := self._solved(bounds)), self._cell_rates(found)

    def _cell_rates(self, found: FittedBase) -> Floats:
        if isinstance(found, FittedThresholds):
            return self._drawn_rates(list(found.cuts.values()) or [UNMOVED])
        return self._drawn_rates(found.rule) if isinstance(found, FittedValues) else self._evidence.sample().base_rates

    def _drawn_rates(self, rule: list[Cut] | CellValues) -> Floats:
        """By the very decisions, since rows that are alike draw the same lot."""
        evidence, sample = self._evidence, self._evidence.sample()
        if isinstance(rule, CellValues):
            score = rule.apply(evidence.membership(self._settings.model_of_groups)[1], sample.score, evidence.draw)
        else:
            score = apply_cuts(rule, sample.cell // 2, sample.score, evidence.draw)
        return sample.rates(score >= THRESHOLD)

    def _luck(self, turned: Sequence[list[Cut] | CellValues]) -> Floats:
        """[turn, group]: how far the lots take the rates from those that the rule means."""
        rates = np.array([self._drawn_rates(rule) for rule in turned]).reshape(len(turned), -1, 2)
        return np.square(rates - rates.mean(axis=0)).sum(axis=2)
