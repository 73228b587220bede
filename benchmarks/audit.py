"""Group rates, bootstrap intervals and reading a file, beside Fairlearn and pandas.

python benchmarks/audit.py
"""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from estimators import loans
from fairlearn import metrics as fair
from timing import cpu_seconds, cpu_seconds_once, print_header, print_row

import forseti_dist
from forseti_dist.metrics import group_rates

RATES = {"positive_rate": fair.selection_rate, "tpr": fair.true_positive_rate, "fpr": fair.false_positive_rate}


def predictions(rows: int) -> pd.DataFrame:
    X, y, S = loans(rows)
    return S.assign(y=y, score=(X["n0"] * X["n1"]).rank(pct=True).round(6))


def metric_frame(table: pd.DataFrame, draws: int = 0) -> pd.DataFrame:
    """Three rates by intersection; ours also gives four more, and each attribute alone."""
    intervals = {"n_boot": draws, "ci_quantiles": [0.025, 0.975], "random_state": 0} if draws else {}
    decision, groups = (table["score"] >= 0.5).astype(int), table[["sex", "region"]]
    return fair.MetricFrame(
        metrics=RATES, y_true=table["y"], y_pred=decision, sensitive_features=groups, **intervals
    ).by_group


def compare(rows: int, draws: int, target: float) -> None:
    table = predictions(rows)
    work = f"{rows:,} rows" + f", {draws} bootstrap draws" * bool(draws)
    rates = partial(group_rates, table["y"], table["score"], sensitive_features=table[["sex", "region"]], draws=draws)
    audit = partial(forseti_dist.audit, label="y", score="score", sensitive=["sex", "region"], draws=draws)
    theirs = partial(metric_frame, table, draws)
    their_time = cpu_seconds(theirs)[0] if rows * max(draws, 1) < 10_000 else cpu_seconds_once(theirs)
    print_row(f"`group_rates`, {work}", cpu_seconds(rates)[0], "Fairlearn's `MetricFrame`", their_time, target)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "t.csv"), index=False)
        ours, reading = cpu_seconds(partial(audit, path), partial(pd.read_csv, path), rounds=3)
    print_row(
        f"`audit` of a CSV file, with all metrics and floors, {work}",
        ours,
        "pandas, `MetricFrame`",
        reading + their_time,
    )


if __name__ == "__main__":
    print_header()
    compare(500, 0, 2)
    compare(1_000_000, 0, 50)
    compare(18_842, 100, 200)
