"""Each model from a DataFrame with text columns: fitting, scoring all rows, and scoring one."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from baselines import models as baselines
from baselines.encoding import binner, one_hot
from baselines.networks import AgrumTan, LatentNetwork
from benchmark import Benchmark
from shapes import SHAPES, Sample, sample
from sklearn.naive_bayes import CategoricalNB, ComplementNB
from sklearn.preprocessing import KBinsDiscretizer

from forseti_dist import models
from forseti_dist.models.estimator.base import Classifier
from forseti_dist.models.kinds import parse_learner

SOLVERS = ("newton-cholesky", "lbfgs")
# Models that are to score are fitted on this many cells, since some peers would take minutes on all.
CELLS_TO_FIT = 300_000


class Kind(Classifier):
    """A kind that only jobs offer, given the same DataFrames."""

    def __init__(self, kind: str) -> None:
        self.kind, self.sensitive = kind, None

    def as_learner(self) -> Any:
        return parse_learner({"kind": self.kind}, Path())


class Ours:
    def __init__(self, estimator: Classifier) -> None:
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: np.ndarray, S: pd.DataFrame) -> Self:
        self.estimator.fit(X, y, sensitive_features=S)
        return self

    def score(self, X: pd.DataFrame, S: pd.DataFrame) -> np.ndarray:
        return self.estimator.predict_proba(X, sensitive_features=S)


def contenders(data: Sample) -> Iterator[tuple[str, Classifier, dict[str, Callable[[], Any]]]]:
    def scikit(encoder: Callable, model: Any) -> dict[str, Callable[[], Any]]:
        return {"scikit-learn": partial(baselines.Encoded, encoder, model)}

    @cache
    def em_steps() -> int:
        return Ours(models.FairBayesianNetwork()).fit(*data.take(slice(5000))).estimator.n_iter_

    yield "`NaiveBayes`", models.NaiveBayes(), scikit(binner, CategoricalNB())
    yield "`TreeAugmentedNaiveBayes`", models.TreeAugmentedNaiveBayes(), {"pyAgrum": AgrumTan}
    yield "`DebiasedBayesianNetwork`", models.DebiasedBayesianNetwork(), {"pyAgrum": AgrumTan}
    yield "`FairBayesianNetwork`", models.FairBayesianNetwork(), {"pyAgrum, NumPy": lambda: LatentNetwork(em_steps())}
    yield "`NNaiveBayes`", models.NNaiveBayes(), {"scikit-learn": baselines.BayesPerGroup}
    tree = {"theta": 0.5, "max_depth": 5, "random_state": 0}
    yield (
        "`FairTreeClassifier`",
        models.FairTreeClassifier(**tree),
        {"fair-trees": partial(baselines.FairTrees, **tree)},
    )
    for title, trees, changes in (("", 100, {}), (", 20 unlimited trees", 20, {"max_depth": None, "theta": 0.2})):
        forest = tree | changes | {"n_jobs": -1}
        peer = {"fair-trees": partial(baselines.FairTrees, trees, **forest)}
        yield f"`FairForestClassifier`{title}", models.FairForestClassifier(trees, **forest), peer
    yield "`FairLogisticRegression`", models.FairLogisticRegression(), {"SciPy": baselines.CovarianceBound}
    optimizers = {f"Fairlearn ({solver})": partial(baselines.Thresholds, solver) for solver in SOLVERS}
    yield "`GroupThresholdClassifier`", models.GroupThresholdClassifier(), optimizers
    yield "`logistic`", Kind("logistic"), {f"scikit-learn ({s})": partial(baselines.logistic, s) for s in SOLVERS}
    indicators = partial(one_hot, of_numbers=KBinsDiscretizer(5), sparse=True)
    yield "`complement_nb`", Kind("complement_nb"), scikit(indicators, ComplementNB())


def benchmarks(seed: int) -> Iterator[Benchmark]:
    for name, shape in SHAPES.items():
        data = sample(shape, seed)
        # Each category's first row too, since some peers refuse new ones.
        is_first = pd.DataFrame(
            {text: ~values.duplicated() for text, values in data.X[data.texts].join(data.S).items()}
        )
        few = data.take(np.flatnonzero(is_first.any(axis=1) | (data.X.index < CELLS_TO_FIT // data.X.shape[1])))
        for title, estimator, peers in contenders(data):
            makers = {"ours": partial(Ours, estimator), **peers}
            fits = {who: partial(_fit, make, data) for who, make in makers.items()}
            yield Benchmark(f"{title}: fit", name, fits.pop("ours"), fits)
            fitted = {who: cache(partial(_fit, make, few)) for who, make in makers.items()}
            for work, rows in (("score", data), ("score one row", data.take(slice(1)))):
                scores = {who: partial(_score, model, rows) for who, model in fitted.items()}
                yield Benchmark(f"{title}: {work}", name, scores.pop("ours"), scores, prepare=tuple(fitted.values()))


def _fit(make: Callable[[], Any], data: Sample) -> Any:
    return make().fit(*data)


def _score(fitted: Callable[[], Any], data: Sample) -> np.ndarray:
    return fitted().score(data.X, data.S)
