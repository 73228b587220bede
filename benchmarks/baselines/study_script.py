"""A study as a script: three models on resplits, on all cores, with their metrics and a test."""

import sys

import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import wilcoxon
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from baselines.encoding import binner
from baselines.metrics import report
from baselines.models import Encoded, FairTrees, logistic


def repetition(table: pd.DataFrame, seed: int, threads: int, only_forest: bool) -> list[dict]:
    X, y, S = table.drop(columns=["y", "group"]), table["y"].to_numpy(), table[["group"]]
    X_train, X_test, y_train, y_test, S_train, S_test = train_test_split(X, y, S, test_size=0.3, random_state=seed)
    models = {"forest": FairTrees(100, max_depth=5, theta=0.5, n_jobs=threads)}
    if not only_forest:
        bayes = make_pipeline(FunctionTransformer(abs), CategoricalNB())  # it refuses the -1 of a new category
        models |= {"nb": Encoded(binner, bayes), "logistic": logistic("lbfgs")}
    return [
        {"model": name} | report("Aequitas", y_test, model.fit(X_train, y_train, S_train).score(X_test, S_test), S_test)
        for name, model in models.items()
    ]


def study(table: pd.DataFrame, repetitions: int, processes: int) -> pd.DataFrame:
    """A single split has only the forest, with a thread per core."""
    is_single = repetitions == 1
    tasks = (delayed(repetition)(table, seed, -1 if is_single else 1, is_single) for seed in range(repetitions))
    results = pd.DataFrame(row for rows in Parallel(1 if is_single else processes)(tasks) for row in rows)
    summary = results.groupby("model").agg(["mean", "std"])
    if not is_single:
        summary.attrs["test"] = wilcoxon(
            *(results.query("model == @name")["tpr"].to_numpy() for name in ("forest", "nb"))
        )
    return summary


if __name__ == "__main__":
    print(study(pd.read_csv(sys.argv[1], engine="pyarrow"), int(sys.argv[2]), int(sys.argv[3])))
