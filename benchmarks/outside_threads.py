"""A study of LightGBM on two workers: with its default threads against `n_jobs=1`."""

import os
import statistics
import tempfile
import time
from unittest.mock import patch

from timing import duration

import forseti_dist
from forseti_dist.base.threads import cores

ROUNDS, TARGET = 3, 1.1
JOB = {"data": {"synthetic": {"rows": 20_000}}, "repetitions": 60}
ONE_THREAD = "`n_jobs=1`"
CASES = {
    ONE_THREAD: ({"n_jobs": 1}, {}),
    "its defaults": ({}, {}),
    "its defaults, with `OMP_NUM_THREADS` exported": ({}, {"OMP_NUM_THREADS": str(cores())}),
    "`n_jobs=8`": ({"n_jobs": 8}, {}),
}


def seconds(parameters: dict[str, int], variables: dict[str, str]) -> float:
    job = JOB | {"models": {"boosted": {"kind": "lightgbm.LGBMClassifier", "verbose": -1, **parameters}}}
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, variables):
        started = time.perf_counter()
        assert forseti_dist.run(job, folder, workers=2, progress=False, report=False).failures.empty
        return time.perf_counter() - started


if __name__ == "__main__":
    seconds(*CASES[ONE_THREAD])  # imports and compiles
    rounds = [{name: seconds(*case) for name, case in CASES.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in CASES}
    print(f"| LightGBM with | whole study | against {ONE_THREAD} | target |\n|---|---|---|---|")
    for name, median in medians.items():
        ratio = median / medians[ONE_THREAD]
        target = "" if name == ONE_THREAD else f"{TARGET}×{'' if ratio <= TARGET else ', **missed**'}"
        print(f"| {name} | {duration(median)} | {ratio:.2f}× | {target} |")
