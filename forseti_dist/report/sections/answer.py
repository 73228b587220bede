"""The first screen: which models are fairer, by how much, at what cost, how surely, and which are only trivial."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.study import Study
from forseti_dist.analysis.verdicts import VERDICT_ALPHA
from forseti_dist.base.errors import counted
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT, direction_of
from forseti_dist.report.cautions import added_models, later_looks, shared_tables
from forseti_dist.report.choice import winners_reading_groups
from forseti_dist.report.document import Item, Note, tabulate
from forseti_dist.report.sections.view import View
from forseti_dist.report.wording import (
    FLOOR,
    GAP,
    NOTHING_TESTED,
    TESTS,
    VERDICTS,
    arrow,
    balance,
    chance,
    gap_unit,
    gaps_compared,
    hint,
    in_points,
    labels_of,
    listed,
    number,
    or_blank,
)

_OUTCOMES = {"better": "shown", "equivalent": "equivalent within the margin", "not shown": "not shown"}
_OTHERS = {
    "informed": "Also fairer, by more than guessing or another threshold would give",
    "threshold only": "Fairer, but not shown to beat {reference} with its one threshold moved",
    "diluted": "Fairer, but not shown to beat {reference} with some decisions left to chance",
    "no fairer": "Not shown to be fairer than {reference}",
}
_CAVEATS = {
    "untested": "only a new run can tell why",
    "threshold only": "moving one threshold for everyone could explain that",
    "diluted": "guessing could explain that",
}


def findings(view: View) -> Iterator[Note]:
    """One dataset's answer, of which the first note is the headline."""
    yield Note(headline(view))
    if others := " ".join([*_other_verdicts(view), *_trivial_models(view), *added_models(view.study)]):
        yield Note(others)


def headline(view: View) -> str:
    if view.fairness is None:
        return "No metric of fairness between groups is among the results, so no model is named the fairest."
    if view.reference is None:
        return _best_mean(view, view.fairness)
    return _joined(_winner(view, view.fairness), view.levelling_down())


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _winner(view: View, metric: str) -> str:
    for label in view.fairest:
        tricks = f"guessing, or than moving the threshold of {view.reference}"
        named = f"{label} is the fairest model that does better than {tricks}."
        return _joined(named, view.reading_groups(label), _gain(view, metric, label), view.ties())
    none = (
        f"No model is shown to be fairer than {view.reference} for a better reason than guessing or another threshold."
    )
    for verdict, caveat in _CAVEATS.items():
        for label in _labels_judged(view, verdict):
            if verdict != "untested" or view.verdicts.set_index("label")["note"][label]:
                return _joined(
                    none, f"{label} is fairer, but {caveat}.", view.reading_groups(label), _gain(view, metric, label)
                )
    return f"{none} The metric is {metric} ({hint(metric)})."


def across_datasets(study: Study, views: Sequence[View]) -> Iterator[Note]:
    yield Note(_joined(_wins(views), winners_reading_groups(views)))
    if names := [view.name for view in views if view.fairest_levels_down]:
        yield Note(f"The fairest model levels down on {listed(names)}: some groups lose, and none is shown to gain.")
    if shared := shared_tables(study):
        yield Note(shared)
    if ranked := [_best_rank(str(name), ranks, views) for name, ranks in study.ranks.groupby("metric", sort=False)]:
        yield Note(" ".join(ranked[:2]))
    if trivial := Counter(label for view in views for label in view.finished if view.triviality[label]):
        where = listed(f"{label} on {counted(times, 'dataset')}" for label, times in trivial.most_common())
        yield Note(f"Only trivial, that is constant or no better than a coin: {where}.")


def _wins(views: Sequence[View]) -> str:
    if not any(view.reference for view in views):
        return f"The results cover {len(views)} datasets."
    wins, sentences = Counter(label for view in views for label in view.fairest), []
    if wins:
        counts = listed(f"{label} on {times}" for label, times in wins.most_common())
        sentences.append(f"The fairest model that does better than guessing is {counts} of the {len(views)} datasets.")
    if left := len(views) - wins.total():
        sentences.append(f"On {counted(left, 'dataset')}, no model is shown to be fairer by more than guessing.")
    return " ".join(sentences)


def outcomes_of_tests(study: Study) -> Iterator[Note]:
    tests = study.tests
    if tests.empty:
        yield Note(NOTHING_TESTED)
        return
    is_across = tests["dataset"] == ALL_DATASETS
    tests = tests[is_across] if is_across.any() else tests
    what = "Hypotheses" if study.blueprint.questions.hypotheses else "Differences between pairs of models"
    times = tests["outcome"].value_counts()
    outcomes = [f"{times[name]:,} {said}" for name, said in _OUTCOMES.items() if name in times]
    on_gaps = tests["p_gap"].notna()
    names = listed(
        [
            *["test of gaps without noise"] * bool(on_gaps.any()),
            *(TESTS[name][0] for name in tests["test"][~on_gaps].unique()),
        ]
    )
    where = " across datasets" * bool(is_across.any())
    yield Note(f"{what}{where} ({names}, Holm-adjusted): {listed(outcomes)}. {later_looks(tests)}".strip())


def verdict_table(view: View) -> Iterator[Item]:
    if view.reference is None or view.fairness is None:
        return
    verdicts, floors = view.shown_part(view.study.verdicts), view.means(view.fairness, "floor")
    meanings = " ".join(
        f"{name.capitalize()}: {text}." for name, text in VERDICTS.items() if name in set(verdicts["verdict"])
    )
    columns = {
        "model": lambda row: row.label,
        "verdict": lambda row: (
            "reference" if row.label == view.reference else row.verdict + f" ({row.note})" * bool(row.note)
        ),
        "gap ↓": lambda row: in_points(row.gap),
        "p": lambda row: "" if row.label == view.reference else chance(row.p_fairer),
        "by guessing": lambda row: in_points(row.diluted_gap),
        "by a threshold": lambda row: in_points(row.threshold_gap),
        view.fairness + arrow(view.fairness): lambda row: number(row.fairness),
        "noise floor": lambda row: or_blank(floors[row.label]),
        "accuracy ↑": lambda row: number(row.accuracy),
        "change": lambda row: "" if row.label == view.reference else number(row.accuracy_change, sign="+"),
        "sensitive shift ↓": lambda row: or_blank(getattr(row, SENSITIVE_SHIFT)),
    }
    caption = (
        f"Fair, or only trivial? Each model against {view.reference} on {view.name}, by one-sided tests at "
        f"α = {VERDICT_ALPHA:g}, adjusted over a sweep. The gap is {GAP}, in {gap_unit(view.fairness)}. "
        f"Beside it are those that {view.reference} reaches by guessing and by another threshold, at the "
        f"model's positive rate. {meanings}"
    )
    table = tabulate(f"{view.name}-verdicts", caption, verdicts, columns)
    table.marked = {(index, 0) for index, label in enumerate(verdicts["label"]) if label in view.fairest}
    table.data = view.verdicts
    yield table


def _p(value: float) -> str:
    return f"p {chance(value)}" if value == 0 else f"p = {chance(value)}"


def _gain(view: View, metric: str, label: str) -> str:
    row, floor = view.verdicts.set_index("label").loc[label], view.means(metric, "floor")[label]
    gaps = gaps_compared(metric, row.gap, row.gap - row.gap_change)
    measured = f"{number(row.fairness)}, against {number(view.means(metric)[view.reference])} for {view.reference}"
    noise = "" if math.isnan(floor) else f"; {FLOOR} is {number(floor)}"
    return (
        f"Its gap, {GAP}, is {gaps} ({_p(row.p_fairer)}). With the noise, its {metric} "
        f"({hint(metric)}) is {measured}{noise}. {_cost(row)} {balance(row)}"
    )


def _cost(row: Any) -> str:
    loss = "no" if row.accuracy_change >= 0 else f"{-100 * row.accuracy_change:.1f} points of"
    return f"It loses {loss} accuracy ({number(row.accuracy)} against {number(row.accuracy - row.accuracy_change)})."


def _best_mean(view: View, metric: str) -> str:
    """Without a reference there are no verdicts, so this says only what the means and the tests show."""
    means = view.means(metric).dropna().sort_values(ascending=direction_of(metric) == "lower", kind="stable")
    ranked, best_in = list(filter(view.competes, means.index)), f"best mean {metric} ({hint(metric)})"
    if gaps := GapsByMetric(view.array)[metric]:
        means = pd.Series(gaps.sizes, view.array.labels).dropna().sort_values(kind="stable")
        ranked, best_in = list(filter(view.competes, means.index)), f"smallest gap on {metric}, without sampling noise,"
    if not ranked:
        return f"No model can be named the fairest: each is constant, chance or a dummy, or has no {metric}."
    accuracy = view.means("accuracy")
    best, *second = (
        f"{label}, with {number(means[label])}"
        + (f" at an accuracy of {number(accuracy[label])}" if label in accuracy else "")
        for label in ranked[:2]
    )
    text = _joined(f"The {best_in} is that of {best}.", view.reading_groups(ranked[0]))
    if second:
        text += f" Next is {second[0]}. {_sureness(view, metric, *ranked[:2])}"
    if not {"positive_rate", "balanced_accuracy"} <= set(view.array.metrics):
        text += " Without both positive_rate and balanced_accuracy, a constant or a coin may pass for fair here."
    return text


def _sureness(view: View, metric: str, better: str, than: str) -> str:
    tests = view.part(view.study.tests)
    tests = tests[(tests["metric"] == metric) & (tests["better"] == better) & (tests["than"] == than)]
    for row in tests.dropna(subset="p_adjusted").itertuples():
        return f"The difference is {_OUTCOMES[row.outcome]} (adjusted {_p(row.p_adjusted)})."
    return "The difference was not tested."


def _best_rank(metric: str, ranks: pd.DataFrame, views: Sequence[View]) -> str:
    ranks = ranks.assign(label=labels_of(ranks))
    for row in ranks.itertuples():
        if any(view.competes(row.label) for view in views):
            test = "" if math.isnan(row.p_value) else f"; Friedman's test: {_p(row.p_value)}"
            return f"On {metric}, {row.label} has the best mean rank ({row.mean_rank:.1f} of {len(ranks)}{test})."
    return ""


def _labels_judged(view: View, verdict: str) -> list[str]:
    """The fairest first, without the reference and the winner."""
    rows = view.verdicts[view.verdicts["verdict"] == verdict].sort_values("gap")
    return [label for label in rows["label"] if view.competes(label) and label not in view.leads]


def _other_verdicts(view: View) -> Iterator[str]:
    for verdict, opening in _OTHERS.items():
        if labels := _labels_judged(view, verdict):
            yield f"{opening.format(reference=view.reference)}: {listed(labels, 4)}."


def _trivial_models(view: View) -> Iterator[str]:
    for kind in ("constant", "chance"):
        if labels := [label for label in view.finished if view.triviality[label] == kind]:
            yield f"Only trivial ({VERDICTS[kind]}): {listed(labels, 4)}."
