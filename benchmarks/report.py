"""What figures add to `forseti run` and `forseti run 3dbn`, and what a report of 100,000 repetitions takes.

python benchmarks/report.py
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from timing import duration

import forseti_dist
from forseti_dist.report import writing
from forseti_dist.store import open_store

ROUNDS = 3
CASES = [("synthetic", 1, "2.5 s more"), ("3dbn", 1, "8 s more"), ("synthetic", 1000, "15 s, 5 MB")]


def write(folder: Path, copies: int, with_figures: bool) -> tuple[float, float]:
    """Wall time, and the CPU time of all processes. Results are copied to make up a number, since no fit is timed."""
    study = forseti_dist.open_study(folder, report=False)
    stored, rows = study.blueprint.repetitions, len(study.results)
    results = study.results.iloc[np.tile(np.arange(rows), copies)].reset_index(drop=True)
    results["repetition"] += stored * np.arange(copies).repeat(rows)
    study = replace(
        study, results=results, blueprint=study.blueprint.model_copy(update={"repetitions": stored * copies})
    )
    figures = nullcontext() if with_figures else patch.object(writing, "drawing", lambda _: nullcontext(()))
    with open_store(folder, "study") as store, figures:
        started, used = time.perf_counter(), sum(os.times()[:4])
        writing.write_report(study, store)
        return time.perf_counter() - started, sum(os.times()[:4]) - used


def megabytes(folder: Path, *patterns: str) -> str:
    return f"{sum(path.stat().st_size for pattern in patterns for path in folder.glob(pattern)) / 1e6:.2f} MB"


def main(scratch: Path) -> None:
    print("| job | repetitions | figures | the report | figures add | in CPU time | report.html | all files | target |")
    print("|---" * 9 + "|")
    # A new process for each round, so that each pays for its imports.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for job, copies, target in CASES:
            study = forseti_dist.run(job, folder := scratch / job, workers=0, progress=False, report=False)
            rounds = [
                [pool.submit(write, folder, copies, each).result() for each in (False, True)] for _ in range(ROUNDS)
            ]
            without, whole = np.median(rounds, axis=0)
            sizes = megabytes(folder, "report.html"), megabytes(folder, "report.html", "figures/*", "tables/*")
            counts = f"{study.blueprint.repetitions * copies:,}", str(len(list(folder.glob("figures/*.svg"))))
            cells = f"`{job}`", *counts, *map(duration, (whole[0], *(whole - without))), *sizes, target
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
