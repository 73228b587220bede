"""An audit's answer, figures and tables."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from forseti_dist.analysis.audit import Audit
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.notes import texts_of
from forseti_dist.metrics.definitions import CONSISTENCY, attribute_metric
from forseti_dist.report.charts import MUTED, Axis, Mark, Panel, Style, row_charts
from forseti_dist.report.document import Columns, Figure, Note, Table, figures, first_of, tabulate
from forseti_dist.report.sections.groups import (
    RATES,
    effective_column,
    largest_groups,
    quality_table,
    rows_or_effective,
    star,
)
from forseti_dist.report.sections.limits import small_groups
from forseti_dist.report.wording import FLOOR, arrowed, chance, listed, number, or_blank, rate_with_interval, span

_MOST_GROUPS, _MOST_GROUPS_IN_BRIEF, _MOST_OWN, _ALPHA = 40, 20, 6, 0.05


def answer(audit: Audit) -> Iterator[Note]:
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
    if own := [f"{name} is {_estimate(metrics[name])}" for name in audit.own_metrics]:
        yield Note(f"Of your own metrics, {listed(own, _MOST_OWN)}.")
    for texts in (
        texts_of(audit.data_notes, "dropped_rows"),
        audit.warnings,
        small_groups(audit.groups, rows_or_effective(audit.groups)),
    ):
        if texts:
            yield Note(" ".join(texts), True)


def _chance(audit: Audit) -> Iterator[str]:
    metrics, groups = audit.metrics.set_index("metric"), audit.groups
    references = groups.reindex(columns=["attribute", "reference"]).dropna().drop_duplicates()
    for attribute, reference in references.to_numpy():
        name = attribute_metric("sp", attribute)
        if name in metrics.index and not math.isnan((gap := metrics.loc[name]).p_value):
            verdict = "too large to be chance" if gap.p_value <= _ALPHA else "which could be chance"
            yield (
                f"By {attribute}, the largest gap in positive rate from the reference group, {reference}, is "
                f"{100 * gap.value:.1f} points (95% interval {100 * gap.low:.1f} to {100 * gap.high:.1f}), "
                f"{verdict} (p = {gap.p_value:.2g})."
            )


def _gaps(attribute: str, groups: pd.DataFrame) -> tuple[float, str] | None:
    """The widest gap in positive rate, and the sentences for it. A rate counts if enough rows are behind it."""
    labelled = groups["labelled"] * (groups["effective_rows"] / groups["rows"])
    positives = (labelled * groups["base_rate"]).round()
    behind = {"positive_rate": groups["effective_rows"], "tpr": positives, "fpr": labelled - positives}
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


def group_figure(audit: Audit) -> Iterator[Figure]:
    groups, titles, remark = largest_groups(audit.groups, _MOST_GROUPS)
    panels = [
        Panel(Axis(title), [_group_mark(row, rate) for row in groups.itertuples()])
        for rate, title in {"base_rate": "favourable labels", **RATES}.items()
    ]
    title = "Rates by group and intersection, with 95% intervals"
    yield from figures("groups", title, row_charts(titles, panels), details=star(audit.groups), remark=remark)


def _group_mark(row: Any, rate: str) -> Mark:
    style = Style(MUTED, hollow=True) if row.too_small else Style()
    return Mark(row.place, getattr(row, rate), style, _ends(row, rate))


def group_table(audit: Audit, brief: bool) -> Iterator[Table]:
    groups = audit.groups
    if brief:
        groups = groups[groups.groupby("attribute")["rows"].rank("first", ascending=False) <= _MOST_GROUPS_IN_BRIEF]
    texts: Columns = {
        "attribute": lambda row: row.attribute,
        "group": lambda row: row.group + " *" * row.too_small,
    }
    rates: Columns = {
        "rows": lambda row: f"{row.rows:,}",
        **effective_column(groups),
        **{title: partial(_in_percent if brief else rate_with_interval, rate=rate) for rate, title in RATES.items()},
    }
    gaps: Columns = {
        "ratio to the reference": lambda row: (
            "reference" if row.group == row.reference else rate_with_interval(row, "ratio")
        ),
        "p": _p_value,
    }
    yield tabulate(
        "groups", f"Rates by group and intersection{' in percent' * brief}, with 95% intervals", groups, texts,
        {**rates, **gaps} if "reference" in groups else rates, key=[star(groups)], terminal_columns=[*texts, *rates],
        remark=first_of(len(groups), len(audit.groups), "groups"), is_grouped=True,
    )  # fmt: skip
    if not brief:
        yield from quality_table("by group and intersection", groups, texts)


def _in_percent(row: Any, rate: str) -> str:
    value, low, high = (100 * each for each in (getattr(row, rate), *_ends(row, rate)))
    return number(value, 1) if math.isnan(low) else f"{value:.1f} {f'{low:.0f}-{high:.0f}':>6}"


def _p_value(row: Any) -> str:
    """A metric or a group need not have a test."""
    p_value = getattr(row, "p_value", math.nan)
    return "" if math.isnan(p_value) else chance(float(f"{p_value:.2g}"))


def metric_figures(audit: Audit) -> Iterator[Figure]:
    declared, defined = audit.catalogue, list(audit.metrics.dropna(subset="value").itertuples())
    for better in ("higher", "lower"):
        rows = [row for row in defined if declared[row.metric].is_fairness and declared[row.metric].better == better]
        marks = [Mark(at, row.value, interval=(row.low, row.high), floor=row.floor) for at, row in enumerate(rows)]
        yield from figures(
            f"fairness-{better}-is-better",
            f"Fairness metrics where {better} is better, with 95% intervals",
            row_charts([row.metric for row in rows], [Panel(Axis("value", f"{better} is better"), marks)]),
            details=f"A black bar is the noise floor: {FLOOR}.",
        )


def metric_table(audit: Audit) -> Iterator[Table]:
    declared = audit.catalogue
    texts: Columns = {"metric": lambda row: arrowed(row.metric, declared[row.metric])}
    numbers: Columns = {
        "value": lambda row: number(row.value),
        "95% interval": lambda row: span(row.low, row.high),
        "noise floor": lambda row: or_blank(row.floor),
        "p": _p_value,
    }
    yield tabulate(
        "metrics", "All metrics", audit.metrics, texts, numbers,
        key=[f"Noise floor: {FLOOR}.", "p: how often chance alone would set the groups as far apart."],
        remark="For consistency, name the columns that make rows alike with --feature." * (CONSISTENCY not in declared),
    )  # fmt: skip
