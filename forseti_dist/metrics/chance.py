"""Could the differences between groups be chance? Permutation tests, drawn as counts."""

import numpy as np

from forseti_dist.data.table import Floats
from forseti_dist.metrics.counts import GroupCounts, rate
from forseti_dist.metrics.definitions import auc_against_rest
from forseti_dist.metrics.effective import divisor, whole_rows

FEWEST_PERMUTATIONS = 999
_MOST_CELLS = 20_000_000
_TIE = 1e-9


def p_equal_rates(groups: GroupCounts, rates: tuple[str, ...], draws: int) -> float:
    """That all groups have the same rates, by Pearson's statistic. Error rates are permuted within each label."""
    random, statistic = np.random.default_rng(0), np.zeros(1)
    for part, whole in map(groups.effective, rates):
        expected = whole * (overall := part.sum() / max(whole.sum(), 1))
        deviations = _with_permutations(part, whole, draws, random) - expected
        statistic = statistic + np.nansum(rate(deviations**2, expected * (1 - overall)), axis=1)
    return float((statistic >= statistic[0] - _TIE).mean())


def p_like_reference(part: Floats, whole: Floats, reference: int, draws: int) -> Floats:
    """That each group has the reference's rate, adjusted over the groups (Westfall and Young 1993)."""
    drawn = _with_permutations(part, whole, draws, np.random.default_rng(0))
    theirs, their_rows = drawn[:, reference, None], whole[reference]
    pooled = (drawn + theirs) / (whole + their_rows)
    variance = pooled * (1 - pooled) * (1 / whole + 1 / their_rows)
    statistics = np.nan_to_num(rate((drawn / whole - theirs / their_rows) ** 2, variance))
    found = 1 - np.sort(statistics.max(axis=1)).searchsorted(statistics[0] - _TIE) / len(drawn)
    return np.where(np.arange(len(whole)) == reference, np.nan, found)


def p_equal_ranks(groups: GroupCounts, rank_variance: float) -> float:
    """That no group's scores differ from the rest's: Mann and Whitney's test, with Bonferroni's rule."""
    from scipy.special import ndtr

    rows, everyone = groups.rows, groups.total.rows
    errors = np.sqrt(rank_variance / (rows * (everyone - rows) * everyone) * everyone / (everyone - 1))
    if groups.squares is not None:
        errors = np.sqrt(rank_variance * (1 / groups.sizes() + 1 / groups.others.sizes())) / everyone
    largest = np.nan_to_num(rate(np.abs(auc_against_rest(groups) - 0.5), errors)).max()
    return float(min(2 * ndtr(-largest) * (len(rows) if len(rows) > 2 else 1), 1))


def _with_permutations(part: Floats, whole: Floats, draws: int, random: np.random.Generator) -> Floats:
    """[the real counts and then each permutation's, group]."""
    draws = max(min(draws, _MOST_CELLS // len(whole)), FEWEST_PERMUTATIONS)
    rows = whole_rows(whole)  # effective ones have fractions
    drawn = random.multivariate_hypergeometric(rows, round(part.sum() * (rows.sum() / (whole.sum() or 1))), draws)
    return np.vstack([part, drawn * (whole / divisor(rows))])
