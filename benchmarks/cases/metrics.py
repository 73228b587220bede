"""Metrics and audits of predictions: as functions, and as the command on a file."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from baselines import metrics as baselines
from baselines.encoding import one_hot
from benchmark import Benchmark, command
from shapes import SHAPES, Sample, sample
from sklearn.neighbors import NearestNeighbors

import forseti_dist
from forseti_dist.metrics import fairness_report, group_rates


def benchmarks(seed: int) -> Iterator[Benchmark]:
    for name, shape in SHAPES.items():
        yield from _on(name, sample(shape, seed))


def _on(name: str, data: Sample) -> Iterator[Benchmark]:
    X, y, S = data
    score = (X["n0"] * X["n1"]).rank(pct=True).round(6).to_numpy()
    table = X.join(S).assign(y=y, score=score)
    reports = {library: partial(baselines.report, library, y, score, S) for library in baselines.RATES}
    if name in ("small", "tall", "200 groups"):  # the other shapes differ in their features only
        rates = partial(group_rates, y, score, sensitive_features=S)
        yield Benchmark(
            "`group_rates`", name, rates, {who: partial(f, y, score, S) for who, f in baselines.RATES.items()}
        )
        drawn = {"Fairlearn": partial(baselines.fairlearn_rates, y, score, S, 100)}
        yield Benchmark("`group_rates`, 100 draws", name, partial(rates, draws=100), drawn)
        yield Benchmark("`fairness_report`", name, partial(fairness_report, y, score, sensitive_features=S), reports)

    some, their_scores = data.take(slice(20_000)), score[:20_000]  # ours is exact up to 25,000 rows
    ours = partial(fairness_report, some.y, their_scores, sensitive_features=some.S, features=some.X)
    yield Benchmark(
        "`consistency`, 20,000 rows at most", name, ours, {"scikit-learn": partial(_consistency, some, their_scores)}
    )

    audit = partial(forseti_dist.audit, table, label="y", score="score", sensitive="group")
    yield Benchmark("`audit`, without intervals", name, partial(audit, draws=0), reports)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scored.csv")
        arguments = "--label", "y", "--score", "score", "--sensitive", "group", "--out", Path(folder, "audit")
        ours = partial(command, "-m", "forseti_dist", "audit", path, *arguments)
        script, write = (
            partial(command, "-m", "baselines.audit_script", path),
            cache(partial(table.to_csv, path, index=False)),
        )
        scripts = {library: script(library, 0) for library in baselines.RATES}
        yield Benchmark("`forseti audit`, without intervals", name, ours("--draws", 0), scripts, prepare=(write,))
        if name in ("small", "200 groups"):
            yield Benchmark("`forseti audit`", name, ours(), {"Fairlearn": script("Fairlearn", 1000)}, prepare=(write,))


def _consistency(data: Sample, score: np.ndarray) -> float:
    """As AIF360 computes it."""
    Z, accepted = one_hot(data.X).fit_transform(data.X), score >= 0.5
    neighbours = NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(Z).kneighbors(return_distance=False)
    return 1 - np.abs(accepted - accepted[neighbours].mean(axis=1)).mean()
