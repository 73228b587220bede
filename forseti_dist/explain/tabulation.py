"""The core's results as DataFrames, for the functions and for jobs alike."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.explain.core.importance import Importances
from forseti_dist.explain.core.tree import Dummy, Rule


def importance_frame(found: Importances, metrics: Sequence[str], headers: Sequence[Any]) -> pd.DataFrame:
    which_metric, which_column, repeat = np.indices(found.shuffled.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "metric": pd.Index(metrics).take(which_metric),
            "column": pd.Index(headers, tupleize_cols=False).take(which_column),
            "repeat": repeat,
            "baseline": found.baseline[which_metric],
            "shuffled": found.shuffled.ravel(),
            "importance": found.importance.ravel(),
        }
    )


def tree_importance_frame(importances: Iterable[tuple[Dummy, float]]) -> pd.DataFrame:
    return pd.DataFrame([(*dummy, share) for dummy, share in importances], columns=[*Dummy._fields, "importance"])


def rule_frame(rules: Sequence[Rule]) -> pd.DataFrame:
    return pd.DataFrame(rules, columns=["rule", "rows", "positive_rate"])


def correlation_frame(found: Sequence[tuple[str, str | None, float]]) -> pd.DataFrame:
    frame = pd.DataFrame(found, columns=[*Dummy._fields, "correlation"])
    return frame.sort_values("correlation", ascending=False, kind="stable", ignore_index=True)
