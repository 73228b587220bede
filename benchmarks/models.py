"""The second paper's models on Adult, each beside a peer; and group thresholds against Fairlearn.

python benchmarks/models.py [speed] [thresholds]

Everything runs on one thread.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from pgmpy.estimators import TreeSearch
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.naive_bayes import ComplementNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, cpu_seconds_once, duration, print_header, print_row

from forseti_dist import datasets
from forseti_dist.data import frames
from forseti_dist.data.download import data_folder
from forseti_dist.data.table import Table
from forseti_dist.learners import parse_learner
from forseti_dist.learners.base import Fitted, Rows

People = tuple[pd.DataFrame, np.ndarray, pd.DataFrame]

SPLITS = 20
TOLERANCE = 0.01


def load(name: str) -> People:
    if name == "law":
        frame = pd.read_csv(data_folder() / "law_school_clean.csv").rename(columns={"male": "sex"})
        return frame.drop(columns=["sex", "race", "pass_bar"]), frame["pass_bar"].to_numpy(int), frame[["sex", "race"]]
    X, y, S, positive = datasets.load(name)
    return X.fillna("?"), (y == positive).to_numpy(int), S


def take(people: People, rows: np.ndarray) -> People:
    X, y, S = people
    return X.iloc[rows], y[rows], S.iloc[rows]


def as_table(people: People) -> Table:
    X, y, S = people
    return Table(tuple(frames.feature_column(*column) for column in X.items()), frames.group_columns(S), np.uint8(y))


def fit(settings: dict[str, Any], table: Table) -> Fitted:
    return parse_learner(settings, Path()).fit(Rows(table), 0)


def encoder(numbers: Any, sparse: bool = False) -> ColumnTransformer:
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=sparse)
    return make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=texts)


def logistic() -> LogisticRegression:
    """The fastest of scikit-learn's solvers on these tables."""
    return LogisticRegression(solver="newton-cholesky")


def compare_with_pgmpy(train: People, test: People) -> None:
    """pgmpy takes no numbers, so both sides start from binned columns of integer codes."""
    X = pd.concat([train[0].join(train[2]), test[0].join(test[2])])
    bins = fit({"kind": "tan"}, as_table(train)).bins
    whole = as_table((X[list(train[0])], np.r_[train[1], test[1]], X[list(train[2])]))
    codes = pd.DataFrame({c.name: r.encode(c) for r, c in zip(bins, whole.features + whole.sensitive, strict=True)})
    fitting, scoring = codes[: len(train[1])].assign(label=train[1]), codes[len(train[1]) :]

    def their_fit() -> DiscreteBayesianNetwork:
        tree = TreeSearch(fitting, root_node=codes.columns[0], n_jobs=1).estimate("tan", "label", show_progress=False)
        return DiscreteBayesianNetwork(tree.edges()).fit(fitting, DiscreteBayesianEstimator(prior_type="K2"))

    their_predict = cpu_seconds_once(partial(their_fit().predict_probability, scoring))  # faster than its `predict`
    binned = as_table((codes[list(train[0])].astype("category"), whole.label, codes[list(train[2])]))
    ours_fitting, ours_scoring = binned.take(fitting.index.to_numpy()), binned.take(scoring.index.to_numpy())
    for kind in ("tan", "3dbn"):
        our_fit, raw_fit = (partial(fit, {"kind": kind}, table) for table in (ours_fitting, as_table(train)))
        fits = cpu_seconds(their_fit, lambda fit=our_fit: [fit() for _ in range(20)])
        theirs, ours = fits[0], fits[1] / 20
        raw, predict = cpu_seconds(raw_fit, partial(our_fit().score, ours_scoring), rounds=21)
        print_row(f"`{kind}`: fit", ours, "pgmpy's TAN", theirs, 100)
        print_row(f"`{kind}`: fit, and bin the numbers too", raw, "pgmpy's TAN, not binning", theirs, 100)
        print_row(f"`{kind}`: predict", predict, "pgmpy's TAN", their_predict, 100)
        print_row(f"`{kind}`: both", ours + predict, "pgmpy's TAN", theirs + their_predict, 100)


def plain_slsqp(train: People, test: People) -> np.ndarray:
    X, y, S = train
    encode = encoder(StandardScaler())
    Z, groups = np.c_[encode.fit_transform(X), np.ones(len(y))], pd.get_dummies(S).to_numpy(float)
    ridge = np.r_[np.ones(Z.shape[1] - 1), 0]

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        z = Z @ w
        value = np.logaddexp(0, z).sum() - y @ z + ridge @ w**2 / 2
        return value / len(y), ((expit(z) - y) @ Z + ridge * w) / len(y)

    limits = LinearConstraint((groups - groups.mean(axis=0)).T @ Z / len(y), -0.01, 0.01)
    w = minimize(loss, np.zeros(Z.shape[1]), jac=True, method="SLSQP", constraints=limits).x
    return expit(encode.transform(test[0]) @ w[:-1] + w[-1])


def compare_speed() -> None:
    adult = load("adult")
    order = np.random.default_rng(0).permutation(len(adult[1]))
    train, test = take(adult, order[:30_000]), take(adult, order[30_000:])
    print_header()
    compare_with_pgmpy(train, test)

    def pipeline(*steps: Any) -> Callable[[], object]:
        return lambda: make_pipeline(*steps).fit(*train[:2]).predict_proba(test[0])

    for kind, peer, theirs in (
        ("logistic", "scikit-learn", pipeline(encoder(StandardScaler()), logistic())),
        ("fair_logistic", "SciPy's SLSQP", partial(plain_slsqp, train, test)),
        ("complement_nb", "scikit-learn", pipeline(encoder(KBinsDiscretizer(5), sparse=True), ComplementNB())),
        ("gaussian_nb", "scikit-learn", pipeline(encoder(StandardScaler()), GaussianNB())),
        ("decision_tree", "scikit-learn", pipeline(encoder("passthrough"), DecisionTreeClassifier(max_depth=5))),
    ):
        times = cpu_seconds(lambda kind=kind: fit({"kind": kind}, as_table(train)).score(as_table(test)), theirs)
        print_row(f"`{kind}`: from DataFrame to scores", times[0], peer, times[1])


def by_thresholds(train: People, test: People, seed: int) -> np.ndarray:
    return fit({"kind": "group_threshold", "tolerance": TOLERANCE}, as_table(train)).score(as_table(test)) >= 0.5


def by_reduction(train: People, test: People, seed: int) -> np.ndarray:
    (X, y, S), encode = train, encoder(StandardScaler())
    # Its bound is on a group's distance from the overall rate; this one allows the same gap between the two.
    bound = TOLERANCE * S.value_counts(normalize=True).max()
    model = ExponentiatedGradient(logistic(), DemographicParity(difference_bound=bound))
    model.fit(encode.fit_transform(X), y, sensitive_features=S)
    return model.predict(encode.transform(test[0]), random_state=seed)


def by_aware_reduction(train: People, test: People, seed: int) -> np.ndarray:
    """The other two methods read a row's group when they decide, so let this one do so too."""
    train, test = ((X.join(S), y, S) for X, y, S in (train, test))
    return by_reduction(train, test, seed)


def by_optimizer(train: People, test: People, seed: int) -> np.ndarray:
    (X, y, S), encode = train, encoder(StandardScaler())
    model = ThresholdOptimizer(estimator=logistic(), tol=TOLERANCE)
    model.fit(encode.fit_transform(X), y, sensitive_features=S)
    return model.predict(encode.transform(test[0]), sensitive_features=test[2], random_state=seed)


METHODS = {
    "`group_threshold`": by_thresholds,
    "ExponentiatedGradient": by_reduction,
    "the same, with the group as a feature": by_aware_reduction,
    "ThresholdOptimizer": by_optimizer,
}


def trial(method: Callable[..., np.ndarray], train: People, test: People, seed: int) -> tuple[float, float, float]:
    """Accuracy, the signed parity gap, and the time."""
    found: list[np.ndarray] = []
    seconds = cpu_seconds_once(lambda: found.append(method(train, test, seed)))
    accepted, member = found[0], test[2].to_numpy().ravel()
    return (accepted == test[1]).mean(), accepted[member].mean() - accepted[~member].mean(), seconds


def compare_thresholds() -> None:
    print(f"\nMeans of {SPLITS} splits of 70 to 30. Every method is asked for a gap of {TOLERANCE}.\n")
    print(
        "| task | method | accuracy | our lead ± its standard deviation | gap | gap's size per split | time | ratio |"
    )
    print("|---" * 8 + "|")
    for name in ("adult", "compas", "law"):
        X, y, S = load(name)
        for attribute, member in (
            ("sex", S["sex"].isin(["Male", 1])),
            ("race", S["race"].isin(["White", "Caucasian"])),
        ):
            people = X, y, member.to_frame()
            splits = enumerate(StratifiedShuffleSplit(SPLITS, test_size=0.3, random_state=0).split(X, y))
            found = [[trial(m, take(people, a), take(people, b), i) for m in METHODS.values()] for i, (a, b) in splits]
            print_methods(f"{name}, {attribute}", np.array(found).transpose(1, 2, 0))


def print_methods(task: str, found: np.ndarray) -> None:
    for method, (accuracy, gap, seconds) in zip(METHODS, found, strict=True):
        lead = found[0, 0] - accuracy
        cells = (
            task, method, f"{accuracy.mean():.4f}", f"{lead.mean():+.4f} ± {lead.std(ddof=1):.4f}",
            f"{abs(gap.mean()):.3f}", f"{np.abs(gap).mean():.3f}", duration(seconds.mean()),
            f"{seconds.mean() / found[0, 2].mean():.1f}×",
        )  # fmt: skip
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("speed", "thresholds"):
            {"speed": compare_speed, "thresholds": compare_thresholds}[part]()
