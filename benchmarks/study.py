"""The study's three kinds of work beside their peers, in CPU time on one thread.

python benchmarks/study.py [repetition] [forest] [network] [curve]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import peers
from fair_trees import FairRandomForestClassifier
from timing import cpu_seconds, cpu_seconds_once, print_header, print_row

from forseti_dist import datasets
from forseti_dist.job.document import JobDocument
from forseti_dist.job.schema import Job
from forseti_dist.kinds.evaluate import evaluate
from forseti_dist.metrics import fairness_report
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier
from forseti_dist.plan import Pending, plan

TRAINING_ROWS = 30_000


def repetition() -> None:
    job = JobDocument.read("synthetic").validate(Job)
    _, planned = plan(job)
    units = list(Pending(planned, job.repetitions, {}).units(workers=1)[0])
    (whole_job,) = cpu_seconds(lambda: evaluate(planned, units), rounds=3)

    drawn = [datasets.make_synthetic(random_state=seed) for seed in range(3)]
    # The peers take as many EM steps as ours does.
    steps = [
        FairBayesianNetwork(binning="uniform").fit(X[:700], y[:700], sensitive_features=S[:700]).n_iter_
        for X, y, S, _ in drawn
    ]
    peers.repetition(drawn[0], peers.numpy_em, 1)
    for em, name, target in ((peers.pgmpy_em, "pgmpy's EM", 250), (peers.numpy_em, "EM in NumPy", 30)):
        theirs = [
            cpu_seconds_once(partial(peers.repetition, data, em, n)) for data, n in zip(drawn, steps, strict=True)
        ]
        stack = f"{name}, pyAgrum, fair-trees, Fairlearn"
        print_row("one repetition of `synthetic`", whole_job / len(units), stack, float(np.mean(theirs)), target)


def adult(seed: int = 0) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray, np.ndarray]:
    X, y, S, positive = datasets.load("adult")
    order = np.random.default_rng(seed).permutation(len(y))
    return X, (y == positive).to_numpy(int), S, order[:TRAINING_ROWS], order[TRAINING_ROWS:]


def forest() -> None:
    """Ours starts from text columns; the peer is handed its one-hot matrix for free."""
    X, y, S, train, _ = adult()
    ours_inputs = {"X": X.iloc[train], "y": y[train], "sensitive_features": S.iloc[train]}
    their_inputs = {
        "X": pd.get_dummies(X).to_numpy(np.float32)[train],
        "y": y[train],
        "Z": peers.integer_codes(S).to_numpy()[train],
    }
    for depth in (5, 10):
        settings = {"n_estimators": 100, "max_depth": depth, "theta": 0.5, "random_state": 0}
        ours, theirs = cpu_seconds(
            partial(FairForestClassifier(**settings).fit, **ours_inputs),
            partial(FairRandomForestClassifier(**settings).fit, **their_inputs),
        )
        print_row(f"forest on Adult, depth {depth}: fit", ours, "fair-trees", theirs, 5)


def network() -> None:
    X, y, S, train, test = adult()
    X_train, S_train, X_test, S_test = X.iloc[train], S.iloc[train], X.iloc[test], S.iloc[test]

    def fit_and_score() -> None:
        model = FairBayesianNetwork(binning="uniform").fit(X_train, y[train], sensitive_features=S_train)
        model.predict_proba(X_test, sensitive_features=S_test)

    (ours,) = cpu_seconds(fit_and_score)
    codes = peers.binned(X, train).join(peers.integer_codes(S)).assign(label=y)
    parents, start = peers.latent_start(codes, train, list(S))
    one_step = cpu_seconds_once(lambda: peers.pgmpy_em(codes.iloc[train], parents, start, 1))
    print_row("fair network on Adult: fit, and score 18,842 rows", ours, "one EM step of pgmpy", one_step, 100)


def curve() -> None:
    """Test AUC for the label against the largest for sex or race, as means of three splits."""
    rows = []
    for seed in range(3):
        X, y, S, train, test = adult(seed)
        one_hot, Z = pd.get_dummies(X).to_numpy(np.float32), peers.integer_codes(S).to_numpy()
        for depth in (5, 10):
            for theta in (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
                settings = {"n_estimators": 100, "max_depth": depth, "theta": theta, "random_state": seed}
                ours = FairForestClassifier(**settings).fit(X.iloc[train], y[train], sensitive_features=S.iloc[train])
                theirs = FairRandomForestClassifier(**settings).fit(one_hot[train], y[train], Z=Z[train])
                scores = {"ours": ours.predict_proba(X.iloc[test]), "fair-trees": theirs.predict_proba(one_hot[test])}
                for who, score in scores.items():
                    found = fairness_report(y[test], score[:, 1], sensitive_features=S.iloc[test])
                    rows.append((depth, theta, who, found["auc"], max(found["auc_sex"], found["auc_race"])))
    means = pd.DataFrame(rows, columns=["depth", "theta", "who", "y", "s"]).groupby(["theta", "depth", "who"]).mean()
    cells = means.apply(lambda row: f"{row['y']:.3f} / {row['s']:.3f}", axis=1)
    print(f"\nAUC_Y / largest AUC_S\n{cells.unstack(['depth', 'who']).to_string()}")


if __name__ == "__main__":
    print_header()
    parts = {part.__name__: part for part in (repetition, forest, network, curve)}
    for name in sys.argv[1:] or parts:
        parts[name]()
