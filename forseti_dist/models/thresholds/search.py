"""From a setting to its rule: the bounds that it asks for, and the search that meets them."""

from functools import partial
from typing import TYPE_CHECKING

from forseti_dist.base.errors import InputError
from forseti_dist.data.labels import THRESHOLD
from forseti_dist.data.table import Floats
from forseti_dist.models.thresholds.bounds import FIRM, Bounds, Rates
from forseti_dist.models.thresholds.confidence import promised
from forseti_dist.models.thresholds.cuts import CutSearch
from forseti_dist.models.thresholds.evidence import Evidence
from forseti_dist.models.thresholds.fitted import FittedBase, FittedThresholds, FittedValues, draw
from forseti_dist.models.thresholds.rules import UNMOVED, apply_cuts

if TYPE_CHECKING:
    from forseti_dist.models.thresholds.learner import GroupThreshold

MOST_INFERRED_GROUPS = 100
_ROUNDING = 1e-9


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
            if (breaches > 20 * bounds.precision)[bounds.price >= min(1, FIRM)].any():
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
        if settings.use_sensitive:
            (rate, *more), is_free = settings.rates, settings.positive_rate is None
            only_rate = rate if not more and (is_free or rate == (0, 1)) else None
            cuts = evidence.derive("cuts", lambda: CutSearch(sample)).solve(bounds, settings.level_up, only_rate)
            by_name = dict(zip(evidence.names, cuts, strict=True))
            return FittedThresholds(evidence.scores, evidence.withheld, settings.attribute, by_name)
        if sample.groups > MOST_INFERRED_GROUPS:
            raise InputError(
                f"there are {sample.groups:,} groups, and without use_sensitive the rule takes at most "
                f"{MOST_INFERRED_GROUPS}. Name one attribute, or merge groups."
            )
        from forseti_dist.models.thresholds.multipliers import MultiplierSearch  # compiles

        membership, chances = evidence.membership(model := settings.model_of_groups)
        search = evidence.derive("multipliers", lambda: MultiplierSearch(sample, chances), model)
        return FittedValues(evidence.scores, evidence.withheld, membership, search.solve(bounds, settings.level_up))

    def _solved_and_judged(self, bounds: Bounds) -> tuple[FittedBase, Floats]:
        return (found := self._solved(bounds)), self._cell_rates(found)

    def _cell_rates(self, found: FittedBase) -> Floats:
        """By the very decisions, since rows that are alike draw the same lot."""
        evidence, sample = self._evidence, self._evidence.sample()
        score, lots = sample.score, partial(draw, evidence.judged(), evidence.withheld)
        if isinstance(found, FittedThresholds):
            score = apply_cuts(list(found.cuts.values()) or [UNMOVED], sample.cell // 2, score, lots)
        elif isinstance(found, FittedValues):
            score = found.rule.apply(evidence.membership(self._settings.model_of_groups)[1], score, lots)
        return sample.rates(score >= THRESHOLD)
