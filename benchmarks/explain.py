"""How good the counterfactuals are, beside pymoo, DiCE and exhaustive search, on Adult and COMPAS.

python benchmarks/explain.py [pymoo] [dice] [exhaustive] [workers]

Their speed is in `speed.py explanations`.
"""

import sys
import time
import warnings

import explain_peers as peers
import moocore
import numpy as np
from explain_cases import OURS, fitted, public


def hypervolume(objectives: np.ndarray, columns: int) -> float:
    """Of o2, o3 and o4, each as a share of its worst, among candidates that reach the outcome."""
    return moocore.hypervolume(objectives / [1, columns, 1], ref=[1, 1, 1]) if len(objectives) else 0.0


def compare_with_pymoo(count: int = 20) -> None:
    print("| mean hypervolume | ours | pymoo, 4 objectives | pymoo, o1 as constraint | rows where ours is as good |")
    print("|---|---|---|---|---|")
    for name, binned in [("naive Bayes", True), *((name, False) for name in (*OURS, "logistic pipeline"))]:
        case = fitted(name, public("Adult", binned))
        rows, coded, volumes = case.rejected(count), peers.Coded(case.train, "our index"), []
        found, score = case.counterfactuals(rows), coded.scorer(case.model)
        for label, row in zip(rows.index, coded.encode(rows), strict=True):
            baselines = [peers.pymoo_front(coded, score, row, case.sensitive, form) for form in (False, True)]
            fronts = [coded.encode(found[found["row"] == label]), *baselines]
            volumes.append([hypervolume(coded.objectives(front, row), len(row)) for front in fronts])
        means = " | ".join(f"{mean:.4f}" for mean in np.mean(volumes, axis=0))
        as_good = sum(ours >= max(others) - 1e-9 for ours, *others in volumes)
        print(f"| {name}, {'binned ' * binned}Adult | {means} | {as_good} of {count} |", flush=True)


def compare_with_dice(count: int = 10) -> None:
    print("| fewest changes | ours | DiCE's method | DiCE's | rows where ours needs no more |\n|---|---|---|---|---|")
    for name in ("naive Bayes", "logistic pipeline"):
        case = fitted(name, public("Adult"))
        rows = case.rejected(count)
        ours = case.counterfactuals(rows).groupby("row")["o3"].min().reindex(rows.index)
        for method in peers.DICE_METHODS:
            explainer = peers.dice_explainer(case.model, case.train, method)
            theirs = [peers.dice_changes(explainer, rows[index : index + 1], case.sensitive) for index in range(count)]
            no_more = (ours <= np.nan_to_num(theirs, nan=np.inf)).sum()
            print(f"| {name} | {ours.mean():.1f} | {method} | {np.nanmean(theirs):.1f} | {no_more} of {count} |")


def compare_with_exhaustive(count: int = 200) -> None:
    print("| binned data | model | rejected rows | that 3 changes can help | sparsest found |\n|---|---|---|---|---|")
    for dataset in ("Adult", "COMPAS"):
        for name in (*OURS, "boosted pipeline"):
            case = fitted(name, public(dataset, True))
            rows, coded = case.rejected(count), peers.Coded(case.train, "our index")
            score = coded.scorer(case.model)
            truth = np.array([peers.fewest_changes(coded, score, row, case.sensitive) for row in coded.encode(rows)])
            ours = case.counterfactuals(rows).groupby("row")["o3"].min().reindex(rows.index)
            print(f"| {dataset} | {name} | {len(rows)} | {(truth > 0).sum()} | {(ours == truth).sum()} |", flush=True)


def compare_workers(count: int = 5000) -> None:
    case = fitted("naive Bayes", public("Adult"))
    rows, results = case.rejected(count), []
    print("| rows | workers | wall time | counterfactuals | same as in process |\n|---|---|---|---|---|")
    for workers in (0, 1, None):
        started = time.perf_counter()
        results.append(case.counterfactuals(rows, workers))
        seconds, shown = time.perf_counter() - started, "default" if workers is None else workers
        same = results[-1].equals(results[0])
        print(f"| {len(rows):,} | {shown} | {seconds:.1f} s | {len(results[-1]):,} | {same} |", flush=True)


PARTS = {
    "pymoo": compare_with_pymoo,
    "dice": compare_with_dice,
    "exhaustive": compare_with_exhaustive,
    "workers": compare_workers,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
        print()
