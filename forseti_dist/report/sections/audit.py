"""An audit's report."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from forseti_dist.analysis.audit import Audit
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.job.manifest import dropped_rows
from forseti_dist.metrics.definitions import attribute_metric, direction_of, is_fairness
from forseti_dist.metrics.measure import SMALLEST_SHARE
from forseti_dist.report.document import Chapter, Document, Item, Note, figures, first_of, section, tabulate
from forseti_dist.report.drawing.rows import Mark, Panel, row_charts
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.scene import MUTED
from forseti_dist.report.drawing.styles import Style
from forseti_dist.report.sections.groups import RATES, largest_groups
from forseti_dist.report.sections.limits import small_groups
from forseti_dist.report.sections.methods import software
from forseti_dist.report.wording import (
    FLOOR,
    FLOOR_METHOD,
    arrow,
    chance_of,
    number,
    or_blank,
    rate_with_interval,
    span,
)

_MOST_GROUPS, _ALPHA = 40, 0.05
_LEFT_OUT = f"Gaps leave out a group with under {SMALL_GROUP} rows and under {SMALLEST_SHARE:.0%} of the largest one's."


def audit_document(audit: Audit, settings: dict[str, Any]) -> Document:
    sections = [section("Groups", _groups(audit.groups)), section("Metrics", _metrics(audit.metrics))]
    answer = section("The answer", _answer(audit)).items
    return Document(
        "Fairness audit",
        audit.notes[0] if audit.notes else "",
        answer,
        [Chapter("", sections)],
        _methods(audit, settings),
    )


def _answer(audit: Audit) -> Iterator[Note]:
    metrics = {row.metric: row for row in audit.metrics.itertuples()}
    if metrics["positive_rate"].value in (0, 1):
        yield Note("Everyone gets the same decision, which scores as perfectly fair and is only trivial.", True)
    elif metrics["balanced_accuracy"].low <= 0.5:
        yield Note("The decisions are not shown to beat a coin, so what looks fair may be only trivial.", True)
    gaps = [_gaps(str(name), groups) for name, groups in audit.groups.groupby("attribute", sort=False)]
    widest_first = [text for _, text in sorted(filter(None, gaps), reverse=True)]
    yield from map(Note, widest_first or [f"No two groups have {SMALL_GROUP} rows each, so no gap can be judged."])
    if widest_first:
        yield Note(
            f"Positive means favourable. Those ranges leave out rates with fewer than {SMALL_GROUP} rows behind them."
        )
    yield from map(Note, _chance(audit))
    accuracy, balanced = (_estimate(metrics[name]) for name in ("accuracy", "balanced_accuracy"))
    parity = _against_noise(metrics["intersectional_parity"])
    yield Note(f"Accuracy is {accuracy}, and balanced accuracy {balanced}. {parity}")
    for texts in (dropped_rows(audit.notes), audit.warnings, small_groups(audit.groups, "rows")):
        if texts:
            yield Note(" ".join(texts), True)


def _chance(audit: Audit) -> Iterator[str]:
    metrics, groups = audit.metrics.set_index("metric"), audit.groups
    for attribute, reference in (
        groups.reindex(columns=["attribute", "reference"]).dropna().drop_duplicates().to_numpy()
    ):
        if (name := attribute_metric("sp", attribute)) in metrics.index and not math.isnan(
            (gap := metrics.loc[name]).p_value
        ):
            verdict = "too large to be chance" if gap.p_value <= _ALPHA else "which could be chance"
            yield (
                f"By {attribute}, the largest gap in positive rate from the reference group, {reference}, is "
                f"{100 * gap.value:.1f} points (95% interval {100 * gap.low:.1f} to {100 * gap.high:.1f}), "
                f"{verdict} (p = {gap.p_value:.2g})."
            )


def _gaps(attribute: str, groups: pd.DataFrame) -> tuple[float, str] | None:
    """The widest gap in positive rate, and the sentences for it. A rate counts if enough rows are behind it."""
    positives = (groups["labelled"] * groups["base_rate"]).round()
    behind = {"positive_rate": groups["rows"], "tpr": positives, "fpr": groups["labelled"] - positives}
    ranked = {rate: list(groups[rows >= SMALL_GROUP].sort_values(rate).itertuples()) for rate, rows in behind.items()}
    if len(favoured := ranked.pop("positive_rate")) < 2:
        return None
    least, most = (_rate(row, "positive_rate", with_interval=True) for row in (favoured[0], favoured[-1]))
    errors = [
        f" The {RATES[rate]} runs from {_rate(rows[0], rate)} to {_rate(rows[-1], rate)}."
        for rate, rows in ranked.items()
        if len(rows) > 1
    ]
    text = f"By {attribute}, the share of favourable decisions runs from {least} to {most}.{''.join(errors)}"
    return favoured[-1].positive_rate - favoured[0].positive_rate, text


def _rate(row: Any, rate: str, with_interval: bool = False) -> str:
    low, high = _ends(row, rate)
    interval = f" (95% interval {low:.1%} to {high:.1%})" if with_interval and not math.isnan(low) else ""
    return f"{getattr(row, rate):.1%} for {row.group}{interval}"


def _ends(row: Any, rate: str) -> tuple[float, float]:
    return getattr(row, f"{rate}_low", math.nan), getattr(row, f"{rate}_high", math.nan)


def _estimate(row: Any) -> str:
    return number(row.value) + ("" if math.isnan(row.low) else f" ({span(row.low, row.high)})")


def _against_noise(parity: Any) -> str:
    if math.isnan(parity.value):
        return ""
    return f"Intersectional parity is {_estimate(parity)}, where 1 is even and {FLOOR} is {number(parity.floor)}."


def _groups(groups: pd.DataFrame) -> Iterator[Item]:
    names = largest_groups(groups, _MOST_GROUPS)
    rates = {"base_rate": "favourable labels", **RATES}
    panels = [
        Panel(Axis(title), [_group_mark(row, rate) for row in names.itertuples()]) for rate, title in rates.items()
    ]
    caption = f"Rates by group and intersection, with 95% intervals. * and grey mark fewer than {SMALL_GROUP} rows."
    yield from figures(
        "groups", caption + first_of(len(names), len(groups), "groups"), row_charts(names["title"].tolist(), panels)
    )
    columns: dict[str, Callable[[Any], str]] = {
        "attribute": lambda row: row.attribute,
        "group": lambda row: row.group,
        "rows": lambda row: f"{row.rows:,}",
        **{title: partial(rate_with_interval, rate=rate) for rate, title in RATES.items()},
    }
    if "reference" in groups:
        columns["ratio to the reference"] = lambda row: (
            "reference" if row.group == row.reference else rate_with_interval(row, "ratio")
        )
        columns["p"] = chance_of
    yield tabulate("groups", "Rates by group and intersection, with 95% intervals.", groups, columns)


def _group_mark(row: Any, rate: str) -> Mark:
    style, value = Style(MUTED, hollow=True) if row.rows < SMALL_GROUP else Style(), getattr(row, rate)
    return Mark(row.place, value, style, _ends(row, rate), tip=f"{row.title}: {number(value)}")


def _metrics(metrics: pd.DataFrame) -> Iterator[Item]:
    fairness = metrics[metrics["metric"].map(is_fairness)].dropna(subset="value")
    for direction, rows in fairness.groupby(fairness["metric"].map(direction_of)):
        marks = [
            Mark(at, row.value, interval=(row.low, row.high), floor=row.floor, tip=f"{row.metric}: {number(row.value)}")
            for at, row in enumerate(rows.itertuples())
        ]
        caption = (
            f"Fairness metrics where {direction} is better, with 95% intervals. A black bar is the noise floor: "
            f"{FLOOR}."
        )
        scenes = row_charts(rows["metric"].tolist(), [Panel(Axis("value", f"{direction} is better"), marks)])
        yield from figures(f"fairness-{direction}-is-better", caption, scenes)
    columns = {
        "metric": lambda row: row.metric + arrow(row.metric),
        "value": lambda row: number(row.value),
        "95% interval": lambda row: span(row.low, row.high),
        "noise floor": lambda row: or_blank(row.floor),
        "p": chance_of,
    }
    yield tabulate(
        "metrics", "All metrics. p is how often chance alone would set the groups as far apart.", metrics, columns
    )


def _methods(audit: Audit, settings: dict[str, Any]) -> str:
    draws, versions = settings.get("draws"), settings.get("versions")
    sentences = [
        "We measured the predictions for each group and intersection of the sensitive attributes.",
        *audit.notes,
        draws
        and (
            "The 95% intervals of rates are exact (Clopper and Pearson, 1934). Those of gaps and ratios combine them "
            "(Newcombe, 1998), and allow for the number of groups by Bonferroni's rule. Those of performance come from "
            f"{draws:,} bootstrap draws, and the p-values from permutations of the groups, with a fixed seed."
        ),
        _LEFT_OUT * (settings.get("all_groups") is False),
        FLOOR_METHOD,
        versions and software(versions),
    ]
    return " ".join(filter(None, sentences))
