"""From a table of results to summaries, tests and verdicts."""

from collections.abc import Iterable
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from forseti_dist.analysis import (
    across,
    correlations,
    diagnostics,
    front_tests,
    fronts,
    groups,
    hypotheses,
    summary,
    verdicts,
    whole_fronts,
)
from forseti_dist.analysis.counts import Stored
from forseti_dist.analysis.gap_verdicts import GapJudge
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.looks import Looks
from forseti_dist.analysis.own_verdicts import OwnJudge
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.analysis.results_array import arrays_of
from forseti_dist.job.manifest import Manifest


def analyse(
    manifest: Manifest,
    results: pd.DataFrame,
    stored: Stored | None = None,
    earlier: Iterable[Manifest] = (),
    tested: bool = True,
) -> dict[str, pd.DataFrame]:
    """A `Study`'s tables. Verdicts need its `stored` trials, and tests allow for the `earlier` jobs in its folder."""
    arrays, questions = arrays_of(manifest, results), manifest.questions
    gaps, judged = [], []
    for array in arrays:
        pooled = PooledGroups(array, stored) if stored and array.repetitions.size else None
        gaps.append(GapsByMetric(array, pooled))
        judged += [_judge(gaps[-1], pooled, stored, manifest)] if stored and pooled else []
    datasets, looks = across.Datasets(gaps, manifest), Looks(earlier, manifest.repetitions)
    kept = (
        [diagnostics.Diagnostics(stored.keys, stored.read(["roc", "edges"], set(stored.keys.unique())))]
        if stored
        else []
    )
    # Without a job the design is unknown, and with it what repetitions share.
    whole = [whole_fronts.asked_for(each, questions) for each in gaps if tested]
    tests, on_fronts = _tests(gaps, whole, manifest, looks) if tested else ([], [])
    return {
        "summary": _joined(map(summary.summarise, arrays), summary.COLUMNS),
        "tests": _joined(chain(tests, datasets.tests() if tested else ()), hypotheses.COLUMNS),
        "fronts": _joined((found for each in gaps for found in fronts.asked_for(each, questions)), fronts.COLUMNS),
        "front_results": _joined((each.results() for each in chain(*whole)), whole_fronts.RESULT_COLUMNS),
        "front_summary": _joined((each.summary() for each in chain(*whole)), whole_fronts.SUMMARY_COLUMNS),
        "front_tests": _joined(on_fronts, front_tests.COLUMNS),
        "correlations": _joined(map(correlations.correlate, arrays), correlations.COLUMNS),
        "ranks": _joined(datasets.ranks, across.COLUMNS),
        "verdicts": _joined((judge.verdicts() for judge in judged), verdicts.COLUMNS),
        "groups": _joined((judge.groups for judge in judged), groups.COLUMNS),
        "baseline": _joined((judge.baseline() for judge in judged), verdicts.BASELINE_COLUMNS),
        "roc": _joined((each.roc(array) for each in kept for array in arrays), diagnostics.ROC_COLUMNS),
        "networks": _joined((each.networks(array) for each in kept for array in arrays), diagnostics.NETWORK_COLUMNS),
    }


def _tests(
    gaps: list[GapsByMetric], whole: list[list[whole_fronts.WholeFronts]], manifest: Manifest, looks: Looks
) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """Those of single metrics within datasets, and those of fronts. A job's hypotheses of both kinds are one family."""
    questions, plain = manifest.questions, hypotheses.families(gaps, manifest, looks)
    within = front_tests.within_datasets(whole, questions, looks)
    across_all = front_tests.across_datasets(whole, questions)
    if not any(asked.front for asked in questions.hypotheses):
        families = (family for each in (*within, across_all) for family in front_tests.by_measure(each))
        return list(map(hypotheses.decided, plain)), [front_tests.decided(each) for each in families]
    on_fronts, others = list(chain(*within)), plain[0]
    tests = hypotheses.decided([*others, *on_fronts])[: len(others)]
    return [tests], [front_tests.decided(on_fronts, others), front_tests.decided(across_all)]


def _judge(gaps: GapsByMetric, pooled: PooledGroups, stored: Stored, manifest: Manifest) -> verdicts.Judge:
    metric = manifest.questions.fairness_among(gaps.array.metrics) or ""
    of_metric = gaps[metric]
    return GapJudge(of_metric, pooled, stored, manifest) if of_metric else OwnJudge(metric, pooled, stored, manifest)


def _joined(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    if not filled:
        return no_rows(*columns)
    whole = pd.concat(filled, ignore_index=True) if len(filled) > 1 else filled[0].reset_index(drop=True)
    return whole if whole.columns.tolist() == columns else whole.reindex(columns=columns)


def no_rows(*columns: str) -> pd.DataFrame:
    """A copy, since pandas takes a millisecond to make one."""
    return _empty(columns).copy()


@cache
def _empty(columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(np.empty((0, len(columns))), columns=list(columns), dtype=object)
