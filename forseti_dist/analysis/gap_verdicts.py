"""Verdicts on a metric between groups, which go by its gap without noise."""

import numpy as np
import pandas as pd

from forseti_dist.analysis.counts import Stored
from forseti_dist.analysis.dilution import diluted
from forseti_dist.analysis.gaps import Gaps
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.analysis.tricks import Trick, Tricks, share_kept, tricks_for
from forseti_dist.analysis.verdicts import TIE_ALPHA, AgainstTricks, Judge
from forseti_dist.data.table import Floats, Integers
from forseti_dist.job.manifest import Manifest
from forseti_dist.metrics.gaps import root

_BASELINE_STEPS = 11


class GapJudge(Judge):
    def __init__(self, gaps: Gaps, pooled: PooledGroups, stored: Stored, manifest: Manifest) -> None:
        super().__init__(gaps.metric, pooled, manifest)
        self._gaps, self._counts, self._stored = gaps, pooled.counts, stored
        self._tricks: Tricks | None = None

    @property
    def _sizes(self) -> Floats:
        return self._gaps.sizes

    def _unfairness(self, arm: int) -> float:
        return self._sizes[arm] * (self._gaps.test(arm, arm).p_second_has_gap <= TIE_ALPHA)

    def _p_fairer(self, arm: int, than: int, alpha: float) -> Floats:
        on_gap = self._gaps.test(arm, than).p_value
        return np.array([on_gap, self._gaps.p_worst(arm, than)[0] if on_gap <= alpha else 0])

    def _against_tricks(self, reference: int, fairer: Integers) -> AgainstTricks:
        array, gaps = self._array, self._gaps
        tricks = self._tricks = self._tricks_on(reference, fairer)

        def p_beats(trick: Trick) -> Floats:
            smaller = [gaps.test_against(*pair).p_value for pair in zip(fairer.tolist(), trick.squares, strict=True)]
            return self._adjusted(fairer, np.minimum(smaller, array.design.p_above_zero(trick.surplus)))

        guessed, moved = tricks.guessing(), tricks.moving()
        columns = self._diluted_as_measured(reference, fairer)
        columns["diluted_gap"] = self._spread(fairer, root(array.design.centre(guessed.squares)))
        if tricks.knows_scores:
            columns["threshold_gap"] = self._spread(fairer, root(array.design.centre(moved)))
        p_values = p_beats(guessed), p_beats(Trick(moved, 0 * moved)), p_beats(tricks.both())
        return AgainstTricks(*p_values, tricks.knows_scores, columns)

    def _tricks_on(self, reference: int, fairer: Integers) -> Tricks:
        bands = self._stored.cells(self._array, ["bands"], [reference])[0][0]
        return tricks_for(self._gaps, self._counts, bands, reference, fairer)

    def _diluted_as_measured(self, reference: int, arms: Integers) -> dict[str, Floats]:
        array = self._array
        skill, rates = array.values("balanced_accuracy") - 0.5, array.values("positive_rate")
        shares = 1 - share_kept(skill[arms], rates[arms], skill[reference], rates[reference])
        shares[np.isnan(skill[arms])] = np.nan
        found = diluted(self._counts, reference, shares, rates[arms], [self._metric, "positive_rate"])
        means = (self._spread(arms, array.design.centre(values)) for values in found.values())
        return dict(zip(("diluted_fairness", "diluted_positive_rate"), means, strict=True))

    def baseline(self) -> pd.DataFrame:
        if (reference := self._reference) is None:
            return pd.DataFrame()
        array, replaced = self._array, np.linspace(0, 1, _BASELINE_STEPS).round(3)
        shares, rates = np.broadcast_arrays(replaced[:, None], array.values("positive_rate")[reference])
        curves = diluted(self._counts, reference, shares, rates, ["accuracy", "balanced_accuracy", self._metric])
        found = pd.DataFrame({name: array.design.centre(values) for name, values in curves.items()})
        gap = (self._tricks or self._tricks_on(reference, np.empty(0, int))).guessing_curve(replaced)
        names = {"dataset": array.dataset.name, "reference": array.labels[reference], "metric": self._metric}
        return found.rename(columns={self._metric: "fairness"}).assign(replaced=replaced, gap=gap, **names)
