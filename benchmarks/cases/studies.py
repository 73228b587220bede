"""A whole study, from the table to its tests: through `forseti_dist.run`, and as the command on a file."""

import json
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from baselines.study_script import study
from benchmark import Benchmark, command
from shapes import SHAPES, sample

import forseti_dist

FOREST = {"forest": {"kind": "fair_forest"}}
THREE_MODELS = {
    "models": FOREST | {"nb": {"kind": "naive_bayes"}, "logistic": {"kind": "logistic"}},
    "hypotheses": [{"metric": "eo", "better": "forest", "than": "nb"}],
}
PEERS = {"a script (one process)": 1, "a script (joblib)": -1}


def benchmarks(seed: int) -> Iterator[Benchmark]:
    for name, shape in SHAPES.items():
        X, y, S = sample(shape, seed)
        table = X.join(S).assign(y=y)
        if name == "tall":
            work, job, peers = "one split, a forest", {"repetitions": 1, "models": FOREST}, {"a script (threads)": 1}
        else:
            work, job = "10 splits, 3 models", {"repetitions": 10, **THREE_MODELS}
            peers = PEERS if name == "small" else dict([*PEERS.items()][1:])
        roles = {"label": "y", "sensitive": "group"}
        ours = partial(_in_new_folder, job | {"data": {"frame": table, **roles}})
        theirs = {peer: partial(study, table, job["repetitions"], jobs) for peer, jobs in peers.items()}
        yield Benchmark(f"`run`, {work}", name, ours, theirs)

        with tempfile.TemporaryDirectory() as folder:
            path, job_file = Path(folder, "table.csv"), Path(folder, "job.yaml")
            job_file.write_text(json.dumps(job | {"data": {"path": path.name, **roles}}))
            theirs = {
                who: command("-m", "baselines.study_script", path, job["repetitions"], n) for who, n in peers.items()
            }
            write = cache(partial(table.to_csv, path, index=False))
            yield Benchmark(f"`forseti run`, {work}", name, partial(_command, job_file), theirs, prepare=(write,))


def _in_new_folder(job: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        assert forseti_dist.run(job, folder, progress=False).failures.empty


def _command(job_file: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command("-m", "forseti_dist", "run", job_file, "--out", folder)()
