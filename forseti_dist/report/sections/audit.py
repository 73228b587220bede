"""An audit's report."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from forseti_dist.audit_result import Audit
from forseti_dist.blueprint import dropped_rows
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.metrics.definitions import direction_of, is_fairness
from forseti_dist.report.document import Chapter, Document, Item, Note, figures, first_of, section, tabulate
from forseti_dist.report.drawing.rows import Mark, Panel, row_charts
from forseti_dist.report.drawing.scales import Axis
from forseti_dist.report.drawing.scene import MUTED
from forseti_dist.report.drawing.styles import Style
from forseti_dist.report.sections.groups import RATES, largest_groups
from forseti_dist.report.sections.limits import small_groups
from forseti_dist.report.sections.methods import software
from forseti_dist.report.wording import arrow, number, or_blank, span

_MOST_GROUPS = 40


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
        yield Note("Everyone gets the same decision, which scores as perfectly fair and is only blind.", True)
    elif metrics["balanced_accuracy"].low <= 0.5:
        yield Note("The decisions are not shown to beat a coin, so what looks fair may be only blind.", True)
    gaps = [_gaps(str(name), groups) for name, groups in audit.groups.groupby("attribute", sort=False)]
    widest_first = [text for _, text in sorted(filter(None, gaps), reverse=True)]
    yield from map(Note, widest_first or [f"No two groups have {SMALL_GROUP} rows each, so no gap can be judged."])
    if widest_first:
        yield Note(
            f"Positive means favourable. Those ranges leave out rates with fewer than {SMALL_GROUP} rows behind them."
        )
    accuracy, balanced = (_estimate(metrics[name]) for name in ("accuracy", "balanced_accuracy"))
    parity = _against_noise(metrics["intersectional_parity"])
    yield Note(f"Accuracy is {accuracy}, and balanced accuracy {balanced}. {parity}")
    for texts in (dropped_rows(audit.notes), audit.warnings, small_groups(audit.groups, "rows")):
        if texts:
            yield Note(" ".join(texts), True)


def _gaps(attribute: str, groups: pd.DataFrame) -> tuple[float, str] | None:
    """The widest gap in positive rate, and the sentences for it. A rate counts if enough rows are behind it."""
    positives = (groups["rows"] * groups["base_rate"]).round()
    behind = {"positive_rate": groups["rows"], "tpr": positives, "fpr": groups["rows"] - positives}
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
    return (
        f"Intersectional parity is {_estimate(parity)}, where 1 is even and the same decisions, dealt out blindly, "
        f"would score {number(parity.floor)}."
    )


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
        **{title: partial(_rate_cell, rate=rate) for rate, title in RATES.items()},
    }
    yield tabulate("groups", "Rates by group and intersection, with 95% intervals.", groups, columns)


def _group_mark(row: Any, rate: str) -> Mark:
    style, value = Style(MUTED, hollow=True) if row.rows < SMALL_GROUP else Style(), getattr(row, rate)
    return Mark(row.place, value, style, _ends(row, rate), tip=f"{row.title}: {number(value)}")


def _rate_cell(row: Any, rate: str) -> str:
    interval = span(*_ends(row, rate))
    return number(getattr(row, rate)) + f" ({interval})" * bool(interval)


def _metrics(metrics: pd.DataFrame) -> Iterator[Item]:
    fairness = metrics[metrics["metric"].map(is_fairness)].dropna(subset="value")
    for direction, rows in fairness.groupby(fairness["metric"].map(direction_of)):
        marks = [
            Mark(at, row.value, interval=(row.low, row.high), floor=row.floor, tip=f"{row.metric}: {number(row.value)}")
            for at, row in enumerate(rows.itertuples())
        ]
        caption = (
            f"Fairness metrics where {direction} is better, with 95% intervals. A black bar is the noise floor: "
            "what the same decisions score when dealt out blindly."
        )
        scenes = row_charts(rows["metric"].tolist(), [Panel(Axis("value", f"{direction} is better"), marks)])
        yield from figures(f"fairness-{direction}-is-better", caption, scenes)
    columns = {
        "metric": lambda row: row.metric + arrow(row.metric),
        "value": lambda row: number(row.value),
        "95% interval": lambda row: span(row.low, row.high),
        "noise floor": lambda row: or_blank(row.floor),
    }
    yield tabulate("metrics", "All metrics.", metrics, columns)


def _methods(audit: Audit, settings: dict[str, Any]) -> str:
    draws, versions = settings.get("draws"), settings.get("versions")
    sentences = [
        "We measured the predictions for each group and intersection of the sensitive attributes.",
        *audit.notes,
        draws and f"The 95% intervals come from {draws:,} bootstrap draws with a fixed seed.",
        "A noise floor is a metric's value when the same decisions are dealt out without regard to the rows.",
        versions and software(versions),
    ]
    return " ".join(filter(None, sentences))
