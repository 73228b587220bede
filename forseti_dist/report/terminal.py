"""A study's summary and verdicts, for the terminal."""

import math
from typing import Any

import pandas as pd
from rich.console import Console

from forseti_dist.blueprint import DatasetRecord
from forseti_dist.errors import counted
from forseti_dist.job.sweeps import label_of
from forseti_dist.metrics.definitions import CONSISTENCY, SENSITIVE_SHIFT, WORST_ATTRIBUTE, is_fairness
from forseti_dist.report.console import print_table, printable
from forseti_dist.report.terminal_explanations import print_explanations
from forseti_dist.report.terminal_tests import print_ranks, print_tests
from forseti_dist.report.wording import FEW_REPETITIONS, VERDICTS, arrow, cautions, duration, labels_of, number, span
from forseti_dist.study import Study

_USUAL_METRICS = (
    "accuracy", "balanced_accuracy", "f1", "auc", "positive_rate",
    "intersectional_parity", *WORST_ATTRIBUTE, CONSISTENCY,
)  # fmt: skip
_MOST_DATASETS_IN_FULL = 3
_MOST_SETTINGS_SHOWN = 12
_MOST_CAUSES_SHOWN = 5


def print_study(out: Console, study: Study) -> None:
    datasets = study.blueprint.datasets
    in_full = len(datasets) <= _MOST_DATASETS_IN_FULL
    if not in_full and len(study.results):
        _print_overview(out, study)
    for dataset in datasets if in_full else ():
        _print_dataset(out, study, dataset)
    print_ranks(out, study.ranks)
    print_tests(out, study.tests, each_dataset=in_full)
    print_explanations(out, study)
    _print_failures(out, study)


def _print_dataset(out: Console, study: Study, dataset: DatasetRecord) -> None:
    results, summary, verdicts, fronts = (
        table[table["dataset"] == dataset.name]
        for table in (study.results, study.summary, study.verdicts, study.fronts)
    )
    if results.empty:
        return
    out.print(f"\n{printable(dataset.name)}: {counted(results['repetition'].nunique(), 'repetition')}", style="bold")
    labels = _labels_shown(summary, fronts, verdicts)
    summary = summary[summary["metric"].isin(_metrics_shown(study, dataset))]
    if hidden := len(set(labels_of(summary))) - len(labels):
        out.print(f"{counted(hidden, 'more setting')}, most of them off the front, are in the saved tables.")
    summary = summary[[label in labels for label in labels_of(summary)]]
    _print_metrics(out, summary)
    if notes := list(cautions(results, summary)):
        out.print("\n".join(map(printable, notes)) + "\n", style="yellow")
    if verdicts["reference"].notna().any():
        _print_verdicts(out, verdicts[[label in labels for label in labels_of(verdicts)]])
        if results["repetition"].nunique() < FEW_REPETITIONS:
            out.print("With so few repetitions, a real gain in fairness may not show.\n", style="yellow")


def _metrics_shown(study: Study, dataset: DatasetRecord) -> list[str]:
    if not dataset.keys:  # a table from elsewhere
        return dataset.metrics
    questions, selections = study.blueprint.questions, filter(None, (arm.selection for arm in study.blueprint.arms))
    named = [name for selection in selections for name in (selection.aim, *selection.subject_to)]
    return [*_USUAL_METRICS, questions.fairness or "", *(asked.metric for asked in questions.hypotheses), *named]


def _labels_shown(summary: pd.DataFrame, fronts: pd.DataFrame, verdicts: pd.DataFrame) -> set[str]:
    """Of a long sweep: evenly spaced settings of the front, and the fairest."""
    swept = set(labels_of(summary[summary["setting"] != ""]))
    if len(swept) > _MOST_SETTINGS_SHOWN:
        best = labels_of(
            fronts[fronts["on_model_front"].astype(bool) & (fronts["setting"] != "")].sort_values("x_mean")
        )
        swept = {
            *best[:: max(1, math.ceil(len(best) / _MOST_SETTINGS_SHOWN))],
            *labels_of(verdicts[verdicts["fairest"].astype(bool)]),
        }
    return swept | set(labels_of(summary[summary["setting"] == ""]))


def _print_metrics(out: Console, summary: pd.DataFrame) -> None:
    fair = summary["metric"].map(is_fairness).astype(bool)
    fairness = (
        "mean (noise floor: the same decisions, dealt out blindly)" if summary["floor"].notna().any() else "mean ±sd"
    )
    credible = summary["credible_low"].notna() & summary["metric"].isin(["accuracy", *summary.loc[fair, "metric"]])
    for title, part, cell in (
        ("Performance: mean ±sd", summary[~fair], _cell),
        (f"Fairness: {fairness}", summary[fair], _cell),
        ("95% credible intervals from the tables' posterior: mean ends", summary[credible], _credible_cell),
    ):
        if part.empty:
            continue
        out.print(title)
        header = [printable(name).replace("_", "_\n", 1) + arrow(name) for name in part["metric"].unique()]
        rows = [
            [printable(label_of(*name)), *map(cell, cells.itertuples())]
            for name, cells in part.groupby(["model", "setting"], sort=False)
        ]
        print_table(out, ["model", *header], rows, numbers=True)


def _cell(row: Any) -> str:
    if not math.isnan(row.mean) and not math.isnan(row.floor):
        return f"{number(row.mean)} ({number(row.floor, 2)})"
    return number(row.mean) if math.isnan(row.sd) else f"{number(row.mean)} ±{number(row.sd, 2)}"


def _credible_cell(row: Any) -> str:
    return span(row.credible_low, row.credible_high)


def _print_verdicts(out: Console, verdicts: pd.DataFrame) -> None:
    reference, metric = verdicts.iloc[0][["reference", "metric"]]
    out.print(f"Fair, or only blind? On {printable(metric)}, against {printable(reference)}", style="bold")
    rows = [
        [
            printable(label),
            row.verdict,
            number(row.fairness_gain, sign="+"),
            number(row.accuracy_change, sign="+"),
            number(getattr(row, SENSITIVE_SHIFT)),
            duration(row.fit_seconds),
            duration(row.predict_seconds),
        ]
        for label, row in zip(labels_of(verdicts), verdicts.itertuples(), strict=True)
    ]
    print_table(
        out,
        ["model", "verdict", "fairness\ngain", "accuracy\nchange", "sensitive_\nshift", "fit", "predict"],
        rows,
        numbers=True,
    )
    _print_meanings(out, verdicts)
    fairest = verdicts[verdicts["fairest"].astype(bool)]
    for label, row in zip(labels_of(fairest), fairest.itertuples(), strict=True):
        moves = [f"It {verb} {groups}." for verb, groups in (("lifts", row.lifted), ("lowers", row.lowered)) if groups]
        out.print(printable(" ".join([f"The fairest informed model is {label}.", *moves]))[:600] + "\n")
    if fairest.empty:
        out.print("No model is shown to be fairer for a better reason than guessing.\n")


def _print_meanings(out: Console, verdicts: pd.DataFrame) -> None:
    for verdict in (verdict for verdict in VERDICTS if verdict in set(verdicts["verdict"])):
        out.print(f"{verdict}: {VERDICTS[verdict]}", style="dim")


def _print_overview(out: Console, study: Study) -> None:
    """Many datasets: one row for each."""
    questions, summary = study.blueprint.questions, study.summary
    fairness = {dataset.name: questions.fairness_among(dataset.metrics) for dataset in study.blueprint.datasets}
    is_fairness_metric = summary["metric"] == summary["dataset"].map(fairness)
    out.print()
    for title, rows, column in (
        ("accuracy" + arrow("accuracy"), summary[summary["metric"] == "accuracy"], "mean"),
        (
            ", ".join(f"{name}{arrow(name)}" for name in dict.fromkeys(fairness.values()) if name),
            summary[is_fairness_metric],
            "mean",
        ),
        ("Fair, or only blind?", study.verdicts, "verdict"),
    ):
        if rows.empty:
            continue
        rows = rows.assign(label=labels_of(rows))
        labels = rows.drop_duplicates("label").sort_values("setting", key=lambda s: s != "", kind="stable")["label"][
            :_MOST_SETTINGS_SHOWN
        ]
        cells = rows.pivot(index="dataset", columns="label", values=column).loc[rows["dataset"].unique(), labels]
        out.print(printable(title), style="bold")
        texts = [
            [printable(name), *(c if isinstance(c, str) else number(c) for c in row)]
            for name, *row in cells.itertuples()
        ]
        print_table(out, ["dataset", *map(printable, labels)], texts, numbers=True)
    _print_meanings(out, study.verdicts)
    out.print()


def _print_failures(out: Console, study: Study) -> None:
    if study.failures.empty:
        return
    finished, failed = len(study.results), len(study.failures)
    out.print(
        f"{finished:,} of {finished + failed:,} trials finished. Running again retries the rest.", style="bold red"
    )
    causes = study.failures.groupby(["model", "error"], sort=False).size()
    for (model, error), times in causes.head(_MOST_CAUSES_SHOWN).items():
        out.print(f"  {printable(model)}, {times:,} times: {printable(error.splitlines()[0])}")
