"""The fair forest beside fair-trees on Adult: test AUC for the label against the largest for sex or race."""

import numpy as np
import pandas as pd
from baselines.networks import integer_codes
from fair_trees import FairRandomForestClassifier
from shapes import adult

from forseti_dist.metrics import fairness_report
from forseti_dist.models import FairForestClassifier


def curve() -> None:
    """Means of three splits."""
    rows = []
    for seed in range(3):
        (X, y, S), train, test = adult(seed)
        one_hot, Z = pd.get_dummies(X).to_numpy(np.float32), integer_codes(S).to_numpy()
        for depth in (5, 10):
            for theta in (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
                settings = {"n_estimators": 100, "max_depth": depth, "theta": theta, "random_state": seed}
                ours = FairForestClassifier(**settings).fit(X.iloc[train], y[train], sensitive_features=S.iloc[train])
                theirs = FairRandomForestClassifier(**settings).fit(one_hot[train], y[train], Z=Z[train])
                scores = {"ours": ours.predict_proba(X.iloc[test]), "fair-trees": theirs.predict_proba(one_hot[test])}
                for who, score in scores.items():
                    found = fairness_report(y[test], score[:, 1], sensitive_features=S.iloc[test])
                    rows.append((depth, theta, who, found["auc"], max(found["auc_sex"], found["auc_race"])))
    means = pd.DataFrame(rows, columns=["depth", "theta", "who", "y", "s"]).groupby(["theta", "depth", "who"]).mean()
    cells = means.apply(lambda row: f"{row['y']:.3f} / {row['s']:.3f}", axis=1)
    print(f"\nAUC_Y / largest AUC_S\n{cells.unstack(['depth', 'who']).to_string()}")


if __name__ == "__main__":
    curve()
