"""How often the default test calls one of two equally fair models the fairer, at α = 0.05.

python benchmarks/error_rates.py [STUDIES]

Both models are naive Bayes. One reads x1 and the other x2, which the generator draws alike.
"""

import sys
from dataclasses import replace

import numpy as np

from forseti_dist.analysis.paired import Design
from forseti_dist.data.splits import Split, Splittable
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.data.table import Table
from forseti_dist.learners import NaiveBayes
from forseti_dist.learners.base import Rows
from forseti_dist.metrics.measure import Audience
from forseti_dist.seeds import random_stream

REPETITIONS = 30
METRICS = ["intersectional_parity", "sp_gender"]


def differences(table: Table, random: np.random.RandomState) -> np.ndarray:
    train, test = map(table.take, Splittable(table).split(Split(), 0, 0, random))
    audience, tallies = Audience(test.label, test.sensitive), []
    for column in (0, 1):
        fitted, scored = (replace(part, features=part.features[column : column + 1]) for part in (train, test))
        tallies.append(audience.tally(NaiveBayes().fit(Rows(fitted), 0).score(scored), ranked=False))
    found = audience.metrics(tallies, METRICS)
    return np.array([found[name][0] - found[name][1] for name in METRICS])


def errors(study: int, is_fresh: bool, tests: list[Design]) -> np.ndarray:
    """[test, metric, one-sided or two-sided]."""
    random = random_stream(study)
    one_table = Synthetic().draw(random)
    found = np.array(
        [differences(Synthetic().draw(random) if is_fresh else one_table, random) for _ in range(REPETITIONS)]
    )
    p = np.array(
        [[[test.test(each, way).p_value for way in ("less", "greater")] for each in found.T] for test in tests]
    )
    return np.stack([p[..., 0] <= 0.05, p.min(axis=-1) <= 0.025], axis=-1)


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 1000
    print(f"{studies:,} studies of {REPETITIONS} repetitions; one-sided / two-sided\n")
    print(f"| design | test | {' | '.join(f'`{name}`' for name in METRICS)} |\n|---|---|---|---|")
    for design, tests in (
        ("fresh datasets", [Design("independent")]),
        ("resplits", [Design("resplits", 0.3), Design("independent")]),
    ):
        rates = np.mean([errors(study, design != "resplits", tests) for study in range(studies)], axis=0)
        for test, by_metric in zip(tests, rates, strict=True):
            cells = " | ".join(f"{one:.1%} / {two:.1%}" for one, two in by_metric)
            print(
                f"| {design} | `{test.test_name}`{'' if test is tests[0] else ', not used here'} | {cells} |",
                flush=True,
            )
