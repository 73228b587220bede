"""The explainers beside pymoo, DiCE, exhaustive search and scikit-learn, on Adult and COMPAS.

python benchmarks/explain.py [inspection] [pymoo] [dice] [exhaustive] [workers]

Ours is always timed through its public functions, from DataFrames, with all of its set-up.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial

import explain_peers as peers
import moocore
import numpy as np
import pandas as pd
from sklearn import inspection
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from timing import cpu_seconds, cpu_seconds_once, print_header, print_row

from forseti_dist import datasets, explain
from forseti_dist.metrics import make_scorer
from forseti_dist.models import FairBayesianNetwork, FairForestClassifier, NaiveBayes

SENSITIVE = ["sex", "race"]
OURS = ("naive Bayes", "fair network", "fair forest")
TRAINING_ROWS = {"adult": 30_000, "compas": 5_000}

counterfactuals = partial(explain.counterfactuals, fixed=SENSITIVE, workers=0, progress=False)


@cache
def split(dataset: str, binned: bool) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]:
    """Training rows and labels, then test rows and labels. Binned numbers have five equal widths."""
    X, y, S, positive = datasets.load(dataset)
    X, y, size = X.join(S).fillna("?"), (y == positive).astype(int), TRAINING_ROWS[dataset]
    if binned:
        X = X.assign(**{name: pd.cut(values, 5).astype(str) for name, values in X.select_dtypes("number").items()})
    return X[:size], y[:size], X[size:], y[size:]


@cache
def fitted(name: str, dataset: str = "adult", binned: bool = False) -> object:
    X, y, *_ = split(dataset, binned)
    texts = list(X.select_dtypes(exclude="number"))
    dummies = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), texts), remainder=StandardScaler())
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return {
        "naive Bayes": NaiveBayes(use_sensitive=True, sensitive=SENSITIVE),
        "fair network": FairBayesianNetwork(sensitive=SENSITIVE),
        "fair forest": FairForestClassifier(theta=0.3, sensitive=SENSITIVE, random_state=0),
        "logistic pipeline": make_pipeline(dummies, LogisticRegression(max_iter=1000)),
        "boosted pipeline": make_pipeline(
            make_column_transformer((codes, texts), remainder="passthrough"),
            HistGradientBoostingClassifier(random_state=0),
        ),
    }[name].fit(X, y)


def rejected(name: str, count: int, dataset: str = "adult", binned: bool = False) -> pd.DataFrame:
    test = split(dataset, binned)[2]
    return test[fitted(name, dataset, binned).predict(test) == 0][:count]


def matrix_scorer(name: str, model: object, coded: peers.Coded) -> peers.Scorer:
    return coded.core_scorer(model) if name in OURS else lambda matrix: model.predict_proba(coded.frame(matrix))[:, 1]


def compare_inspection() -> None:
    print_header()
    _, _, test, labels = split("adult", False)
    for name in ("naive Bayes", "fair forest", "logistic pipeline", "boosted pipeline"):
        for size in (200, len(test)):
            rounds = 3 if size < len(test) or name == "naive Bayes" else 1
            race_inspection(f"{name}, {size:,} rows", fitted(name), test[:size], labels[:size], ["age", "sex"], rounds)
    compare_on_codes()
    compare_on_numbers()
    model, scorer = fitted("naive Bayes"), make_scorer("intersectional_parity", sensitive=SENSITIVE)
    ours = partial(explain.permutation_importance, model, test, labels, metric="intersectional_parity")
    theirs = partial(inspection.permutation_importance, model, test, labels, scoring=scorer, n_repeats=10)
    our_time, their_time = cpu_seconds(ours, theirs, rounds=3)
    print_row(f"importance for parity, naive Bayes, {len(test):,} rows", our_time, "scikit-learn", their_time)


def race_inspection(title: str, model: object, X: pd.DataFrame, y: pd.Series, varied: list[str], rounds: int) -> None:
    ours = partial(explain.permutation_importance, model, X, y)
    theirs = partial(inspection.permutation_importance, model, X, y, scoring="balanced_accuracy", n_repeats=10)
    our_time, their_time = cpu_seconds(ours, theirs, rounds=rounds)
    print_row(f"importance, {title}", our_time, "scikit-learn", their_time, 5 if isinstance(model, NaiveBayes) else 2)
    for column in varied:
        is_text = column in SENSITIVE
        rows = X if is_text else X.astype({column: float})  # scikit-learn refuses a column of integers
        ours = partial(explain.ice, model, rows, column)
        grid = {
            "custom_values": {column: ours()[1].index.to_numpy()},
            "categorical_features": [column] * is_text or None,
        }
        theirs = partial(inspection.partial_dependence, model, rows, [column], kind="both", method="brute", **grid)
        our_time, their_time = cpu_seconds(ours, theirs, rounds=rounds)
        print_row(f"ICE of {column}, {title}", our_time, "scikit-learn", their_time)


def compare_on_codes() -> None:
    """scikit-learn at its quickest: its own naive Bayes, on an array that is binned and coded beforehand."""
    train, y, test, labels = split("adult", True)
    encoder = OrdinalEncoder(dtype=np.int64).fit(pd.concat([train, test]))
    rival, codes = CategoricalNB().fit(encoder.transform(train), y), encoder.transform(test)
    ours = partial(explain.permutation_importance, fitted("naive Bayes", binned=True), test, labels)
    foreign = partial(explain.permutation_importance, rival, codes, labels.to_numpy())
    theirs = partial(
        inspection.permutation_importance, rival, codes, labels.to_numpy(), scoring="balanced_accuracy", n_repeats=10
    )
    our_time, foreign_time, their_time = cpu_seconds(ours, foreign, theirs)
    peer = "scikit-learn, CategoricalNB on codes"
    print_row(f"importance, naive Bayes, {len(test):,} binned rows", our_time, peer, their_time, 5)
    print_row(f"importance, CategoricalNB, {len(test):,} binned rows", foreign_time, peer, their_time, 5)


def compare_on_numbers(rows: int = 50_000) -> None:
    """Our hardest case: no row or value repeats, and the model costs next to nothing."""
    X, y, *_ = datasets.make_synthetic(rows, random_state=0)
    model = LogisticRegression().fit(X, y)
    race_inspection(f"bare logistic, {rows:,} rows of floats", model, X, y, ["x1"], rounds=3)


def timed(work: Callable[[], object]) -> tuple[object, float]:
    results = []
    seconds = cpu_seconds_once(lambda: results.append(work()))
    return results[0], seconds


def hypervolume(objectives: np.ndarray, columns: int) -> float:
    """Of o2, o3 and o4, each as a share of its worst, among candidates that reach the outcome."""
    return moocore.hypervolume(objectives / [1, columns, 1], ref=[1, 1, 1]) if len(objectives) else 0.0


def compare_with_pymoo(count: int = 20) -> None:
    print_header()
    cases = [("naive Bayes", True), *((name, False) for name in (*OURS, "logistic pipeline"))]
    volumes = [race_pymoo(name, binned, count) for name, binned in cases]
    print("\n| mean hypervolume | ours | pymoo, 4 objectives | pymoo, o1 as constraint | rows where ours is as good |")
    print("|---|---|---|---|---|", *volumes, sep="\n")


def race_pymoo(name: str, binned: bool, count: int) -> str:
    """pymoo's time leaves out coding the reference and building its index, and is its quicker form's."""
    model, train = fitted(name, binned=binned), split("adult", binned)[0]
    rows, coded = rejected(name, 5 * count, binned=binned), peers.Coded(train)
    score, times, volumes = matrix_scorer(name, model, coded), [], []
    for index, row in enumerate(coded.encode(rows[:count])):
        ours = partial(counterfactuals, model, rows[index : index + 1], train)
        rivals = [timed(partial(peers.pymoo_front, coded, score, row, SENSITIVE, form)) for form in (False, True)]
        times.append([*cpu_seconds(ours, rounds=3), *(seconds for _, seconds in rivals)])
        fronts = [coded.encode(ours()), *(front for front, _ in rivals)]
        volumes.append([hypervolume(coded.objectives(front, row), len(row)) for front in fronts])
    alone, *theirs = np.median(times, axis=0)
    together = cpu_seconds_once(partial(counterfactuals, model, rows, train)) / len(rows)
    title = f"{name}, {'binned ' * binned}Adult"
    print_row(f"{title}: one row", alone, "pymoo, o4 by SciPy's k-d tree", unaided_seconds(train, score, rows[:3]), 10)
    print_row(f"{title}: one row", alone, "pymoo, o4 by our index", min(theirs), 10)
    print_row(f"{title}: each of {len(rows)} rows", together, "pymoo, o4 by our index", min(theirs), 10)
    as_good = sum(ours >= max(others) - 1e-9 for ours, *others in volumes)
    return f"| {title} | {' | '.join(f'{mean:.4f}' for mean in np.mean(volumes, axis=0))} | {as_good} of {count} |"


def unaided_seconds(train: pd.DataFrame, score: peers.Scorer, rows: pd.DataFrame) -> float:
    coded = peers.Coded(train, with_our_index=False)
    runs = [partial(peers.pymoo_front, coded, score, row, SENSITIVE, constrained=True) for row in coded.encode(rows)]
    return float(np.median(list(map(cpu_seconds_once, runs))))


def compare_with_dice(count: int = 10) -> None:
    print_header()
    train, lines = split("adult", False)[0], []
    for name in ("naive Bayes", "logistic pipeline"):
        model, rows = fitted(name), rejected(name, count)
        singles = [rows[index : index + 1] for index in range(count)]
        ours = np.array([counterfactuals(model, row, train)["o3"].min() for row in singles])
        our_time = np.median([cpu_seconds_once(partial(counterfactuals, model, row, train)) for row in singles])
        for method in ("random", "genetic"):
            explainer = peers.dice_explainer(model, train, method)
            runs = [timed(partial(peers.dice_changes, explainer, row, SENSITIVE)) for row in singles]
            theirs, their_times = np.transpose(runs)
            print_row(f"{name}, Adult: one row", our_time, f"DiCE, {method}", np.median(their_times))
            no_more = (ours <= np.nan_to_num(theirs, nan=np.inf)).sum()
            lines.append(f"| {name} | {ours.mean():.1f} | {method} | {np.nanmean(theirs):.1f} | {no_more} of {count} |")
    print("\n| fewest changes | ours | DiCE's method | DiCE's | rows where ours needs no more |")
    print("|---|---|---|---|---|", *lines, sep="\n")


def compare_with_exhaustive(count: int = 200) -> None:
    print("| binned data | model | rejected rows | that 3 changes can help | sparsest found |\n|---|---|---|---|---|")
    for dataset in TRAINING_ROWS:
        train = split(dataset, True)[0]
        coded = peers.Coded(train)
        for name in (*OURS, "boosted pipeline"):
            model, rows = fitted(name, dataset, True), rejected(name, count, dataset, True)
            score = matrix_scorer(name, model, coded)
            truth = np.array([peers.fewest_changes(coded, score, row, SENSITIVE) for row in coded.encode(rows)])
            ours = counterfactuals(model, rows, train).groupby("row")["o3"].min().reindex(rows.index)
            print(f"| {dataset} | {name} | {len(rows)} | {(truth > 0).sum()} | {(ours == truth).sum()} |", flush=True)


def compare_workers(count: int = 5000) -> None:
    model, train, rows = fitted("naive Bayes"), split("adult", False)[0], rejected("naive Bayes", count)
    print("| rows | workers | wall time | counterfactuals | same as in process |\n|---|---|---|---|---|")
    results = []
    for workers in (0, 1, None):
        started = time.perf_counter()
        results.append(counterfactuals(model, rows, train, workers=workers, progress=True))
        seconds, shown = time.perf_counter() - started, "default" if workers is None else workers
        same = results[-1].equals(results[0])
        print(f"| {len(rows):,} | {shown} | {seconds:.1f} s | {len(results[-1]):,} | {same} |", flush=True)


PARTS = {
    "inspection": compare_inspection,
    "pymoo": compare_with_pymoo,
    "dice": compare_with_dice,
    "exhaustive": compare_with_exhaustive,
    "workers": compare_workers,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
        print()
