"""A study's summary and verdicts, for the terminal."""

import math
from typing import Any

import pandas as pd
from rich.console import Console

from forseti_dist.errors import counted
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT, is_fairness
from forseti_dist.report.choice import MOST_DATASETS_IN_FULL, Part
from forseti_dist.report.console import print_table, printable
from forseti_dist.report.terminal_explanations import print_explanations
from forseti_dist.report.terminal_tests import print_ranks, print_tests
from forseti_dist.report.wording import (
    FEW_REPETITIONS,
    VERDICTS,
    added_models,
    arrow,
    balance,
    cautions,
    duration,
    labels_of,
    moves,
    number,
    span,
    unfinished,
)
from forseti_dist.study import Study

_MOST_SETTINGS_SHOWN, _MOST_METRICS_SHOWN = 12, 24
_MOST_CAUSES_SHOWN = 5


def print_study(out: Console, study: Study) -> None:
    datasets = study.blueprint.datasets
    in_full = len(datasets) <= MOST_DATASETS_IN_FULL
    if not in_full and len(study.results):
        _print_overview(out, study)
    for dataset in datasets if in_full else ():
        _print_dataset(out, Part(study, dataset))
    for text in added_models(study):
        out.print(printable(text) + "\n", style="dim")
    print_ranks(out, study.ranks)
    print_tests(out, study.tests, each_dataset=in_full)
    print_explanations(out, study)
    _print_failures(out, study)


def _print_dataset(out: Console, part: Part) -> None:
    results = part.study.results.filter(
        ["dataset", "repetition", "model", "setting", "positive_rate", "feasible", "chosen"]
    )
    if (results := results[results["dataset"] == part.name]).empty:
        return
    repetitions = results["repetition"].nunique()
    out.print(f"\n{printable(part.name)}: {counted(repetitions, 'repetition')}", style="bold")
    labels, metrics = part.labels_shown(_MOST_SETTINGS_SHOWN), part.metrics_shown(briefly=True)
    hidden = {"more setting": len(part.finished) - len(labels), "more metric": len(metrics) - _MOST_METRICS_SHOWN}
    if more := [counted(many, noun) for noun, many in hidden.items() if many > 0]:
        out.print(f"Not shown: {' and '.join(more)}. {'See' if part.study.path else '--out saves'} summary.csv.")
    summary = part.summary[
        part.summary["label"].isin(labels) & part.summary["metric"].isin(metrics[:_MOST_METRICS_SHOWN])
    ]
    _print_metrics(out, summary)
    if notes := list(cautions(results, summary)):
        out.print("\n".join(map(printable, notes)) + "\n", style="yellow")
    if part.reference:
        _print_verdicts(out, part.verdicts[part.verdicts["label"].isin(labels)])
        if repetitions < FEW_REPETITIONS:
            out.print("With so few repetitions, a real gain in fairness may not show.\n", style="yellow")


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
        metrics, cells = part["metric"].unique(), {(row.label, row.metric): cell(row) for row in part.itertuples()}
        header = [printable(name).replace("_", "_\n", 1) + arrow(name) for name in metrics]
        rows = [
            [printable(label), *(cells.get((label, name), "") for name in metrics)] for label in part["label"].unique()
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
            printable(row.label),
            row.verdict,
            number(row.fairness_gain, sign="+"),
            number(row.accuracy_change, sign="+"),
            number(getattr(row, SENSITIVE_SHIFT)),
            duration(row.fit_seconds),
            duration(row.predict_seconds),
        ]
        for row in verdicts.itertuples()
    ]
    print_table(
        out,
        ["model", "verdict", "fairness\ngain", "accuracy\nchange", "sensitive_\nshift", "fit", "predict"],
        rows,
        numbers=True,
    )
    _print_meanings(out, verdicts)
    fairest = verdicts[verdicts["fairest"].astype(bool)]
    for row in fairest.itertuples():
        sentences = [
            f"The fairest informed model is {row.label}.",
            balance(row),
            *(f"It {move}." for move in moves(row)),
        ]
        out.print(printable(" ".join(sentences)) + "\n")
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
        distinct = rows.drop_duplicates("label").sort_values("setting", key=lambda s: s != "", kind="stable")
        labels = distinct["label"].head(_MOST_SETTINGS_SHOWN)
        cells = rows.pivot(index="dataset", columns="label", values=column).loc[rows["dataset"].unique(), labels]
        out.print(printable(title), style="bold")
        texts = [
            [printable(name), *(c if isinstance(c, str) else number(c) for c in row)]
            for name, *row in cells.itertuples()
        ]
        print_table(out, ["dataset", *map(printable, labels)], texts, numbers=True)
        if len(distinct) > len(labels):
            out.print(f"Not shown: {counted(len(distinct) - len(labels), 'more setting')}.\n")
    _print_meanings(out, study.verdicts)
    out.print()


def _print_failures(out: Console, study: Study) -> None:
    if text := unfinished(study):
        out.print(text, style="bold yellow")
    if study.failures.empty:
        return
    finished, failed = len(study.results), len(study.failures)
    out.print(
        f"{finished:,} of {finished + failed:,} trials finished. Running again retries the rest.", style="bold red"
    )
    causes = study.failures.groupby(["model", "error"], sort=False).size()
    for (model, error), times in causes.head(_MOST_CAUSES_SHOWN).items():
        out.print(f"  {printable(model)}, {times:,} times: {printable(error.splitlines()[0])}")
