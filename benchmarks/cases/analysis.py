"""Summaries and tests of a table of results, from Python and as a command."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from baselines import comparison_script
from benchmark import Benchmark, command

import forseti_dist

PEER = "pandas, SciPy, statsmodels"


class Results(NamedTuple):
    repetitions: int
    models: int
    metrics: int
    hypotheses: int  # with none, all pairs are tested

    def __str__(self) -> str:
        tests = f"{self.hypotheses} hypotheses" if self.hypotheses else "all pairs"
        return f"{self.repetitions:,} repetitions, {self.models} models, {self.metrics} metrics, {tests}"


SMALL, LONG = Results(100, 6, 6, 4), Results(100_000, 6, 6, 4)
SHAPES = SMALL, Results(30, 12, 6, 0), Results(1000, 6, 6, 0), Results(100, 200, 30, 199), LONG


def benchmarks(seed: int) -> Iterator[Benchmark]:
    for shape in SHAPES:
        table, job = made_up(shape, seed)
        ours, theirs = partial(forseti_dist.compare, table, job), partial(comparison_script.compare, table, job)
        yield Benchmark("`compare`", str(shape), ours, {PEER: theirs})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for shape in (SMALL, LONG):
            table, job = made_up(shape, seed)
            write = partial(table.to_csv, table_file := folder / "results.csv", index=False)
            (job_file := folder / "job.json").write_text(json.dumps(job))
            ours = command("-m", "forseti_dist", "compare", table_file, "--job", job_file)
            peer = command("-m", "baselines.comparison_script", table_file, job_file)
            yield Benchmark("`forseti compare`", str(shape), ours, {f"a script with {PEER}": peer}, prepare=(write,))


def made_up(shape: Results, seed: int) -> tuple[pd.DataFrame, dict]:
    """Models that differ a little and share each repetition's luck, so that some tests stay open."""
    random = np.random.default_rng([seed, *shape])
    models = [f"model {index}" for index in range(shape.models)]
    table = pd.MultiIndex.from_product([range(shape.repetitions), models], names=["repetition", "model"])
    columns = {}
    for name in ["accuracy", "sp", "eo", *(f"metric {index}" for index in range(3, shape.metrics))]:
        level = (0.8 if name == "accuracy" else 0.2) + random.normal(0, 0.01, shape.models)
        luck = random.normal(0, 0.02, (shape.repetitions, 1))
        columns[name] = (level + luck + random.normal(0, 0.02, (shape.repetitions, shape.models))).ravel().round(6)
    hypotheses = [
        {"metric": ("sp", "accuracy")[index % 2], "better": models[1 + index], "than": models[0]}
        for index in range(shape.hypotheses)
    ]
    return table.to_frame(index=False).assign(**columns), {"design": "independent", "hypotheses": hypotheses}
