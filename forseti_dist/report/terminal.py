"""A study's summary and verdicts, for the terminal."""

import math
from typing import Any

import pandas as pd
from rich.console import Console

from forseti_dist.analysis.looks import FEW_REPETITIONS
from forseti_dist.analysis.study import Study
from forseti_dist.base.console import print_table, printable
from forseti_dist.base.errors import counted
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT, is_fairness
from forseti_dist.report.cautions import added_models, cautions, rerun_needed, shared_tables, unfinished
from forseti_dist.report.choice import MOST_DATASETS_IN_FULL, Part, winners_reading_groups
from forseti_dist.report.terminal_explanations import print_explanations
from forseti_dist.report.terminal_tests import print_ranks, print_tests
from forseti_dist.report.wording import (
    FLOOR,
    GAP,
    VERDICTS,
    arrow,
    balance,
    duration,
    gap_unit,
    in_points,
    labels_of,
    listed,
    moves,
    number,
    rate_with_interval,
    span,
)

_MOST_SETTINGS_SHOWN, _MOST_METRICS_SHOWN = 12, 24
_MOST_CAUSES_SHOWN, _MOST_SMALL_GROUPS = 5, 10


def print_study(out: Console, study: Study) -> None:
    datasets = study.blueprint.datasets
    in_full = len(datasets) <= MOST_DATASETS_IN_FULL
    if not in_full and len(study.results):
        _print_overview(out, study)
        if reading := winners_reading_groups(Part(study, dataset) for dataset in datasets):
            out.print(printable(f"Among the fairest models, {reading}") + "\n", style="yellow")
    for dataset in datasets if in_full else ():
        _print_dataset(out, Part(study, dataset))
    for text in filter(None, [*added_models(study), shared_tables(study)]):
        out.print(printable(text) + "\n", style="dim")
    print_ranks(out, study.ranks)
    print_tests(out, study, each_dataset=in_full)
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
    if notes := [*part.broken_bounds(), *cautions(results, summary)]:
        out.print("\n".join(map(printable, notes)) + "\n", style="yellow")
    if part.reference:
        _print_verdicts(out, part, part.verdicts[part.verdicts["label"].isin(labels)])
        _print_small_groups(out, part.small_groups())
        if repetitions < FEW_REPETITIONS:
            out.print("With so few repetitions, a real gain in fairness may not show.\n", style="yellow")


def _print_metrics(out: Console, summary: pd.DataFrame) -> None:
    fair = summary["metric"].map(is_fairness).astype(bool)
    fairness = f"mean (noise floor: {FLOOR})" if summary["floor"].notna().any() else "mean ±sd"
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


def _print_verdicts(out: Console, part: Part, verdicts: pd.DataFrame) -> None:
    reference, metric = verdicts.iloc[0][["reference", "metric"]]
    out.print(f"Fair, or only trivial? On {printable(metric)}, against {printable(reference)}", style="bold")
    rows = [
        [
            printable(row.label),
            row.verdict,
            in_points(row.gap),
            number(row.accuracy_change, sign="+"),
            number(getattr(row, SENSITIVE_SHIFT)),
            duration(row.fit_seconds),
            duration(row.predict_seconds),
        ]
        for row in verdicts.itertuples()
    ]
    print_table(
        out,
        ["model", "verdict", "gap", "accuracy\nchange", "sensitive_\nshift", "fit", "predict"],
        rows,
        numbers=True,
    )
    out.print(f"gap: {GAP}, in {gap_unit(metric)}", style="dim")
    _print_meanings(out, verdicts)
    for note, labels in verdicts[verdicts["note"] != ""].groupby("note")["label"]:
        out.print(printable(f"{listed(labels)}: {note}."), style="yellow")
    fairest = verdicts[verdicts["fairest"].astype(bool)]
    for row in fairest.itertuples():
        sentences = [
            f"The fairest informed model is {row.label}.",
            part.reading_groups(row.label),
            part.ties(),
            balance(row),
            *(f"It {move}." for move in moves(row)),
        ]
        out.print(printable(" ".join(filter(None, sentences))) + "\n")
    if fairest.empty:
        out.print("No model is shown to be fairer for a better reason than guessing or another threshold.\n")
    if levelling := part.levelling_down():
        out.print(printable(levelling) + "\n", style="yellow")


def _print_small_groups(out: Console, small: pd.DataFrame) -> None:
    if small.empty:
        return
    out.print(f"Too small to judge (under {SMALL_GROUP} test rows): positive rates, with 95% intervals")
    by_group = list(small.groupby(["attribute", "group"], sort=False))
    labels = small["label"].unique().tolist()
    rows = []
    for (_, group), rates in by_group[:_MOST_SMALL_GROUPS]:
        cells = {row.label: rate_with_interval(row, "positive_rate") for row in rates.itertuples()}
        rows.append([printable(group), f"{rates['rows'].iloc[0]:.1f}", *(cells.get(label, "") for label in labels)])
    print_table(out, ["group", "rows", *map(printable, labels)], rows, numbers=True)
    if len(by_group) > len(rows):
        out.print(f"{len(by_group) - len(rows):,} more are in groups.csv.\n")


def _print_meanings(out: Console, verdicts: pd.DataFrame) -> None:
    for verdict in (verdict for verdict in VERDICTS if verdict in set(verdicts["verdict"])):
        out.print(f"{verdict}: {VERDICTS[verdict]}", style="dim")


def _print_overview(out: Console, study: Study) -> None:
    """Many datasets: one row for each."""
    questions, summary = study.blueprint.questions, study.summary
    fairness = {dataset.name: questions.fairness_among(dataset.catalogue) for dataset in study.blueprint.datasets}
    is_fairness_metric = summary["metric"] == summary["dataset"].map(fairness)
    out.print()
    for title, rows, column in (
        ("accuracy" + arrow("accuracy"), summary[summary["metric"] == "accuracy"], "mean"),
        (
            ", ".join(f"{name}{arrow(name)}" for name in dict.fromkeys(fairness.values()) if name),
            summary[is_fairness_metric],
            "mean",
        ),
        ("Fair, or only trivial?", study.verdicts, "verdict"),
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
    for part in (Part(study, dataset) for dataset in study.blueprint.datasets):
        for text in filter(None, [part.levelling_down() if part.fairest_levels_down else "", *part.broken_bounds()]):
            out.print(printable(f"On {part.name}: {text}"), style="yellow")
    if names := study.groups["dataset"][study.groups["too_small"].astype(bool)].unique().tolist():
        out.print(printable(f"Groups too small to judge, in {listed(names)}, are in groups.csv with their intervals."))
    out.print()


def _print_failures(out: Console, study: Study) -> None:
    for text in filter(None, (unfinished(study), rerun_needed(study))):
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
