"""CPU time of a front of 20 tolerances against the peers', and how it grows with rows and groups.

The peers are installed as for frontier.py.
"""

import argparse
import resource
from functools import partial
from itertools import product

import numpy as np
from baselines import fair_decisions as peers
from frontier import ours
from frontier_confidence import BLIND, people
from frontier_tasks import Split
from timing import cpu_seconds_once, duration

from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.models.learner import FitCache
from forseti_dist.models.thresholds.learner import GroupThreshold

TOLERANCES = np.linspace(0.005, 0.1, 20).tolist()
CRITERIA = ("parity", "equalized_odds")
TRAIN, TEST = 12_000, 100  # few to test, since predicting is no part of a search
SIZES = ((100_000, 5), (100_000, 50), (1_000_000, 5), (1_000_000, 50))


def against_peers(reductions: int) -> None:
    """Searches start from the same scores. ExponentiatedGradient's time is scaled up from that many tolerances."""
    warm = Split("law, race", 0, 1000, 100)
    for method in (partial(ours, reads=True), partial(ours, reads=False), peers.error_parity):
        list(method(warm, "parity", [0.01]))
    list(peers.oxonfair(warm, "parity", [0.01], reads=True))
    print("| ACS, four races | criterion | ours | peer | its time | ratio |\n" + "|---" * 6 + "|")
    for criterion in CRITERIA:
        split = Split("ACS, race", 0, TRAIN, TEST)

        def seconds(method: partial, tolerances: list[float] = TOLERANCES) -> float:
            return cpu_seconds_once(lambda: list(method(split, criterion, tolerances)))  # noqa: B023

        split.scores(True)
        fits = cpu_seconds_once(split.group_chances)
        read, blind = (seconds(partial(ours, reads=reads)) for reads in (True, False))
        oxonfair = partial(peers.oxonfair, reads=False, balanced=True, threshold=0)
        lines = [
            ("search, read", read, "OxonFair", seconds(partial(peers.oxonfair, reads=True))),
            ("search, read", read, "error-parity", seconds(partial(peers.error_parity))),
            ("search, not read", blind, "OxonFair", seconds(oxonfair)),
        ]
        if reductions:
            some = TOLERANCES[10 // reductions :: 20 // reductions]
            found = seconds(partial(peers.exponentiated_gradient, max_iter=10), some) * 20 / len(some)
            lines.append(("fits and search, not read", fits + blind, "ExponentiatedGradient", found))
        for what, mine, peer, theirs in lines:
            print(f"| {what} | {criterion} | {duration(mine)} | {peer} | {duration(theirs)} | {theirs / mine:.0f}× |")


def scale() -> None:
    """On logistic regression, for equalized odds."""
    print("\n| rows | groups | group | first tolerance, with fits | each further one |\n" + "|---" * 5 + "|")
    for (rows, groups), blind in product(SIZES, ({}, BLIND)):
        train = FitCache(people(rows, [1 / groups] * groups, 0)[0])
        rules = (GroupThreshold(criterion="equalized_odds", tolerance=each, **blind) for each in (0.02, 0.03, 0.05))
        first, *further = (cpu_seconds_once(partial(rule.fit, train, 0)) for rule in rules)
        times = f"{duration(first)} | {duration(np.mean(further))}"
        print(f"| {rows:,} | {groups} | {'not read' if blind else 'read'} | {times} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["peers", "scale"])
    parser.add_argument("--reductions", type=int, default=1, choices=[0, 1, 2, 4, 5, 10, 20], help="fits to time")
    given = parser.parse_args()
    with as_in_a_worker():
        GroupThreshold(**BLIND).load()
        if given.only != "peers":  # first, since OxonFair's grid would set the peak
            scale()
        if given.only != "scale":
            against_peers(given.reductions)
