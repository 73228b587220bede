"""The work that has a target above 2×, each beside the peer that the target names."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from baselines import networks
from baselines.metrics import fairlearn_rates
from baselines.repetition import repetition
from benchmark import Benchmark
from fair_trees import FairRandomForestClassifier
from shapes import Shape, adult, sample

from forseti_dist import datasets
from forseti_dist.data import frames
from forseti_dist.data.table import Table
from forseti_dist.execution.trials.pending import PendingTrials
from forseti_dist.job.document import JobDocument
from forseti_dist.job.plan import plan
from forseti_dist.job.schema import Job
from forseti_dist.metrics import group_rates
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier
from forseti_dist.models.kinds import parse_learner
from forseti_dist.models.learner import FitCache

REPETITIONS = 3


def benchmarks(seed: int) -> Iterator[Benchmark]:
    for part in (_repetitions, _forests, _fair_network, _tan, _rates):
        yield from part(seed)


def _repetitions(seed: int) -> Iterator[Benchmark]:
    job = JobDocument.read("synthetic", {"seed": seed}).validate(Job)
    _, planned = plan(job)
    (trials,) = PendingTrials(planned, job.repetitions, {}).round(workers=1).groups
    batch = trials._replace(items=trials.items[-REPETITIONS:])
    drawn = [datasets.make_synthetic(random_state=seed + turn) for turn in range(REPETITIONS)]
    # The peers take as many EM steps as ours does.
    steps = [
        FairBayesianNetwork(binning="uniform").fit(X[:700], y[:700], sensitive_features=S[:700]).n_iter_
        for X, y, S, _ in drawn
    ]

    def theirs(em: Callable) -> None:
        for data, count in zip(drawn, steps, strict=True):
            repetition(data, em, count)

    warm_up = cache(partial(repetition, drawn[0], networks.numpy_em, 1))
    for em, name, target in ((networks.pgmpy_em, "pgmpy's EM", 250), (networks.numpy_em, "EM in NumPy", 30)):
        peer = {f"{name}, pyAgrum, fair-trees, Fairlearn": partial(theirs, em)}
        yield Benchmark(
            f"{REPETITIONS} repetitions",
            "`synthetic`",
            partial(batch.run, planned[0], nullcontext),
            peer,
            target,
            (warm_up,),
        )


def _forests(seed: int) -> Iterator[Benchmark]:
    """On one thread. Ours starts from text columns; the peer is handed its one-hot matrix for free."""
    data, train, _ = adult(seed)
    X, y, S = data.take(train)
    matrix, Z = pd.get_dummies(X).to_numpy(np.float32), networks.integer_codes(S).to_numpy()
    for depth in (5, 10):
        settings = {"n_estimators": 100, "max_depth": depth, "theta": 0.5, "random_state": 0}
        ours = partial(FairForestClassifier(**settings).fit, X, y, sensitive_features=S)
        theirs = partial(FairRandomForestClassifier(**settings).fit, matrix, y, Z=Z)
        yield Benchmark(f"forest of depth {depth}: fit", "Adult", ours, {"fair-trees": theirs}, 5)


def _fair_network(seed: int) -> Iterator[Benchmark]:
    data, train, test = adult(seed)
    (X, y, S), (X_test, _, S_test) = data.take(train), data.take(test)

    def ours() -> None:
        model = FairBayesianNetwork(binning="uniform").fit(X, y, sensitive_features=S)
        model.predict_proba(X_test, sensitive_features=S_test)

    codes = networks.binned(data.X, train).join(networks.integer_codes(data.S)).assign(label=data.y)
    parents, start = networks.latent_start(codes, train, list(S))
    one_step = partial(networks.pgmpy_em, codes.iloc[train], parents, start, 1)
    yield Benchmark("fair network: fit and score", "Adult", ours, {"one EM step of pgmpy": one_step}, 100)


def _tan(seed: int) -> Iterator[Benchmark]:
    """From columns in memory, as in a study. pgmpy takes no numbers, so it is handed ours after binning."""
    (X, y, S), train, test = adult(seed)
    table = Table(tuple(frames.feature_column(*column) for column in X.items()), frames.group_columns(S), np.uint8(y))
    fitting, scoring, columns = table.take(train), table.take(test), table.features + table.sensitive
    bins = parse_learner({"kind": "tan"}, Path()).fit(FitCache(fitting), 0).bins
    codes = pd.DataFrame({column.name: rule.encode(column) for rule, column in zip(bins, columns, strict=True)})
    their_fit = partial(networks.pgmpy_tan, codes.assign(label=y).iloc[train])
    their_score = partial(their_fit().predict_probability, codes.iloc[test])  # faster than its `predict`
    for kind in ("tan", "3dbn"):
        learner = parse_learner({"kind": kind}, Path())
        fit = partial(lambda learner: learner.fit(FitCache(fitting), 0), learner)
        yield Benchmark(f"`{kind}`: bin and fit", "Adult", fit, {"pgmpy's TAN": their_fit}, 100)
        yield Benchmark(f"`{kind}`: score", "Adult", partial(fit().score, scoring), {"pgmpy's TAN": their_score}, 100)


def _rates(seed: int) -> Iterator[Benchmark]:
    for rows, draws, target in ((1_000_000, 0, 50), (18_842, 100, 200)):
        X, y, S = sample(Shape(rows, 1, 1, values=4), seed)
        inputs, S = (y, X["n0"].rank(pct=True).to_numpy()), S.join(X["t0"])
        ours = partial(group_rates, *inputs, sensitive_features=S, draws=draws)
        theirs = {"Fairlearn": partial(fairlearn_rates, *inputs, S, draws)}
        yield Benchmark("`group_rates`" + f", {draws} draws" * bool(draws), f"{rows:,} rows", ours, theirs, target)
