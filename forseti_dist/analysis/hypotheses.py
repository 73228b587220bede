"""Testing a job's hypotheses: the design picks the test, and Holm's method guards them together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from forseti_dist.analysis import paired
from forseti_dist.job.schema import Design, Hypothesis

COLUMNS = [
    "dataset", "metric", "better", "than", "test", "pairs", "pairs_left_out", "effect", "effect_low", "effect_high",
    "statistic", "p_value", "p_adjusted", "alpha", "outcome",
]  # fmt: skip
_SIGNIFICANT_DIGITS = 12


def run_tests(
    results: pd.DataFrame,
    questions: Mapping[str, Sequence[Hypothesis]],
    designs: Mapping[str, Design],
    test_size: float,
) -> pd.DataFrame:
    """One row for each dataset and each hypothesis that is asked of it."""
    rows = []
    for dataset, hypotheses in questions.items():
        of_dataset = results[results["dataset"] == dataset]
        rows += [{"dataset": dataset, **_test(of_dataset, asked, designs[dataset], test_size)} for asked in hypotheses]
    tests = pd.DataFrame(rows, columns=COLUMNS)
    if rows:
        # A test that could not be made still counts as one of the family.
        adjusted = multipletests(tests["p_value"].fillna(1.0), method="holm")[1]
        tests["p_adjusted"] = np.where(tests["p_value"].isna(), np.nan, adjusted)
        tests["outcome"] = np.where(tests["p_adjusted"] <= tests["alpha"], "better", "not shown")
    return tests


def _test(results: pd.DataFrame, hypothesis: Hypothesis, design: Design, test_size: float) -> dict[str, Any]:
    better, than = (
        results.loc[results["model"] == model].set_index("repetition")[hypothesis.metric].astype(float)
        for model in (hypothesis.better, hypothesis.than)
    )
    differences = (than - better).dropna().sort_index().to_numpy()
    if len(differences) and (scale := max(better.abs().max(), than.abs().max())):
        # Equal differences must tie, and equal values give zero, whatever the rounding on the way.
        differences = differences.round(_SIGNIFICANT_DIGITS - int(np.ceil(np.log10(scale))))
    alternative = "less" if hypothesis.higher_is_better else "greater"
    if design == "independent":
        name, finding = "wilcoxon", paired.wilcoxon(differences, alternative)
    else:
        name, finding = (
            "corrected_t",
            paired.corrected_t(differences, alternative, test_size / (1 - test_size)),
        )
    return {
        **hypothesis.model_dump(exclude={"direction"}),
        "test": name,
        "pairs": len(differences),
        "pairs_left_out": results["repetition"].nunique() - len(differences),
        "effect": 0.0 - finding.effect,
        "effect_low": 0.0 - finding.high,
        "effect_high": 0.0 - finding.low,
        "statistic": finding.statistic,
        "p_value": finding.p_value,
    }
