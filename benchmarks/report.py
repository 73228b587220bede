"""What the report adds to the `synthetic` study, imports included, and to one of 100,000 repetitions.

python benchmarks/report.py
"""

import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import cpu_seconds_once, duration

import forseti_dist
from forseti_dist.report.writing import write_report
from forseti_dist.store import open_store

ROUNDS = 3
TARGETS = {100: "1.5 s", 100_000: "15 s, 5 MB"}


def draw(folder: Path, repetitions: int) -> tuple[float, float]:
    """CPU and wall time. The stored results are repeated to make up the number, since only drawing is timed."""
    study = forseti_dist.open_study(folder, report=False)
    stored = study.blueprint.repetitions
    copies = np.arange(repetitions // stored).repeat(len(study.results))
    results = study.results.iloc[np.tile(np.arange(len(study.results)), repetitions // stored)]
    results = results.assign(repetition=results["repetition"] + stored * copies).reset_index(drop=True)
    study = replace(study, results=results, manifest=study.blueprint.model_copy(update={"repetitions": repetitions}))
    with open_store(folder, "study") as store:
        started = time.perf_counter()
        return cpu_seconds_once(lambda: write_report(study, store)), time.perf_counter() - started


def megabytes(folder: Path, *patterns: str) -> str:
    return f"{sum(path.stat().st_size for pattern in patterns for path in folder.glob(pattern)) / 1e6:.2f} MB"


def main(folder: Path) -> None:
    forseti_dist.run("synthetic", folder, workers=0, progress=False, report=False)
    print("| repetitions | CPU | wall | report.html | with figures and tables | target |\n|---|---|---|---|---|---|")
    # A new process for each round, so that each pays for its imports.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for repetitions, target in TARGETS.items():
            rounds = [pool.submit(draw, folder, repetitions).result() for _ in range(ROUNDS)]
            cpu, wall = (duration(statistics.median(times)) for times in zip(*rounds, strict=True))
            page, whole = megabytes(folder, "report.html"), megabytes(folder, "report.html", "figures/*", "tables/*")
            print(f"| {repetitions:,} | {cpu} | {wall} | {page} | {whole} | {target} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
