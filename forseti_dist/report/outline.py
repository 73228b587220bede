"""Which sections a report has, in what order, and where each part of them is shown."""

from collections.abc import Iterator, Sequence

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.audit import Audit
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.report.document import Chapter, Document, Entry, Figure, Medium, Note, chapter, safe_names
from forseti_dist.report.sections import (
    answer,
    audit,
    comparisons,
    explanations,
    explanations_in_brief,
    groups,
    limits,
    metrics,
    networks,
    recourse,
    sweeps,
    tradeoffs,
    whole_fronts,
)
from forseti_dist.report.view import DatasetView, views_of
from forseti_dist.report.wording import listed, repetitions_of

PAGE, TERMINAL, NOTEBOOK = Medium.PAGE, Medium.TERMINAL, Medium.NOTEBOOK
_ALL, _ANSWER = PAGE | TERMINAL | NOTEBOOK, "Findings"
_MOST_DATASETS_IN_FULL, _MOST_DATASETS_WITH_A_PART, _MOST_TESTS_PRINTED = 3, 20, 30


def document_of(found: Study | Audit, medium: Medium) -> Document:
    return _study(found, medium) if isinstance(found, Study) else _audit(found, medium)


def figures_of(found: Study | Audit, view: DatasetView | None) -> dict[str, Figure]:
    """All that can be drawn of one dataset, or else of the whole, by the names that `plot` takes."""
    if isinstance(found, Audit):
        items = _audit(found, PAGE).items
    else:
        items = chapter(PAGE, _sections(view, True, False) if view else _across(views_of(found))).items
    drawn = [item for item in items if isinstance(item, Figure)]
    return dict(zip(safe_names(each.plot_name or each.name for each in drawn), drawn, strict=True))


def _audit(found: Audit, medium: Medium) -> Document:
    entries: list[Entry] = [
        ("Data", TERMINAL, [Note("What was read", points=found.notes[1:])]),
        ("Groups", PAGE | NOTEBOOK, audit.group_figure(found)),
        ("Groups", _ALL, audit.group_table(found, brief=medium == TERMINAL)),
        ("Metrics", PAGE, audit.metric_figures(found)),
        ("Metrics", _ALL, audit.metric_table(found)),
    ]
    first = chapter(medium, [(_ANSWER, _ALL, audit.answer(found))])
    return Document("Fairness audit", "".join(found.notes[:1]), first, [chapter(medium, entries)])


def _study(study: Study, medium: Medium) -> Document:
    views, manifest = views_of(study, brief=medium == TERMINAL), study.blueprint
    only = views[0].name if len(views) == 1 else ""
    closing: list[Entry] = [
        ("Explanations in brief", PAGE | TERMINAL, explanations_in_brief.findings(study)),
        ("Failed trials", PAGE | TERMINAL, limits.failures(study.failures, brief=medium == TERMINAL)),
    ]
    size = [counted(len(manifest.labels), "model"), repetitions_of(study), counted(len(manifest.datasets), "dataset")]
    title = f"Which model is fairer on {only}?" if only and views[0].dataset.keys else "Which model is fairer?"
    return Document(
        title if manifest.has_rows else "Which model is better?",
        f"{manifest.questions.description} {listed(size[: 2 + manifest.has_rows])}.".strip(),
        chapter(medium, _answer(study, views), only),
        [*_chapters(study, views, medium), chapter(medium, closing)],
    )


def _answer(study: Study, views: Sequence[DatasetView]) -> Iterator[Entry]:
    overall = [(_ANSWER, _ALL, answer.outcomes_of_tests(study)), (_ANSWER, _ALL, limits.missing_trials(study))]
    if not views:
        yield from [(_ANSWER, _ALL, [Note("No trial has finished, so there is nothing to compare.")]), overall[1]]
    elif len(views) == 1:
        first, second, *rest = _findings(views[0], _ALL)
        yield from [first, second, *overall, *rest]
    elif len(views) <= _MOST_DATASETS_IN_FULL:
        yield _ANSWER, _ALL, answer.across_datasets(study, views)
        yield _ANSWER, PAGE | NOTEBOOK, (Note(f"On {view.name}: {answer.headline(view)}") for view in views)
        yield from [*overall, (_ANSWER, PAGE | NOTEBOOK, limits.limits_by_dataset(views))]
    else:
        yield from [(_ANSWER, _ALL, answer.across_datasets(study, views)), *overall]
        yield _ANSWER, _ALL, limits.limits_in_brief(views)
        if len(views) > _MOST_DATASETS_WITH_A_PART:
            cut = f"The first {_MOST_DATASETS_WITH_A_PART} datasets have a part below. The CSV files have all."
            yield _ANSWER, PAGE, [Note(cut, True)]


def _findings(view: DatasetView, media: Medium) -> list[Entry]:
    parts = (answer.findings, answer.fronts, limits.data_limits, limits.model_limits, answer.verdict_table)
    return [(_ANSWER, media, part(view)) for part in parts]


def _chapters(study: Study, views: Sequence[DatasetView], medium: Medium) -> Iterator[Chapter]:
    if len(views) == 1:
        yield chapter(medium, _sections(views[0], True, True), views[0].name)
    elif views:
        in_full = len(views) <= _MOST_DATASETS_IN_FULL
        prints_tests = in_full or (len(study.tests) <= _MOST_TESTS_PRINTED and len(views) <= _MOST_DATASETS_WITH_A_PART)
        entries = _across(views)
        if not prints_tests and (within := (study.tests["dataset"] != ALL_DATASETS).sum()):
            entries.append(
                ("Tests", TERMINAL, [Note(f"The {counted(within, 'test')} within datasets are in tests.csv.")])
            )
        if not in_full and Medium.ON_REQUEST not in medium:
            more = "`forseti report --all-figures` and `study.plot` draw more figures of each dataset."
            entries.append(("Datasets", PAGE, [Note(more)]))
        yield chapter(medium, entries)
        for view in views[:_MOST_DATASETS_WITH_A_PART] if medium != NOTEBOOK else ():
            entries = _findings(view, _ALL if in_full else PAGE) + _sections(view, in_full, prints_tests)
            yield chapter(medium, entries, view.name, view.name, folded=not in_full)


def _across(views: Sequence[DatasetView]) -> list[Entry]:
    overview = PAGE if len(views) <= _MOST_DATASETS_IN_FULL else PAGE | TERMINAL
    declared = any(asked.front for asked in views[0].study.blueprint.questions.hypotheses)
    return [
        ("Along the data's sweep", PAGE | NOTEBOOK, sweeps.data_sweeps(views)),
        ("Overview", overview | NOTEBOOK, comparisons.overview_of_verdicts(views)),
        ("Overview", PAGE | NOTEBOOK, comparisons.overview_figures(views)),
        ("Overview", overview, comparisons.overview_of_means(views)),
        ("Whole fronts", _ALL, whole_fronts.overview(views)),
        ("Whole fronts", PAGE | TERMINAL if declared else PAGE, whole_fronts.tests(views[0], ALL_DATASETS)),
        ("Ranks", PAGE, comparisons.rank_figure(views[0])),
        ("Ranks", PAGE | TERMINAL, comparisons.rank_table(views[0])),
        ("Tests across datasets", PAGE | TERMINAL, comparisons.tests(views[0], ALL_DATASETS)),
        ("Tests across datasets", PAGE, comparisons.effects(views[0], ALL_DATASETS)),
    ]


def _sections(view: DatasetView, in_full: bool, prints_tests: bool) -> list[Entry]:
    """Among many datasets each has its main figures, and those of the sweeps and explanations that the job asks for."""
    minor, printed = (PAGE, PAGE | TERMINAL) if in_full else (Medium.ON_REQUEST, PAGE)
    return [
        ("Trade-off", PAGE | NOTEBOOK, tradeoffs.fronts(view)),
        ("Whole fronts", PAGE, whole_fronts.curves(view)),
        ("Whole fronts", printed | NOTEBOOK, whole_fronts.values(view)),
        ("Whole fronts", printed, whole_fronts.tests(view, view.name)),
        ("Tests", PAGE | TERMINAL if prints_tests else PAGE, comparisons.tests(view, view.name)),
        ("Tests", minor, comparisons.effects(view, view.name)),
        ("Sweeps", PAGE, sweeps.model_sweeps(view)),
        ("Distributions", minor | NOTEBOOK, metrics.distributions(view)),
        ("Distributions", printed if view.reference else printed | NOTEBOOK, metrics.means(view)),
        ("Distributions", minor, metrics.other_distributions(view)),
        ("Distributions", printed, metrics.credible_intervals(view)),
        ("Groups", printed, groups.moves(view)),
        ("Groups", PAGE, groups.rates(view)),
        ("Groups", minor, groups.changes(view)),
        ("Groups", printed, groups.small_groups(view)),
        ("Groups", PAGE, groups.all_groups(view)),
        ("ROC curves", minor, tradeoffs.roc_curves(view)),
        ("Correlations", minor, metrics.correlations(view)),
        ("Cost", minor, metrics.cost(view)),
        ("Networks", minor, networks.networks(view)),
        ("Explained selections", PAGE, explanations.choices(view)),
        ("Importance", PAGE, explanations.importances(view)),
        ("Correlations with the label", PAGE, explanations.label_correlations(view)),
        ("Rules", PAGE, explanations.rules(view)),
        ("ICE", PAGE, explanations.ice_curves(view)),
        ("Counterfactuals", PAGE, recourse.counterfactuals(view)),
        ("Recourse", PAGE, recourse.recourse(view)),
        ("Data", PAGE, (Note(" ".join(notes)) for notes in [view.dataset.notes] if notes)),
    ]
