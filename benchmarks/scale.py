"""Time and peak memory of `forseti run` on a large CSV file, with every process of the run counted.

python benchmarks/scale.py [ROWS]...
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

JOB = """
data: {path: table.csv, label: approved, positive: "yes", sensitive: [sex, region]}
repetitions: 2
models:
  nb: {kind: naive_bayes}
  fair_bn: {kind: fair_bn}
  forest: {kind: fair_forest}
"""
ROWS_AT_ONCE = 250_000


def table(rows: int, random: np.random.Generator) -> pa.Table:
    """Twenty features, of which four are text, besides the label and the two attributes."""
    sex, region = random.integers(0, 2, rows), random.integers(0, 5, rows)
    merit = random.normal(0.4 * sex + 0.1 * region, 1)
    noisy = merit + random.normal(0, 2, (20, rows))
    levels = np.array([f"level {level}" for level in range(12)])
    return pa.table(
        {
            **{f"number_{index}": values.round(4) for index, values in enumerate(noisy[:16])},
            **{
                f"text_{index}": levels[np.clip(values + 6, 0, 11).astype(int)]
                for index, values in enumerate(noisy[16:])
            },
            "sex": np.array(["f", "m"])[sex],
            "region": np.array(list("abcde"))[region],
            "approved": np.where(merit + random.normal(0, 0.7, rows) > 0.5, "yes", "no"),
        }
    )


def memory_in_use(process: psutil.Process) -> int:
    """A page that processes share counts once."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def measure(rows: int, folder: Path) -> tuple[float, int]:
    random = np.random.default_rng(0)
    with pa.csv.CSVWriter(folder / "table.csv", table(1, random).schema) as file:
        for start in range(0, rows, ROWS_AT_ONCE):
            file.write(table(min(ROWS_AT_ONCE, rows - start), random))
    (folder / "job.yaml").write_text(JOB)
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, "-m", "forseti_dist", "run", "job.yaml"], cwd=folder, stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            peak = max(peak, memory_in_use(run))
            time.sleep(0.2)
    assert run.returncode == 0
    return time.perf_counter() - started, peak


if __name__ == "__main__":
    print("| rows | time | per million rows | peak memory |\n|---|---|---|---|")
    for size in map(int, sys.argv[1:] or (500_000, 5_000_000)):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, memory = measure(size, Path(scratch))
        print(f"| {size:,} | {seconds:.0f} s | {seconds / size * 1e6:.0f} s | {memory / 1e9:.2f} GB |", flush=True)
