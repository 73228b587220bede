"""What `forseti compare` computes, written with pandas, SciPy and statsmodels.

python -m baselines.comparison_script TABLE.csv JOB.json
"""

import json
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests

_MOST_PAIRS_LISTED = 1000


def compare(table: pd.DataFrame, job: dict) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Without hypotheses, all pairs on sp and accuracy. It leaves out our fronts, correlations and checks."""
    summary = table.drop(columns="repetition").groupby("model", sort=False).agg(["mean", "std", "count"])
    asked = [(each["metric"], each["better"], each["than"]) for each in job.get("hypotheses", ())]
    pairs = asked or [(metric, *pair) for metric in ("sp", "accuracy") for pair in combinations(summary.index, 2)]
    wide = table.pivot(index="repetition", columns="model", values=list({metric for metric, *_ in pairs}))
    rows = []
    for metric, first, second in pairs:
        differences = (wide[metric, first] - wide[metric, second]).dropna().to_numpy()
        side = "two-sided" if not asked else "less" if metric == "sp" else "greater"
        rows.append((metric, first, second, stats.wilcoxon(differences, alternative=side).pvalue, *shift(differences)))
    tests = pd.DataFrame(rows, columns=["metric", "better", "than", "p_value", "effect_low", "effect", "effect_high"])
    return summary, tests.assign(p_adjusted=multipletests(tests["p_value"], method="holm")[1])


def shift(differences: np.ndarray) -> list[float]:
    """The Hodges-Lehmann estimate amid its 95% interval: from all Walsh averages, or for many pairs as roots."""
    n = len(differences)
    total, reach = n * (n + 1) / 2, stats.norm.isf(0.025) * np.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    shares = 0.5 + np.array([-reach, 0, reach]) / total
    if n <= _MOST_PAIRS_LISTED:
        return np.quantile(np.add.outer(differences, differences)[np.triu_indices(n)] / 2, shares).tolist()

    def excess(centre: float, share: float) -> float:
        return stats.rankdata(np.abs(differences - centre))[differences < centre].sum() / total - share

    return [optimize.brentq(excess, differences.min(), differences.max(), (share,), xtol=1e-7) for share in shares]


if __name__ == "__main__":
    for found in compare(pd.read_csv(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())):
        print(found.to_string())
