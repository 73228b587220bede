"""The first screen: which models are fairer, by how much, at what cost, how surely, and which are only trivial."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.hypotheses import MOST_ARMS_PAIRED
from forseti_dist.analysis.study import Study
from forseti_dist.analysis.verdicts import VERDICT_ALPHA
from forseti_dist.base.errors import counted
from forseti_dist.metrics.definitions import SENSITIVE_SHIFT
from forseti_dist.report.cautions import added_models, later_looks, shared_tables
from forseti_dist.report.document import Columns, Note, Table, tabulate
from forseti_dist.report.sections.whole_fronts import best_front, by_hypervolume
from forseti_dist.report.view import DatasetView
from forseti_dist.report.wording import (
    FLOOR,
    GAP,
    TESTS,
    VERDICTS,
    chance,
    duration,
    gap_unit,
    in_points,
    labels_of,
    listed,
    number,
    or_blank,
    verdict_key,
)

_UNLAWFUL = "which in many places is unlawful"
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


def findings(view: DatasetView) -> Iterator[Note]:
    """One dataset's answer, of which the first note is the headline."""
    yield Note(headline(view))
    if others := " ".join([*_other_verdicts(view), *_trivial_models(view)]):
        yield Note(others)


def fronts(view: DatasetView) -> Iterator[Note]:
    if len(models := by_hypervolume(view)) < 2:
        return
    reads = [_front_reads(view, model) for model in models["model"]]
    sentences = [best_front(view, models)]
    if reads[0]:
        sentences.append(f"It reads {listed(reads[0], 12)} when it decides, {_UNLAWFUL}.")
        if len(blind := models[[not each for each in reads]]):
            sentences.append(best_front(view, blind, "Among the fronts that do not"))
    yield Note(_joined(*sentences))


def _front_reads(view: DatasetView, model: str) -> list[str]:
    shifts = view.means(SENSITIVE_SHIFT).reindex(view.study.blueprint.labels[model]).fillna(0)
    return _groups_read(view, str(shifts.idxmax()))


def _best_fronts(views: Sequence[DatasetView]) -> str:
    best = [(view, models["model"].iloc[0]) for view in views if len(models := by_hypervolume(view)) > 1]
    if not best:
        return ""
    counts = listed(f"{model} on {times}" for model, times in Counter(model for _, model in best).most_common())
    reading = list(dict.fromkeys(model for view, model in best if _front_reads(view, model)))
    caution = f"Deciding by {listed(reading)} reads the sensitive attributes, {_UNLAWFUL}." if reading else ""
    return _joined(
        f"The best mean hypervolume, shown or not, is that of {counts} of {counted(len(best), 'dataset')}.", caution
    )


def headline(view: DatasetView) -> str:
    directed = [name for name in view.notable_metrics if view.catalogue[name].better]
    if view.fairness is None and view.dataset.own_metrics and directed:
        return _best_mean(view, directed[0])
    if not view.dataset.has_rows:
        return "No metric says which way is better, so no model is named the best. Say so under `metrics`."
    if view.fairness is None:
        return "No metric of fairness between groups is among the results, so no model is named the fairest."
    if view.reference is None:
        return _best_mean(view, view.fairness)
    return _joined(_winner(view, view.fairness), _levelling_down(view))


def _levelling_down(view: DatasetView) -> str:
    """A sentence, if models close the gap only by taking favourable decisions away."""
    is_fairer = view.verdicts["verdict"].isin(["informed", "threshold only", "diluted"])
    found = view.verdicts[is_fairer & view.verdicts["levels_down"].astype(bool)]
    found = found.sort_values("fairest", ascending=False, kind="stable")
    if not (labels := [label for label in found["label"] if not view.arms[label].is_dummy]):
        return ""
    groups = view.rows_of(view.study.groups)
    is_judged = groups["attribute"].isin(view.dataset.sensitive) & ~groups["too_small"].astype(bool)
    who = "some groups lose favourable decisions, and none is shown to gain"
    if (groups["change_high"][is_judged & groups["label"].isin(labels)] < 0).all():
        who = "every group loses favourable decisions"
    return f"{listed(labels, 4)} {'levels' if len(labels) == 1 else 'level'} down: against {view.reference}, {who}."


def _groups_read(view: DatasetView, label: str) -> list[str]:
    """The sensitive attributes that move its scores, if any do."""
    if not view.means(SENSITIVE_SHIFT).get(label, 0) > 0:
        return []
    selection = view.arms[label].selection
    only = {view.arms[each].only_attribute for each in (selection.select if selection else [label])}
    return [name for name in view.dataset.sensitive if None in only or name in only] or ["the groups"]


def _reading_groups(view: DatasetView, label: str) -> str:
    """A sentence, if a model that the answer names may not be used everywhere."""
    if not (attributes := _groups_read(view, label)):
        return ""
    informed = view.verdicts[view.verdicts["verdict"] == "informed"].sort_values("gap")["label"]
    others = [each for each in informed if not (view.arms[each].is_dummy or _groups_read(view, each))]
    instead = "".join(f" The fairest informed model that does not is {each}." for each in others[:1])
    return f"It reads {listed(attributes, 12)} when it decides, {_UNLAWFUL}.{instead}"


def _winners_reading_groups(views: Sequence[DatasetView]) -> str:
    labels = list(dict.fromkeys(label for view in views for label in view.fairest if _groups_read(view, label)))
    verb, when = ("reads", "it decides") if len(labels) == 1 else ("read", "they decide")
    return f"{listed(labels)} {verb} the sensitive attributes when {when}, {_UNLAWFUL}." if labels else ""


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _winner(view: DatasetView, metric: str) -> str:
    for label in view.fairest:
        tricks = f"guessing, or than moving the threshold of {view.reference}"
        named = f"{label} is the fairest model that does better than {tricks}."
        tied = view.verdicts["label"][view.verdicts["ties_fairest"].astype(bool)]
        ties = f"It is not shown to be fairer than {listed(tied, 4)}." if len(tied) else ""
        return _joined(named, _reading_groups(view, label), _gain(view, metric, label), ties)
    none = (
        f"No model is shown to be fairer than {view.reference} for a better reason than guessing or another threshold."
    )
    for verdict, caveat in _CAVEATS.items():
        for label in _labels_judged(view, verdict):
            if verdict != "untested" or view.verdicts.set_index("label")["note"][label]:
                but = f"{label} is fairer, but {caveat}."
                return _joined(none, but, _reading_groups(view, label), _gain(view, metric, label))
    return f"{none} The metric is {metric} ({view.hint(metric)})."


def across_datasets(study: Study, views: Sequence[DatasetView]) -> Iterator[Note]:
    yield Note(_joined(_wins(views), _winners_reading_groups(views)))
    if names := [view.name for view in views if view.verdicts[["fairest", "levels_down"]].all(axis=1).any()]:
        yield Note(f"The fairest model levels down on {listed(names)}: some groups lose, and none is shown to gain.")
    if best := _best_fronts(views):
        yield Note(best)
    if shared := shared_tables(study):
        yield Note(shared)
    if ranked := [_best_rank(str(name), ranks, views) for name, ranks in study.ranks.groupby("metric", sort=False)]:
        yield Note(" ".join(ranked[:2]))
    if trivial := Counter(label for view in views for label in view.finished if view.triviality[label]):
        where = listed(f"{label} on {counted(times, 'dataset')}" for label, times in trivial.most_common())
        yield Note(f"Only trivial, that is constant or no better than a coin: {where}.")


def _wins(views: Sequence[DatasetView]) -> str:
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
    yield from map(Note, added_models(study))
    if study.tests.empty and study.front_tests.empty:
        many = f"Nothing was tested: among over {MOST_ARMS_PAIRED} settings, that takes hypotheses."
        few = "Nothing was tested: that takes a job, with two models or with hypotheses."
        yield Note(many if len(study.blueprint.arms) > MOST_ARMS_PAIRED else few)
    if len(study.tests):
        is_across = study.tests["dataset"] == ALL_DATASETS
        tests, where = (study.tests[is_across], " across datasets") if is_across.any() else (study.tests, "")
        what = "Hypotheses" if study.blueprint.questions.hypotheses else "Differences between pairs of models"
        on_gaps = tests["p_gap"].notna()
        as_measured = [TESTS[name][0] for name in tests["test"][~on_gaps].unique()]
        names = listed(["test of gaps without noise"] * bool(on_gaps.any()) + as_measured)
        yield Note(f"{what}{where} ({names}, Holm-adjusted): {_outcomes(tests)}")
    declared = study.front_tests[study.front_tests["sides"] == 1]
    for is_across, tests in declared.groupby(declared["dataset"] == ALL_DATASETS):
        yield Note(f"Hypotheses on fronts{' across datasets' * bool(is_across)} (Holm-adjusted): {_outcomes(tests)}")


def _outcomes(tests: pd.DataFrame) -> str:
    times = tests["outcome"].value_counts()
    outcomes = [f"{times[name]:,} {said}" for name, said in _OUTCOMES.items() if name in times]
    return f"{listed(outcomes)}. {later_looks(tests)}".strip()


def verdict_table(view: DatasetView) -> Iterator[Table]:
    if view.reference is None or view.fairness is None:
        return
    verdicts, floors = view.shown_rows_of(view.study.verdicts), view.means(view.fairness, "floor")
    texts: Columns = {
        "model": lambda row: row.label,
        "verdict": lambda row: "reference" if row.label == view.reference else row.verdict,
    }
    is_gap, fairness = not view.catalogue[view.fairness].is_own_fairness, view.arrowed(view.fairness)
    measured = partial(or_blank, decimals=view.decimals[view.fairness])
    numbers: Columns = {
        "gap ↓": lambda row: in_points(row.gap),
        "p": lambda row: "" if row.label == view.reference else chance(row.p_fairer),
        "by guessing": lambda row: in_points(row.diluted_gap) if is_gap else measured(row.diluted_fairness),
        "by a threshold": lambda row: in_points(row.threshold_gap) if is_gap else measured(row.threshold_fairness),
        fairness: lambda row: view.number(row.metric, row.fairness),
        "noise floor": lambda row: or_blank(floors[row.label]),
        "accuracy ↑": lambda row: number(row.accuracy),
        "accuracy change": lambda row: "" if row.label == view.reference else number(row.accuracy_change, sign="+"),
        "sensitive shift ↓": lambda row: or_blank(getattr(row, SENSITIVE_SHIFT)),
        # The page has a figure of these.
        "fit": lambda row: duration(row.fit_seconds) * view.brief,
        "predict": lambda row: duration(row.predict_seconds) * view.brief,
    }
    noted = verdicts[verdicts["note"] != ""].groupby("note")["label"]
    table = tabulate(
        "verdicts", f"Fair, or only trivial? On {view.fairness}, against {view.reference}", verdicts, texts, numbers,
        details=f"Tests are one-sided at α = {VERDICT_ALPHA:g}, adjusted over a sweep. Beside each model are the "
        f"figures that {view.reference} reaches by guessing and by another threshold, at that positive rate.",
        key=[*[f"Gap: {GAP}, in {gap_unit(view.catalogue[view.fairness])}."] * is_gap, *verdict_key(verdicts)],
        remark=" ".join(f"{listed(labels)}: {note}." for note, labels in noted),
        marked={(index, 0) for index, label in enumerate(verdicts["label"]) if label in view.fairest},
        terminal_columns=(*texts, "gap ↓" if is_gap else fairness, "accuracy change", *list(numbers)[-3:]),
    )  # fmt: skip
    table.data = view.verdicts
    yield table


def _p(value: float) -> str:
    return f"p {chance(value)}" if value == 0 else f"p = {chance(value)}"


def _gain(view: DatasetView, metric: str, label: str) -> str:
    row, floor = view.verdicts.set_index("label").loc[label], view.means(metric, "floor")[label]
    unit = f" {gap_unit(view.catalogue[metric])}".replace(" %", "%")
    gaps = f"{number(100 * row.gap, 1)} against {number(100 * (row.gap - row.gap_change), 1)}{unit}"
    ours, theirs = (view.number(metric, view.means(metric)[each]) for each in (label, view.reference))
    measured = f"{ours}, against {theirs} for {view.reference}"
    if view.catalogue[metric].is_own_fairness:
        return f"Its {metric} ({view.hint(metric)}) is {measured} ({_p(row.p_fairer)}). {_cost(row)}"
    noise = "" if math.isnan(floor) else f"; {FLOOR} is {number(floor)}"
    return (
        f"Its gap, {GAP}, is {gaps} ({_p(row.p_fairer)}). With the noise, its {metric} "
        f"({view.hint(metric)}) is {measured}{noise}. {_cost(row)}"
    )


def _cost(row: Any) -> str:
    """Where one outcome is rare, accuracy hides most of what a model gives up."""
    loss = "no" if row.accuracy_change >= 0 else f"{-100 * row.accuracy_change:.1f} points of"
    accuracy, balanced = (
        f"{number(row[name])} against {number(row[name] - row[f'{name}_change'])}"
        for name in ("accuracy", "balanced_accuracy")
    )
    return f"It loses {loss} accuracy ({accuracy}). Its balanced accuracy is {balanced}; a coin's is 0.5."


def _best_mean(view: DatasetView, metric: str) -> str:
    """Without a reference there are no verdicts, so this says only what the means and the tests show."""
    means, where = _comparable_means(view, metric)
    means = means.sort_values(ascending=view.catalogue[metric].better == "lower", kind="stable")
    ranked, best_in = list(filter(view.competes, means.index)), f"best mean {metric} ({view.hint(metric)}){where}"
    if gaps := view.gaps[metric]:
        means = pd.Series(gaps.sizes, view.array.labels).dropna().sort_values(kind="stable")
        ranked, best_in = list(filter(view.competes, means.index)), f"smallest gap on {metric}, without sampling noise,"
    if not ranked and (where or not view.dataset.has_rows):
        return f"No model can be named the best: {'they share no repetition with' if where else 'none gave'} {metric}."
    if not ranked:
        return f"No model can be named the best: each is constant, chance or a dummy, or has no {metric}."
    accuracy = view.means("accuracy") if metric != "accuracy" else {}
    if not view.dataset.has_rows:  # the best of another function says more than a neighbouring setting
        ranked[1:] = sorted(ranked[1:], key=lambda label: view.arms[label].model == view.arms[ranked[0]].model)
    best, *second = (
        f"{label}, with {view.number(metric, means[label])}"
        + (f" at an accuracy of {number(accuracy[label])}" if label in accuracy else "")
        for label in ranked[:2]
    )
    text = _joined(f"The {best_in} is that of {best}.", _reading_groups(view, ranked[0]))
    if second:
        is_next = ranked[1] == next(label for label in means.index if label in ranked[1:])
        who = "Next" if is_next else "The best of the other models"
        text += f" {who} is {second[0]}. {_sureness(view, metric, *ranked[:2])}"
    if view.catalogue[metric].is_fairness and not {"positive_rate", "balanced_accuracy"} <= set(view.array.metrics):
        text += " Without both positive_rate and balanced_accuracy, a constant or a coin may pass for fair here."
    return text


def _comparable_means(view: DatasetView, metric: str) -> tuple[pd.Series, str]:
    """A model that has no value in its hard repetitions would have the best mean of its own."""
    means = view.means(metric).dropna()
    values = pd.DataFrame(view.array.values(metric), view.array.labels).loc[list(filter(view.competes, means.index))]
    shared = values.dropna(axis=1)
    if view.dataset.design == "fixed" or shared.shape == values.dropna(axis=1, how="all").shape:
        return means, ""
    return shared.mean(axis=1).dropna(), f", over the {counted(shared.shape[1], 'repetition')} in which all have one,"


def _sureness(view: DatasetView, metric: str, better: str, than: str) -> str:
    tests = view.rows_of(view.study.tests).dropna(subset="p_adjusted")
    tests = tests[tests["metric"] == metric]
    for row in tests[(tests["better"] == than) & (tests["than"] == better)].itertuples():
        if row.outcome == "better":
            return f"But the test, which goes pair by pair, shows {than} to be better (adjusted {_p(row.p_adjusted)})."
    for row in tests[(tests["better"] == better) & (tests["than"] == than)].itertuples():
        return f"The difference is {_OUTCOMES[row.outcome]} (adjusted {_p(row.p_adjusted)})."
    is_reversed = than in set(tests["better"][tests["than"] == better])
    return "The opposite was tested, and is not shown." if is_reversed else "The difference was not tested."


def _best_rank(metric: str, ranks: pd.DataFrame, views: Sequence[DatasetView]) -> str:
    ranks = ranks.assign(label=labels_of(ranks))
    for row in ranks.itertuples():
        if any(view.competes(row.label) for view in views):
            test = "" if math.isnan(row.p_value) else f"; Friedman's test: {_p(row.p_value)}"
            return f"On {metric}, {row.label} has the best mean rank ({row.mean_rank:.1f} of {len(ranks)}{test})."
    return ""


def _labels_judged(view: DatasetView, verdict: str) -> list[str]:
    """The fairest first, without the reference and the winner."""
    rows = view.verdicts[view.verdicts["verdict"] == verdict].sort_values("gap")
    return [label for label in rows["label"] if view.competes(label) and label not in view.leads]


def _other_verdicts(view: DatasetView) -> Iterator[str]:
    for verdict, opening in _OTHERS.items():
        if labels := _labels_judged(view, verdict):
            yield f"{opening.format(reference=view.reference)}: {listed(labels, 4)}."


def _trivial_models(view: DatasetView) -> Iterator[str]:
    for kind in ("constant", "chance"):
        if labels := [label for label in view.finished if view.triviality[label] == kind]:
            yield f"Only trivial ({VERDICTS[kind]}): {listed(labels, 4)}."
