"""Metrics from scikit-learn, Fairlearn, Aequitas and SciPy."""

import numpy as np
import pandas as pd
from scipy.stats import entropy
from sklearn import metrics


def performance(y: np.ndarray, score: np.ndarray) -> dict[str, float]:
    decision = (score >= 0.5).astype(int)
    return {
        "accuracy": metrics.accuracy_score(y, decision),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decision),
        "f1": metrics.f1_score(y, decision),
        "specificity": metrics.recall_score(y, decision, pos_label=0),
        "auc": metrics.roc_auc_score(y, score),
    }


def thesis_report(y: np.ndarray, score: np.ndarray, S: pd.DataFrame) -> dict[str, float]:
    """The thesis's metrics, with Fairlearn's rates."""
    from fairlearn.metrics import MetricFrame, selection_rate

    found, decision = performance(y, score), (score >= 0.5).astype(int)
    for name, groups in {"intersectional": S, **dict(S.items())}.items():
        rates = MetricFrame(metrics=selection_rate, y_true=y, y_pred=decision, sensitive_features=groups).by_group
        found[f"parity_{name}"] = 1 - 2 * rates.std(ddof=0)
        if name in S:
            found[f"auc_{name}"] = max(0.5 + abs(metrics.roc_auc_score(groups == g, score) - 0.5) for g in rates.index)
            common = rates[groups.mode()[0]]
            found[f"kl_{name}"] = max(entropy([rate, 1 - rate], [common, 1 - common]) for rate in rates)
    return found


def fairlearn_rates(y: np.ndarray, score: np.ndarray, S: pd.DataFrame, draws: int = 0) -> pd.DataFrame:
    """Three rates by intersection; ours also gives four more, and each attribute alone."""
    from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

    rates = {"positive_rate": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    intervals = {"n_boot": draws, "ci_quantiles": [0.025, 0.975], "random_state": 0} if draws else {}
    decision = (score >= 0.5).astype(int)
    return MetricFrame(metrics=rates, y_true=y, y_pred=decision, sensitive_features=S, **intervals).by_group


def aequitas_rates(y: np.ndarray, score: np.ndarray, S: pd.DataFrame) -> pd.DataFrame:
    from aequitas.group import Group

    return Group().get_crosstabs(S.astype(object).assign(label_value=y, score=(score >= 0.5).astype(int)))[0]


RATES = {"Fairlearn": fairlearn_rates, "Aequitas": aequitas_rates}


def report(library: str, y: np.ndarray, score: np.ndarray, S: pd.DataFrame) -> dict[str, float]:
    """Five measures of performance and two gaps, where ours has over twenty."""
    rates = RATES[library](y, score, S)
    return performance(y, score) | {rate: np.ptp(rates[rate].dropna()) for rate in ("tpr", "fpr")}
