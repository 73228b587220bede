"""Accuracy at stated gaps: `group_threshold` against OxonFair, error-parity, FairGBM and Fairlearn.

A method's front is its mean gap and accuracy on test rows at each setting, over the splits. With the plain model and
the constant one, the front is joined by straight lines, which mixing two settings would reach. Intervals are 95%, by
the jackknife over paired splits. Results are kept in `--store`, so a run can be stopped and taken up again.

error-parity asks for NumPy 1, but runs on 2:
`pip install oxonfair fairgbm cvxpy ecos; pip install --no-deps error-parity`.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from baselines import fair_decisions as peers
from frontier_tasks import LARGE, TASKS, Split, whole
from scipy import stats

from forseti_dist.base.one_core import as_in_a_worker
from forseti_dist.models.thresholds.learner import GroupThreshold

CRITERIA, GAPS = ("parity", "equalized_odds"), (0.03, 0.05, 0.1)
TOLERANCES = (0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.07, 0.09, 0.11, 0.15)
MOST_ROWS, LARGE_ROWS = (12_000, 30_000), (60_000, 150_000)  # to train and to test
ALLOWED = 0.001


def ours(split: Split, criterion: str, tolerances: Sequence[float], reads: bool) -> Iterator[np.ndarray]:
    blind = {} if reads else {"use_sensitive": False, "group_model": split.base(False)}
    for tolerance in tolerances:
        learner = GroupThreshold(base=split.base(reads), criterion=criterion, tolerance=tolerance, **blind)
        yield learner.fit(split.cache, 0).score(split.test) >= 0.5


class Method(NamedTuple):
    reads: bool  # the group, when it decides
    decisions: Callable[..., Iterator[np.ndarray]]
    settings: Sequence[float] = TOLERANCES


METHODS = {
    "ours, read": Method(True, partial(ours, reads=True)),
    "ours, not read": Method(False, partial(ours, reads=False)),
    "OxonFair, read": Method(True, partial(peers.oxonfair, reads=True)),
    "error-parity": Method(True, peers.error_parity),
    "ThresholdOptimizer": Method(True, peers.threshold_optimizer, (0.005, 0.04, 0.09)),
    "OxonFair, balanced": Method(False, partial(peers.oxonfair, reads=False, balanced=True, threshold=0)),
    "FairGBM": Method(False, peers.fairgbm, (0.03, 0.1, 0.3, 1)),
    "OxonFair, default": Method(False, partial(peers.oxonfair, reads=False)),
    "OxonFair, slow": Method(False, partial(peers.oxonfair, reads=False, use_fast=False)),
    "ExponentiatedGradient": Method(False, partial(peers.exponentiated_gradient, max_iter=10), (0.01, 0.07)),
}


def file_of(store: Path, *names: object) -> Path:
    return store / (re.sub(r"\W+", "-", " ".join(map(str, names))) + ".json")


def run(store: Path, splits: int, tasks: Sequence[str], methods: Sequence[str]) -> None:
    for seed, task in product(range(splits), tasks):
        split = Split(task, seed, *(LARGE_ROWS if task == LARGE else MOST_ROWS), store)
        for name, criterion in product(methods, CRITERIA):
            if not (file := file_of(store, name, task, criterion, seed)).exists():
                method, started = METHODS[name], time.process_time()
                plain = split.scores(method.reads)[1] >= 0.5
                constant = np.full(len(plain), split.y.mean() >= 0.5)
                decisions = plain, constant, *method.decisions(split, criterion, method.settings)
                file.write_text(json.dumps([split.measure(accepted, criterion) for accepted in decisions]))
                print(f"{seed} {task}, {criterion}: {name}, {time.process_time() - started:.1f} s", flush=True)


def stored(store: Path, splits: int, *names: str) -> np.ndarray:
    """[split, setting, gap or accuracy]. The plain model is the first setting."""
    files = (file_of(store, *names, seed) for seed in range(splits))
    return np.array([json.loads(file.read_text()) for file in files if file.exists()])


def accuracy_at(results: np.ndarray, gap: float) -> float:
    points = results.mean(axis=0)
    within, beyond = points[points[:, 0] <= gap], points[points[:, 0] > gap]
    mixed = [np.interp(gap, *np.transpose([low, high])) for low in within for high in beyond]
    return float(max([*within[:, 1], *mixed]))


def lead(mine: np.ndarray, theirs: np.ndarray, gap: float) -> tuple[float, float]:
    """On the splits that both have, with half of its interval."""
    both = np.arange(count := min(len(mine), len(theirs)))
    found, *without = (
        accuracy_at(mine[rows], gap) - accuracy_at(theirs[rows], gap)
        for rows in (both, *(np.delete(both, each) for each in both if count > 1))
    )
    return found, stats.t.ppf(0.975, count - 1) * np.std(without) * np.sqrt(count - 1) if without else np.nan


def report(store: Path, splits: int, tasks: Sequence[str]) -> None:
    print("| task | criterion | group | plain | " + " | ".join(f"at {gap}: ours, lead, over" for gap in GAPS) + " |")
    print("|---" * (4 + len(GAPS)) + "|")
    behind, losses, cells = [], [], 0
    for reads, task, criterion in product((True, False), tasks, CRITERIA):
        found = {name: stored(store, splits, name, task, criterion) for name in METHODS}
        mine = found["ours, read" if reads else "ours, not read"]
        if not len(mine):
            continue
        rivals = {
            name: results
            for name, results in found.items()
            if len(results) and results.shape[1] > 2 and not name.startswith("ours") and METHODS[name].reads <= reads
        }
        plain, line = mine[:, 0, 1].mean(), [task, criterion, "read" if reads else "not read"]
        line.append(f"{plain:.4f}")
        for gap in GAPS:
            leads = {name: lead(mine, results, gap) for name, results in rivals.items()}
            best, accuracy = min(leads, key=lambda name: leads[name][0]), accuracy_at(mine, gap)
            (ahead, doubt), cells = leads[best], cells + 1
            fewer = f" ({len(rivals[best])} splits)" * (len(rivals[best]) < len(mine))
            line.append(f"{accuracy:.4f}, {100 * ahead:+.2f} ± {100 * doubt:.2f}, {best}{fewer}")
            behind += [(*line[:3], gap, name) for name, (by, reach) in leads.items() if -by > np.fmax(ALLOWED, reach)]
            if not reads and len(whole(task).sensitive[0].levels or ()) >= 4:
                losses.append((plain - accuracy, plain - accuracy + ahead))
        print("| " + " | ".join(line) + " |")
    print(
        f"\nOf {cells} cases, behind by more than {100 * ALLOWED:g} point and the interval:",
        *behind or ["none"],
        sep="\n",
    )
    if losses:
        lost, of_peer = 100 * np.mean(losses, axis=0)
        print(f"Four groups, not read: we lose {lost:.2f} points, the best peer {of_peer:.2f}: {lost / of_peer:.2f}×.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", type=Path, default=Path("runs/frontier-benchmark"))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--tasks", default="", help="a pattern")
    parser.add_argument("--methods", default="", help="a pattern for those to run; the table shows all that are stored")
    given = parser.parse_args()
    given.store.mkdir(parents=True, exist_ok=True)
    chosen = [task for task in TASKS if re.search(given.tasks, task)]
    with as_in_a_worker():
        run(given.store, given.splits, chosen, [name for name in METHODS if re.search(given.methods, name)])
    report(given.store, given.splits, chosen)
