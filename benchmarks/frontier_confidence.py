"""How often a population's gap exceeds the tolerance of `group_threshold`, with `confidence` and without."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from forseti_dist import InputError
from forseti_dist.base.odds import sigmoid
from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.data.table import Column, Table
from forseti_dist.models.learner import FitCache
from forseti_dist.models.linear.learner import Logistic
from forseti_dist.models.thresholds.learner import GroupThreshold

BLIND = {"use_sensitive": False, "group_model": Logistic()}


class Case(NamedTuple):
    rows: int
    shares: Sequence[float]  # of the groups
    settings: dict[str, Any]
    weighted: bool = False


CASES = {
    "parity 0.05, two groups": Case(5000, (0.5, 0.5), {"tolerance": 0.05}),
    "parity 0.1, a minority of 10%": Case(3000, (0.9, 0.1), {"tolerance": 0.1}),
    "parity 0.1, survey weights": Case(5000, (0.5, 0.5), {"tolerance": 0.1}, weighted=True),
    "parity 0.1, four groups, not read": Case(10_000, (0.55, 0.2, 0.15, 0.1), {"tolerance": 0.1} | BLIND),
    "four-fifths": Case(5000, (0.7, 0.3), {"ratio": 0.8}),
    "odds 0.1, three groups": Case(10_000, (0.5, 0.3, 0.2), {"tolerance": 0.1, "criterion": "equalized_odds"}),
    "odds 0.1, not read": Case(5000, (0.6, 0.4), {"tolerance": 0.1, "criterion": "equalized_odds"} | BLIND),
}


def people(rows: int, shares: Sequence[float], seed: int, weighted: bool = False) -> tuple[Table, np.ndarray]:
    """And each one's true chance. Skill falls from group to group, and a neighbourhood hints at the group."""
    random = np.random.default_rng(seed)
    group = random.choice(len(shares), rows, p=shares).astype(np.int32)
    lag = group / (len(shares) - 1)
    skill, area = random.normal(0.5 - lag), random.normal(2 * lag)
    chance = sigmoid(2 * skill)
    features = Column("skill", skill), Column("area", area), Column("noise", random.normal(size=rows))
    groups = Column("group", group, tuple(map(str, range(len(shares)))))
    weight = 1 + random.lognormal(0, 1, rows) if weighted else None
    return Table(features, (groups,), (random.random(rows) < chance).astype(np.uint8), weight), chance


def simulate(case: Case, confidence: float | None, fits: int, population: int) -> np.ndarray:
    """For each fit that is not refused: whether the population breaks the bound, and its accuracy."""
    learner, found = GroupThreshold(**case.settings, confidence=confidence), []
    everyone, chance = people(population, case.shares, 0)
    group, masses = everyone.sensitive[0].values, np.array([1 - chance, chance])
    counted = [masses[list(labels)].sum(axis=0) for labels in learner.rates]
    totals = [np.bincount(group, mass) for mass in counted]
    for seed in range(1, fits + 1):
        try:
            model = learner.fit(FitCache(people(case.rows, case.shares, seed, case.weighted)[0]), seed)
        except InputError:
            continue
        accepted = model.score(everyone) >= 0.5
        rates = [np.bincount(group, mass * accepted) / total for mass, total in zip(counted, totals, strict=True)]
        excess = max((learner.ratio or 1) * each.max() - each.min() for each in rates) - learner.tolerance
        found.append((excess > 0, np.where(accepted, chance, 1 - chance).mean()))
    return np.array(found).reshape(-1, 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=500)
    fits = parser.parse_args().fits
    print("| bound | rows | exceeded without | exceeded with 0.95 | refused | accuracy without | cost, points |")
    print("|---" * 7 + "|")
    with as_in_a_worker():
        for name, case in CASES.items():
            without, promised = simulate(case, None, fits // 5, 300_000), simulate(case, 0.95, fits, 300_000)
            (often, accuracy), (seldom, lower) = without.mean(axis=0), promised.mean(axis=0)
            cells = f"{often:.0%} | {seldom:.1%} | {fits - len(promised)} | {accuracy:.3f}"
            print(f"| {name} | {case.rows:,} | {cells} | {100 * (accuracy - lower):.1f} |", flush=True)
