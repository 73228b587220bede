"""Each estimator and `fairness_report` on DataFrames with text columns, small and large, beside a peer.

python benchmarks/estimators.py [ROWS]...

Both sides start from the same frame, so the peers' encoding is timed too.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import peers
from fair_trees import FairDecisionTreeClassifier, FairRandomForestClassifier
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder
from timing import cpu_seconds, print_header, print_row

from forseti_dist.metrics import fairness_report
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier, FairTreeClassifier, NaiveBayes

NUMBERS, TEXTS = [f"n{i}" for i in range(6)], [f"t{i}" for i in range(6)]


def loans(rows: int) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Skewed numbers and text columns that share a hidden cause, which depends on the groups."""
    random = np.random.default_rng(rows)
    sex, region = random.integers(0, 2, rows), random.integers(0, 4, rows)
    merit = random.normal(0.4 * sex + 0.1 * region, 1)
    noisy = merit + random.normal(0, 1.5, (12, rows))
    columns = dict(zip(NUMBERS, np.exp(noisy[:6] / 2), strict=True))
    for index, name in enumerate(TEXTS):
        levels = np.array([f"level {level}" for level in random.permutation(3 + 2 * index)])
        columns[name] = levels[np.clip(noisy[6 + index] + len(levels) / 2, 0, len(levels) - 1).astype(int)]
    S = pd.DataFrame({"sex": np.array(["f", "m"])[sex], "region": np.array(list("nesw"))[region]})
    return pd.DataFrame(columns), (merit + random.normal(0, 0.7, rows) > 0.5).astype(int), S


def one_hot(model: object) -> Pipeline:
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), TEXTS), remainder="passthrough")
    return Pipeline([("encode", encoder), ("model", model)])


def compare(rows: int) -> None:
    X, y, S = loans(rows)

    def row(work: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object]) -> None:
        our_time, their_time = cpu_seconds(ours, theirs, rounds=7 if rows < 50_000 else 1)
        print_row(f"{work}, {rows:,} rows", our_time, peer, their_time)

    encoder = make_column_transformer((KBinsDiscretizer(5, encode="ordinal"), NUMBERS), (OrdinalEncoder(), TEXTS))
    Z = {"model__Z": peers.integer_codes(S).to_numpy()}
    forest = {"n_estimators": 100, "max_depth": 5, "theta": 0.5, "random_state": 0}
    for name, model, peer, rival, passed in (
        ("naive Bayes", NaiveBayes(), "scikit-learn", make_pipeline(encoder, CategoricalNB()), {}),
        ("tree", FairTreeClassifier(), "fair-trees", one_hot(FairDecisionTreeClassifier(max_depth=5, theta=0.5)), Z),
        ("forest", FairForestClassifier(**forest), "fair-trees", one_hot(FairRandomForestClassifier(**forest)), Z),
    ):
        row(f"{name}: fit", partial(model.fit, X, y, sensitive_features=S), peer, partial(rival.fit, X, y, **passed))
        row(f"{name}: score", partial(model.predict_proba, X), peer, partial(rival.predict_proba, X))

    network = FairBayesianNetwork(binning="uniform").fit(X, y, sensitive_features=S)

    def their_network() -> None:
        everyone = np.arange(rows)
        codes = peers.binned(X, everyone).join(peers.integer_codes(S)).assign(label=y)
        parents, start = peers.latent_start(codes, everyone, list(S))
        peers.numpy_em(codes, parents, start, network.n_iter_)

    row("fair network: fit", partial(network.fit, X, y, sensitive_features=S), "pyAgrum, EM in NumPy", their_network)
    score = network.predict_proba(X, sensitive_features=S)[:, 1]
    ours = partial(fairness_report, y, score, sensitive_features=S)
    row("`fairness_report`", ours, "Fairlearn, scikit-learn", partial(peers.report, y, score, S))


if __name__ == "__main__":
    print_header()
    for size in map(int, sys.argv[1:] or (200, 200_000)):
        compare(size)
