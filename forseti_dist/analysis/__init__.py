"""From a table of results to summaries, tests and verdicts."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from forseti_dist.analysis import across, correlations, fronts, groups, hypotheses, portraits, summary, verdicts
from forseti_dist.analysis.counts import Stored
from forseti_dist.analysis.cube import cubes_of
from forseti_dist.analysis.gaps import GapsByMetric
from forseti_dist.analysis.looks import Looks
from forseti_dist.analysis.pooled import PooledGroups
from forseti_dist.blueprint import Blueprint


def analyse(
    blueprint: Blueprint,
    results: pd.DataFrame,
    stored: Stored | None = None,
    earlier: Iterable[Blueprint] = (),
    tested: bool = True,
) -> dict[str, pd.DataFrame]:
    """A `Study`'s tables. Verdicts need its `stored` trials, and tests allow for the `earlier` jobs in its folder."""
    cubes, questions = cubes_of(blueprint, results), blueprint.questions
    gaps, judged = [], []
    for cube in cubes:
        pooled = PooledGroups(cube, stored) if stored and cube.repetitions.size else None
        gaps.append(GapsByMetric(cube, pooled))
        judged += [verdicts.Judge(gaps[-1], pooled, stored, blueprint)] if stored and pooled else []
    datasets, looks = across.Datasets(gaps, blueprint), Looks(earlier, blueprint.repetitions)
    kept = (
        [portraits.Portraits(stored.keys, stored.read(["roc", "edges"], set(stored.keys.unique())))] if stored else []
    )
    tests = [*hypotheses.run_tests(gaps, blueprint, looks), *datasets.tests()] if tested else []
    return {
        "summary": _joined(map(summary.summarise, cubes), summary.COLUMNS),
        "tests": _joined(tests, hypotheses.COLUMNS),
        "fronts": _joined((found for each in gaps for found in fronts.asked_for(each, questions)), fronts.COLUMNS),
        "correlations": _joined(map(correlations.correlate, cubes), correlations.COLUMNS),
        "ranks": _joined(datasets.ranks, across.COLUMNS),
        "verdicts": _joined((judge.verdicts() for judge in judged), verdicts.COLUMNS),
        "groups": _joined((judge.groups for judge in judged), groups.COLUMNS),
        "baseline": _joined((judge.baseline() for judge in judged), verdicts.BASELINE_COLUMNS),
        "roc": _joined((each.roc(cube) for each in kept for cube in cubes), portraits.ROC_COLUMNS),
        "networks": _joined((each.networks(cube) for each in kept for cube in cubes), portraits.NETWORK_COLUMNS),
    }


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
