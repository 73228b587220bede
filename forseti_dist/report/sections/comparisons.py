"""The tests between models, and the view across datasets."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.report.charts import Axis, Heatmap, Mark, Panel, row_charts
from forseti_dist.report.document import Columns, Figure, Item, Note, Table, figures, first_of, tabulate
from forseti_dist.report.view import MOST_ARMS_SHOWN, DatasetView
from forseti_dist.report.wording import (
    TESTS,
    chance,
    gap_unit,
    in_points,
    is_run_here,
    labels_of,
    listed,
    number,
    or_blank,
    span,
    verdict_key,
)

_MOST_EFFECTS, _MOST_UNFOLDED, _MOST_REMARKS, _MOST_IN_BRIEF = 30, 20, 6, 30
_MOST_ACROSS = 16
_FAMILIES = {1: ("Hypotheses", "one-sided"), 2: ("All pairs", "two-sided")}  # by their tests' sides
_RANKS = "Where a model is constant or chance, it ranks last in fairness, and where it has no result, it has no rank."


def tests(view: DatasetView, dataset: str) -> Iterator[Item]:
    """Those on one dataset, or across all."""
    rows, prefix, where = _tests_on(view, dataset)
    if rows.empty:
        return
    (what, sides), (test, statistic) = _FAMILIES[rows["sides"].iloc[0]], TESTS[rows["test"].iloc[0]]
    texts: Columns = {
        "metric": lambda row: f"gap on {row.metric} ↓" if _is_on_gaps(row) else view.arrowed(row.metric),
        "better": lambda row: row.better,
        "than": lambda row: row.than,
        "outcome": lambda row: row.outcome + "*" * bool(_obstacle(row)),
    }
    effect: Columns = {
        "by": lambda row: view.number(row.metric, row.effect, "+"),
        "95% interval": lambda row: span(row.effect_low, row.effect_high, "+", view.decimals[row.metric]),
    }
    decisive: Columns = {
        "by": lambda row: in_points(row.gap_better - row.gap_than, "+") if _is_on_gaps(row) else effect["by"](row),
        "95% interval": lambda row: _gap_interval(row) if _is_on_gaps(row) else effect["95% interval"](row),
        "adjusted p": lambda row: chance(row.p_adjusted),
        "α": lambda row: f"{row.alpha:g}",
        "p within margin": lambda row: (
            "" if math.isnan(row.margin) else f"{chance(row.p_equivalent)} (±{row.margin:g})"
        ),
    }
    gaps = {"gaps": lambda row: f"{in_points(row.gap_better)} against {in_points(row.gap_than)}" * _is_on_gaps(row)}
    measured: Columns = {
        "pairs": lambda row: f"{row.pairs:,}" + f" ({row.pairs_left_out:,} left out)" * bool(row.pairs_left_out),
        statistic: lambda row: or_blank(row.statistic, 1).removesuffix(".0"),
        "p": lambda row: chance(row.p_value),
    }
    key = ["By: the first model's value less the second's."]
    if len(on_gaps := rows["metric"][rows["p_gap"].notna()].drop_duplicates()):
        key.append("A metric between groups is judged by its gap without sampling noise.")
        units = on_gaps.groupby(on_gaps.map(lambda metric: gap_unit(view.catalogue[metric])), sort=False)
        key += [f"Gaps on {listed(metrics)} are in {unit}." for unit, metrics in units]
    remarks = [text for row in rows.itertuples() if (text := _what_would_settle(row, is_run_here(view.study)))]
    if len(remarks) > _MOST_REMARKS:
        decisive, remarks = {**decisive, "needs": _needs}, []
        there = "in this folder" if is_run_here(view.study) and dataset != ALL_DATASETS else "in a new experiment"
        key.append(f"Needs: to show the difference {there}, if it is just as large as it seems.")
    order = {metric: at for at, metric in enumerate(rows["metric"].unique())}
    shown = rows.sort_values("metric", key=lambda names: names.map(order), kind="stable")
    shown = shown.groupby("metric").head(_MOST_IN_BRIEF) if view.brief else shown
    is_as_measured = rows["p_gap"].isna()
    named = " and ".join(["test of gaps"] * bool(len(on_gaps)) + [test] * bool(is_as_measured.any()))
    table = tabulate(
        f"{prefix}tests", f"{what} {where}: {named}, {sides}, Holm-adjusted", shown, texts,
        {**decisive, **(gaps if len(on_gaps) else measured)}, key=key, folded=len(rows) > _MOST_UNFOLDED,
        terminal_columns=[*texts, *decisive, *([] if len(on_gaps) else [statistic])], is_grouped=True,
    )  # fmt: skip
    obstacles = "".join(f"* {note}. " for note in dict.fromkeys(map(_obstacle, shown.itertuples())) if note)
    table.data, table.remark = rows, obstacles.strip() + first_of(len(table.rows), len(rows), "tests")
    yield table
    if len(on_gaps) and not (view.brief and rows["sides"].iloc[0] == 2):
        names = {"metric": lambda row: view.arrowed(row.metric), "better": texts["better"], "than": texts["than"]}
        title = f"The same metrics as measured, noise included: {test}, {sides}, not adjusted"
        yield tabulate(
            f"{prefix}tests-as-measured", title, shown, names, {**effect, **measured}, folded=True, is_grouped=True
        )
    if remarks:
        yield Note("What would settle those that are not shown:", points=remarks)


def _tests_on(view: DatasetView, dataset: str) -> tuple[pd.DataFrame, str, str]:
    """With the start of their files' names, and where they are in words."""
    rows = view.study.tests[view.study.tests["dataset"] == dataset]
    return (rows, "across-datasets-", "across datasets") if dataset == ALL_DATASETS else (rows, "", f"on {dataset}")


def _is_on_gaps(test: Any) -> bool:
    return not math.isnan(test.p_gap)


def _gap_interval(test: Any) -> str:
    return span(100 * test.gap_low, 100 * test.gap_high, "+", 1)


def _obstacle(test: Any) -> str:
    return test.note if test.outcome == "not shown" else ""


def _needs(test: Any) -> str:
    if not math.isfinite(needed := test.repetitions_needed):
        return "more rows" * math.isinf(needed)
    return f"{needed:,.0f} {'datasets' if test.dataset == ALL_DATASETS else 'pairs'}"


def _what_would_settle(test: Any, can_grow: bool) -> str:
    """Only a study's own folder can allow for the looks that were taken before."""
    if test.outcome != "not shown" or test.note or math.isnan(needed := test.repetitions_needed):
        return ""
    if math.isinf(needed):
        remedy = "small, showing it takes more rows, not more repetitions"
    elif test.dataset == ALL_DATASETS:
        remedy = f"large, a new study would need about {needed:,.0f} other datasets"
    elif can_grow:
        remedy = f"large, showing it takes about {needed:,.0f} repetitions in this folder, which allows for this look"
    else:
        remedy = f"large, a new experiment would need about {needed:,.0f} repetitions"
        remedy += "; adding to this one invites false wins"
    return f"{test.better} against {test.than} on {test.metric}: if it is this {remedy}."


def effects(view: DatasetView, dataset: str) -> Iterator[Figure]:
    tested, prefix, where = _tests_on(view, dataset)
    gaps = {
        "effect": tested["gap_better"] - tested["gap_than"],
        "effect_low": tested["gap_low"],
        "effect_high": tested["gap_high"],
    }
    tested = tested.assign(**{name: gap.where(tested["p_gap"].notna(), tested[name]) for name, gap in gaps.items()})
    tested = tested.dropna(subset="effect")
    pairs = list(dict.fromkeys(zip(tested["better"], tested["than"], strict=True)))
    # Pairs are ordered by who leads on each metric, so one row serves both orders.
    distinct = [pair for index, pair in enumerate(pairs[: 2 * _MOST_EFFECTS]) if pair[::-1] not in pairs[:index]]
    shown = distinct[:_MOST_EFFECTS]
    panels = [
        Panel(
            view.axis(str(metric), rows["p_gap"].notna().any()),
            [mark for row in rows.itertuples() for mark in _effect(view, row, shown)],
            0,
        )
        for metric, rows in tested.groupby("metric", sort=False)
    ]
    titled = str if dataset == ALL_DATASETS else view.titled
    yield from figures(
        f"{prefix}effects",
        f"Differences between models {where}, with unadjusted 95% intervals",
        row_charts([f"{titled(first)} − {titled(second)}" for first, second in shown], panels),
        details="A marker is filled where the test shows the difference.",
        remark=first_of(len(shown), len(set(map(frozenset, pairs))), "pairs"),
    )


def _effect(view: DatasetView, row: Any, pairs: list[tuple[str, str]]) -> Iterator[Mark]:
    for sign, pair in ((1, (row.better, row.than)), (-1, (row.than, row.better))):
        if pair in pairs:
            style = view.style(pair[0])._replace(hollow=row.outcome != "better")
            yield Mark(pairs.index(pair), sign * row.effect, style, (sign * row.effect_low, sign * row.effect_high))


class _Grid:
    """Datasets by models, as in the 3D-BN paper's tables, with whichever there are more of down the page."""

    def __init__(self, views: Sequence[DatasetView]) -> None:
        labels = list(dict.fromkeys(label for view in views for label in view.shown))
        self._is_turned = len(labels) > max(len(views), _MOST_ACROSS // 2)
        most_views, most_labels = (_MOST_ACROSS, MOST_ARMS_SHOWN)[:: 1 if self._is_turned else -1]
        self._views, self._labels = views[:most_views], labels[:most_labels]
        self.remark = first_of(len(self._views), len(views), "datasets")
        self.remark += first_of(len(self._labels), len(views[0].arms), "models and settings")
        self.fairness = list(dict.fromkeys(filter(None, (view.fairness for view in views))))
        self.leading = [*self.fairness, "accuracy"]
        tested = [each.metric for each in views[0].study.blueprint.questions.hypotheses if not views[0].brief]
        self.means = {
            metric: means
            for metric in dict.fromkeys([*self.leading, *tested])
            if (means := self.cells(lambda view, metric=metric: view.means(metric).to_dict())).notna().any(axis=None)
        }

    def cells(self, by_label: Callable[..., Mapping[str, Any]]) -> pd.DataFrame:
        cells = pd.DataFrame({view.name: by_label(view) for view in self._views}, index=self._labels)
        return cells if self._is_turned else cells.T

    def table(self, name: str, title: str, data: pd.DataFrame, texts: pd.DataFrame, **more: Any) -> Table:
        header = ["model" if self._is_turned else "dataset", *texts.columns]
        rows = [[cell if isinstance(cell, str) else "" for cell in row] for row in texts.itertuples()]
        return Table(f"overview-{name}", title, data, header, rows, remark=self.remark, **more)


def overview_of_verdicts(views: Sequence[DatasetView]) -> Iterator[Table]:
    if any(view.reference for view in views):
        grid, verdicts = _Grid(views), views[0].study.verdicts
        fairest = grid.cells(lambda view: dict.fromkeys(view.fairest, True)).notna().to_numpy()
        yield grid.table(
            "verdicts", f"Fair, or only trivial? Verdicts on {listed(grid.fairness)}", verdicts, grid.cells(_verdicts),
            details="The fairest informed model is in bold.", key=verdict_key(verdicts),
            marked={(int(row), int(column) + 1) for row, column in zip(*fairest.nonzero(), strict=True)},
        )  # fmt: skip


def _verdicts(view: DatasetView) -> dict[str, str]:
    verdicts = zip(view.verdicts["label"], view.verdicts["verdict"], strict=True)
    return {label: "reference" if label == view.reference else verdict for label, verdict in verdicts}


def overview_figures(views: Sequence[DatasetView]) -> Iterator[Figure]:
    grid = _Grid(views)
    is_trivial = (grid.cells(lambda view: view.triviality) != "").to_numpy()
    for metric, means in grid.means.items():
        meaning = ", ".join(filter(None, (metric, views[0].hint(metric))))
        yield Figure(
            f"overview-{metric}", f"Mean {metric} by dataset", Heatmap.of(means, meaning, flagged=is_trivial),
            details="Brackets mark a model that is constant or chance there.", remark=grid.remark,
            folded=metric not in grid.leading,
        )  # fmt: skip


def overview_of_means(views: Sequence[DatasetView]) -> Iterator[Table]:
    def texts(view: DatasetView) -> dict[str, str]:
        return {label: view.titled(label, number(mean)) for label, mean in view.means(metric).items()}

    grid, summary = _Grid(views), views[0].study.summary
    for metric in grid.means:
        title = f"Mean {views[0].arrowed(metric)} by dataset"
        yield grid.table(metric, title, summary[summary["metric"] == metric], grid.cells(texts), folded=True)


def rank_figure(view: DatasetView) -> Iterator[Figure]:
    ranks, labels, title = _ranks(view)
    panels = [
        Panel(
            Axis(str(metric), "rank: lower is better", including=(1, len(rows))),
            [
                Mark(labels.index(row.label), row.mean_rank, view.styles[row.model])
                for row in rows.itertuples()
                if row.label in labels
            ],
        )
        for metric, rows in ranks.groupby("metric", sort=False)
    ]
    yield from figures("ranks", title, row_charts(labels, panels), details=_RANKS)


def rank_table(view: DatasetView) -> Iterator[Table]:
    ranks, labels, title = _ranks(view)
    if labels:
        tested = ranks.drop_duplicates("metric")
        means = ranks.pivot(index="label", columns="metric", values="mean_rank").loc[labels, tested["metric"]]
        rows = [[label, *(or_blank(rank, 2) for rank in row)] for label, *row in means.itertuples()]
        rows += [["Friedman's statistic", *(or_blank(each, 1) for each in tested["friedman"])]]
        rows += [["p", *map(chance, tested["p_value"])]]
        remark = first_of(len(labels), ranks["label"].nunique(), "models and settings")
        yield Table(
            "ranks", title, ranks, ["model", *tested["metric"]], rows, details=_RANKS, remark=remark, folded=True
        )


def _ranks(view: DatasetView) -> tuple[pd.DataFrame, list[str], str]:
    ranks = view.study.ranks.assign(label=labels_of(view.study.ranks))
    title = f"Mean ranks over {ranks['datasets'].max()} tables (1 is best)"
    return ranks, ranks["label"].unique().tolist()[:MOST_ARMS_SHOWN], title
