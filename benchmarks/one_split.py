"""One trial on 2,000,000 rows, on one thread and on all cores: its fit, and the whole with its metrics."""

import statistics
from contextlib import nullcontext

from shapes import SHAPES, sample
from timing import duration

from forseti_dist.api.running import prepare
from forseti_dist.base.threads import cores
from forseti_dist.execution.trials.evaluate import Trials
from forseti_dist.job.document import JobDocument

ROUNDS = 3

if __name__ == "__main__":
    X, y, S = sample(SHAPES["tall"], 0)
    data = {"frame": X.join(S).assign(y=y), "label": "y", "sensitive": "group"}
    models = {kind: {"kind": kind} for kind in ("fair_forest", "3dbn", "logistic")}
    _, manifest, planned, _ = prepare(JobDocument.read({"data": data, "repetitions": 1, "models": models}))
    print(f"| model | fit, one thread | on {cores()} | whole trial, one thread | on {cores()} |\n" + "|---" * 5 + "|")
    for kind, key in manifest.datasets[0].keys.items():
        turns = [next(Trials(threads).run(planned[0], (key,), 0, nullcontext)) for threads in (1, cores()) * ROUNDS]
        medians = (
            statistics.median(row[column] for row in turns[side::2])
            for column in ("fit_seconds", "trial_seconds")
            for side in (0, 1)
        )
        print(f"| `{kind}` | {' | '.join(map(duration, medians))} |", flush=True)
