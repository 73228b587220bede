"""`forseti predict` beside a pandas and scikit-learn script that does the same, by each command's CPU time.

Both read the training file, fit, read the new file, and write it out with scores and decisions.
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import duration

import forseti_dist

MODELS = {"logistic": {"kind": "logistic"}, "sklearn": {"kind": "sklearn.linear_model.LogisticRegression"}}
SCRIPT = """
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

train, new = pd.read_csv("train.csv"), pd.read_csv("new.csv")
X = train.drop(columns=["id", "sex", "approved"])
encoder = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
)
score = make_pipeline(encoder, LogisticRegression()).fit(X, train["approved"]).predict_proba(new[X.columns])[:, 1]
decision = pd.Series(score >= 0.5).map({True: "yes", False: "no"})
new.assign(score=score, decision=decision).to_csv("script.csv", index=False)
"""


def people(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    numbers = {f"x{index}": random.normal(50, 10, rows).round(2) for index in range(6)}
    texts = {f"c{index}": random.choice([f"kind {each}" for each in range(8)], rows) for index in range(4)}
    merit = numbers["x0"] + numbers["x1"] + 10 * (texts["c0"] == "kind 1") + random.normal(0, 15, rows)
    roles = {"sex": random.choice(["female", "male"], rows), "approved": np.where(merit > 100, "yes", "no")}
    return pd.DataFrame({"id": np.arange(rows), **numbers, **texts, **roles})


def cpu_seconds(folder: Path, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(folder: Path, training_rows: int, new_rows: int) -> None:
    people(training_rows, 0).to_csv(folder / "train.csv", index=False)
    people(new_rows, 1).drop(columns="approved").to_csv(folder / "new.csv", index=False)
    data = {"path": folder / "train.csv", "label": "approved", "positive": "yes", "sensitive": "sex", "id": "id"}
    job = {"data": data, "repetitions": 1, "models": MODELS}
    forseti_dist.run(job, folder / "study", workers=0, progress=False, report=False)
    theirs = cpu_seconds(folder, "-c", SCRIPT)
    for name in MODELS:
        command = ["predict", "study", "new.csv", f"--model={name}", f"--out={name}.csv"]
        ours = cpu_seconds(folder, "-m", "forseti_dist", *command)
        scores = [pd.read_csv(folder / f"{each}.csv", usecols=["score"])["score"] for each in (name, "script")]
        apart = (scores[0] - scores[1]).abs().max()
        print(
            f"{training_rows:,} rows to fit, {new_rows:,} to score, {name}: {duration(ours)} against "
            f"{duration(theirs)}, {theirs / ours:.1f}×. Scores differ by up to {apart:.1g}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1000:1000", "50000:1000000"], help="rows to fit:rows to score")
    for size in parser.parse_args().sizes:
        with TemporaryDirectory() as scratch:
            compare(Path(scratch), *map(int, size.split(":")))
