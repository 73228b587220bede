"""From a table of results to summaries, tests and verdicts."""

from collections.abc import Iterable

import pandas as pd

from forseti_dist.analysis import across, correlations, fronts, groups, hypotheses, portraits, summary, verdicts
from forseti_dist.analysis.counts import Counts
from forseti_dist.analysis.cube import Cube
from forseti_dist.blueprint import Blueprint


def cubes_of(blueprint: Blueprint, results: pd.DataFrame) -> list[Cube]:
    rows = results.groupby("dataset", sort=False).indices
    return [Cube(dataset, blueprint.arms, results, rows.get(dataset.name, [])) for dataset in blueprint.datasets]


def analyse(
    blueprint: Blueprint,
    results: pd.DataFrame,
    keys: pd.Series | None = None,
    counted: pd.DataFrame | None = None,
    tested: bool = True,
) -> dict[str, pd.DataFrame]:
    """A `Study`'s tables. Verdicts need the `counted` trials, and each result's key among them."""
    cubes, questions = cubes_of(blueprint, results), blueprint.questions
    ranks, tests_across = across.compare_datasets(cubes, blueprint)
    judged = [
        verdicts.Judge(cube, Counts(cube, keys, counted), blueprint)
        for cube in cubes
        if keys is not None and counted is not None and cube.repetitions.size
    ]
    kept = [] if keys is None or counted is None else [portraits.Portraits(keys, counted)]
    tests = [hypotheses.run_tests(cubes, blueprint), tests_across] if tested else []
    return {
        "summary": _joined(map(summary.summarise, cubes), summary.COLUMNS),
        "tests": _joined(tests, hypotheses.COLUMNS),
        "fronts": _joined((found for cube in cubes for found in fronts.asked_for(cube, questions)), fronts.COLUMNS),
        "correlations": _joined(map(correlations.correlate, cubes), correlations.COLUMNS),
        "ranks": ranks,
        "verdicts": _joined((judge.verdicts() for judge in judged), verdicts.COLUMNS),
        "groups": _joined((judge.groups for judge in judged), groups.COLUMNS),
        "baseline": _joined((judge.baseline() for judge in judged), verdicts.BASELINE_COLUMNS),
        "roc": _joined((each.roc(cube) for each in kept for cube in cubes), portraits.ROC_COLUMNS),
        "networks": _joined((each.networks(cube) for each in kept for cube in cubes), portraits.NETWORK_COLUMNS),
    }


def _joined(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True).reindex(columns=columns) if filled else pd.DataFrame(columns=columns)
