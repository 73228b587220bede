"""The first screen's warnings: failed trials, dropped rows, small groups, and what else limits the answer."""

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import attrgetter

import pandas as pd

from forseti_dist.analysis.looks import FEW_REPETITIONS
from forseti_dist.analysis.results import KEYS
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.notes import texts_of
from forseti_dist.report.cautions import bounds_broken, cautions, rerun_needed, unfinished
from forseti_dist.report.document import MOST_ROWS_SHOWN, Columns, Note, Table, tabulate
from forseti_dist.report.sections.groups import group_titles
from forseti_dist.report.view import DatasetView
from forseti_dist.report.wording import listed

_MOST_CAUTIONS, _MANY_CONTENDERS, _MOST_CAUSES_IN_BRIEF = 4, 10, 5


def missing_trials(study: Study) -> Iterator[Note]:
    yield from (Note(text, True) for text in (unfinished(study), rerun_needed(study)) if text)
    if study.failures.empty:
        return
    failed = study.failures[KEYS].drop_duplicates()
    has_result = pd.MultiIndex.from_frame(failed).isin(pd.MultiIndex.from_frame(study.results[KEYS]))
    if len(lost := failed[~has_result]):
        models, finished = listed(lost["model"].unique()), len(study.results)
        yield Note(
            f"{len(lost):,} of {finished + len(lost):,} trials failed and are left out. They are of {models}.", True
        )
    if len(partly := failed[has_result]):
        models = listed(partly["model"].unique())
        yield Note(f"In {counted(len(partly), 'trial')} of {models} a part failed, and the rest is kept.", True)


def failures(table: pd.DataFrame, brief: bool) -> Iterator[Table]:
    if len(table):
        causes = table.assign(error=table["error"].str.partition("\n")[0].str[: None if brief else 200])
        counts = causes.groupby(["dataset", "model", "error"], sort=False).size().reset_index(name="trials")
        texts: Columns = {name: attrgetter(name) for name in ("dataset", "model", "error")}
        title = "Trials that gave no result. Running the job again retries them"
        most = _MOST_CAUSES_IN_BRIEF if brief else MOST_ROWS_SHOWN
        yield tabulate(
            "failures", title, counts, texts, {"trials": lambda row: f"{row.trials:,}"}, most, is_grouped=True
        )


def limits_by_dataset(views: Sequence[DatasetView]) -> Iterator[Note]:
    for view in views:
        yield from (Note(f"On {view.name}: {text}", True) for text in _broken_bounds(view))
        yield from data_limits(view, f"On {view.name}: ")


def limits_in_brief(views: Sequence[DatasetView]) -> Iterator[Note]:
    """Where each dataset's part has its own in full."""
    for problem, finder in (
        ("Rows were left out", _dropped),
        ("Some groups are too small to judge", _small_groups),
        ("Test rows at times exceed a selection's bounds", _broken_bounds),
        ("There are warnings about the data", lambda view: view.dataset.warnings),
    ):
        if names := [view.name for view in views if finder(view)]:
            yield Note(f"{problem} in {listed(names)}.", True)
    yield from (Note(text, True) for text in dict.fromkeys(text for view in views for text in _few_repetitions(view)))


def data_limits(view: DatasetView, opening: str = "") -> Iterator[Note]:
    if texts := [*_dropped(view), *view.dataset.warnings, *_small_groups(view), *_few_repetitions(view)]:
        yield Note(opening + " ".join(texts), True)


def model_limits(view: DatasetView) -> Iterator[Note]:
    if broken := _broken_bounds(view):
        yield Note(" ".join(broken), True)
    if view.fairest and (contenders := sum(map(view.competes, view.finished))) > _MANY_CONTENDERS:
        picked = f"{view.fairest[0]} is the best of {contenders:,} on the test rows, which flatters its figures."
        yield Note(f"{picked} A model with `select` picks on validation rows instead.", True)
    results = view.study.results.filter(["model", "setting", "positive_rate", "feasible", "chosen"])
    main = view.summary[view.summary["metric"].isin([name for names in view.main_metrics for name in names])]
    if not view.dataset.has_rows:  # functions need not all return the same, and their names mean nothing to us
        results, main = results[["model", "setting"]], main[main["defined"] > 0]
    if texts := list(cautions(results.iloc[view.array.rows[view.array.rows >= 0]], main)):
        more = [f"({len(texts) - _MOST_CAUTIONS} more such notes are printed in the terminal.)"]
        on_page = " ".join(texts[:_MOST_CAUTIONS] + more * (len(texts) > _MOST_CAUTIONS))
        yield Note("Cautions:", True, texts) if view.brief else Note(on_page, True)


def small_groups(groups: pd.DataFrame, rows: str) -> list[str]:
    """A sentence, if any group has too few `rows`."""
    groups = groups.drop_duplicates(["attribute", "group"])
    small = list(compress(group_titles(groups), groups["too_small"]))
    if not small:
        return []
    names = listed((f"“{title}”" for title in small), 4)
    return [
        f"Too small to judge, with fewer than {SMALL_GROUP} {rows}: {names}. The tables of groups have their intervals."
    ]


def _dropped(view: DatasetView) -> list[str]:
    return texts_of(view.dataset.data_notes, "dropped_rows")


def _broken_bounds(view: DatasetView) -> list[str]:
    return list(bounds_broken(view.study, view.name))


def _small_groups(view: DatasetView) -> list[str]:
    groups = view.study.groups
    return small_groups(groups[groups["dataset"] == view.name], "rows in a test set")


def _few_repetitions(view: DatasetView) -> list[str]:
    repetitions = len(view.array.repetitions)
    return [f"With {counted(repetitions, 'repetition')}, a real difference may not show."] * (
        repetitions < FEW_REPETITIONS
    )
