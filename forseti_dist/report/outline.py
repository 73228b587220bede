"""Which sections a study's report has, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.report.choice import MOST_DATASETS_IN_FULL
from forseti_dist.report.document import Chapter, Document, Item, Note, Section, section
from forseti_dist.report.sections import (
    answer,
    comparisons,
    explanations,
    groups,
    limits,
    metrics,
    networks,
    recourse,
    sweeps,
    tradeoffs,
)
from forseti_dist.report.sections.methods import methods
from forseti_dist.report.sections.view import View, views_of
from forseti_dist.report.wording import listed, repetitions_of

_MOST_DATASETS_WITH_A_PART = 20


def study_document(study: Study) -> Document:
    views, manifest = views_of(study), study.blueprint
    failures = Chapter("", [section("Failed trials", comparisons.failures(study.failures))])
    size = [counted(len(manifest.labels), "model"), repetitions_of(study)]
    return Document(
        f"Which model is fairer on {views[0].name}?"
        if len(views) == 1 and views[0].dataset.keys
        else "Which model is fairer?",
        f"{manifest.questions.description} {listed([*size, counted(len(manifest.datasets), 'dataset')])}.".strip(),
        section("The answer", _answer(study, views)).items,
        [*_chapters(views), failures],
        methods(study),
    )


def _answer(study: Study, views: Sequence[View]) -> Iterator[Item]:
    if not views:
        return chain([Note("No trial has finished, so there is nothing to compare.")], limits.missing_trials(study))
    overall = chain(answer.outcomes_of_tests(study), limits.missing_trials(study))
    if len(views) == 1:
        return _findings(views[0], overall)
    return _few_datasets(views, overall) if len(views) <= MOST_DATASETS_IN_FULL else _many_datasets(views, overall)


def _findings(view: View, overall: Iterable[Note] = ()) -> Iterator[Item]:
    warnings = chain(limits.data_limits(view), limits.model_limits(view))
    return chain(answer.findings(view), overall, warnings, answer.verdict_table(view))


def _few_datasets(views: Sequence[View], overall: Iterable[Note]) -> Iterator[Item]:
    yield from answer.across_datasets(views[0].study, views)
    yield from (Note(f"On {view.name}: {answer.headline(view)}") for view in views)
    yield from overall
    for view in views:
        yield from (Note(f"On {view.name}: {text}", True) for text in view.broken_bounds())
        yield from limits.data_limits(view, f"On {view.name}: ")


def _many_datasets(views: Sequence[View], overall: Iterable[Note]) -> Iterator[Item]:
    yield from chain(answer.across_datasets(views[0].study, views), overall, limits.limits_in_brief(views))
    if len(views) > _MOST_DATASETS_WITH_A_PART:
        yield Note(f"The first {_MOST_DATASETS_WITH_A_PART} datasets have a part below. The CSV files have all.", True)


def _chapters(views: Sequence[View]) -> Iterator[Chapter]:
    in_full = len(views) <= MOST_DATASETS_IN_FULL
    if len(views) == 1:
        yield Chapter("", _sections(views[0], in_full))
    elif views:
        yield Chapter("", _across(views))
        for view in views[:_MOST_DATASETS_WITH_A_PART]:
            found = section("Findings", _findings(view))
            yield Chapter(view.name, [found, *_sections(view, in_full)], folded=not in_full)


def _across(views: Sequence[View]) -> list[Section]:
    return [
        section("Along the data's sweep", sweeps.data_sweeps(views)),
        section("Overview", comparisons.overview(views)),
        section("Ranks", comparisons.ranks(views[0])),
        section("Tests across datasets", comparisons.tests(views[0], ALL_DATASETS)),
    ]


def _sections(view: View, in_full: bool) -> list[Section]:
    return [
        section("Trade-off", tradeoffs.fronts(view)),
        section("Tests", comparisons.tests(view, view.name)),
        section("Sweeps", sweeps.model_sweeps(view)),
        section("Distributions", metrics.distributions(view, with_all_metrics=in_full)),
        section("Groups", groups.group_rates(view)),
        section("ROC curves", tradeoffs.roc_curves(view)),
        section("Correlations", metrics.correlations(view, with_points=in_full)),
        section("Cost", metrics.cost(view)),
        section("Networks", networks.networks(view)),
        section("Explained selections", explanations.choices(view)),
        section("Importance", explanations.importances(view)),
        section("Correlations with the label", explanations.label_correlations(view)),
        section("Rules", explanations.rules(view)),
        section("ICE", explanations.ice_curves(view)),
        section("Counterfactuals", recourse.counterfactuals(view)),
        section("Recourse", recourse.recourse(view)),
        section("Data", (Note(" ".join(notes)) for notes in [view.dataset.notes] if notes)),
    ]
