"""Honest selection beside Fairlearn's mitigations, in one study; and how busy a sweep keeps the cores.

python benchmarks/selection.py [fairlearn] [sweep]
"""

import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits
from timing import duration

import forseti_dist

GAP = 0.02
LOGISTIC = {"kind": "sklearn.linear_model.LogisticRegression", "solver": "newton-cholesky"}  # its fastest here
# Race is white against the rest.
TASKS = {
    "adult, sex": {"dataset": "adult", "sensitive": "sex"},
    "adult, race": {"dataset": "adult", "sensitive": "race", "groups": {"race": {"rest": {"other_than": "White"}}}},
    "compas, sex": {"dataset": "compas", "sensitive": "sex"},
    "compas, race": {
        "dataset": "compas",
        "sensitive": "race",
        "groups": {"race": {"rest": {"other_than": "Caucasian"}}},
    },
    "law, sex": {"dataset": "law", "sensitive": "male"},
    "law, race": {"dataset": "law", "sensitive": "race"},
}
BOUNDS = [0.0, 0.005, 0.01, 0.015, 0.02]
SWEEPS = {
    "ours": {"kind": "group_threshold", "tolerance": BOUNDS},
    "ExponentiatedGradient": {
        "kind": "fairlearn.reductions.ExponentiatedGradient",
        "estimator": LOGISTIC,
        "constraints": {"kind": "fairlearn.reductions.DemographicParity", "difference_bound": [0.001, 0.005, 0.01]},
    },
    "ThresholdOptimizer": {"kind": "fairlearn.postprocessing.ThresholdOptimizer", "estimator": LOGISTIC, "tol": BOUNDS},
}


def against_fairlearn() -> None:
    """Each method selects its own bound by the same rule, on the same splits."""
    selections = {f"{name}, selected": {"select": name, "subject_to": {"sp": {"at_most": GAP}}} for name in SWEEPS}
    print("| task | method | accuracy | our lead (95% interval) | gap | pooled gap | selection | one fit |")
    print("|---" * 8 + "|")
    ours, *theirs = selections
    hypotheses = [{"metric": "accuracy", "better": ours, "than": name} for name in theirs]
    for task, data in TASKS.items():
        job = {"data": data, "repetitions": 10, "models": SWEEPS | selections, "hypotheses": hypotheses}
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            study = forseti_dist.run(job, folder, workers=0, progress=False)
        means = study.results.groupby("model")[["accuracy", "sp", "fit_seconds"]].mean()
        pooled = study.groups.query("setting == ''").groupby("model")["positive_rate"].agg(np.ptp)
        leads = {
            t.than: f"{t.effect:+.4f} ({t.effect_low:+.4f} to {t.effect_high:+.4f})" for t in study.tests.itertuples()
        }
        for method, name in zip(SWEEPS, selections, strict=True):
            cells = (
                task, method, f"{means['accuracy'][name]:.4f}", leads.get(name, ""), f"{means['sp'][name]:.3f}",
                f"{pooled[name]:.3f}", duration(means["fit_seconds"][name]), duration(means["fit_seconds"][method]),
            )  # fmt: skip
            print(f"| {' | '.join(cells)} |", flush=True)


def sweep() -> None:
    """From the first stored trial to the last, and over the whole run with Ray's start and the analysis."""
    forest = {"kind": "fair_forest", "theta": np.linspace(0, 0.76, 20).round(2), "max_depth": range(3, 13)}
    job = {"data": {"dataset": "adult"}, "repetitions": 5, "models": {"forest": forest}}
    samples: list[tuple[float, float]] = []
    finished = threading.Event()

    def sample() -> None:
        while not finished.is_set():
            busy = psutil.cpu_percent(0.1)
            samples.append((time.time(), busy))

    with tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=sample, daemon=True).start()
        results = forseti_dist.run(job, folder, progress=False).results
        finished.set()
        stored = [path.stat().st_mtime for path in Path(folder).glob("parts/*.parquet")]
    busy = pd.Series(dict(samples))
    print(
        f"\n{len(results):,} trials of 200 settings on Adult, in {busy.index[-1] - busy.index[0]:.0f} s. "
        f"The cores were {busy.loc[min(stored) : max(stored)].mean():.0f}% busy while trials ran, "
        f"and {busy.mean():.0f}% over the whole run."
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("fairlearn", "sweep"):
        {"fairlearn": against_fairlearn, "sweep": sweep}[part]()
