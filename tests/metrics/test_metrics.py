import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from fairlearn.metrics import MetricFrame, demographic_parity_difference, selection_rate
from scipy.stats import entropy
from sklearn import metrics
from sklearn.calibration import calibration_curve

from forseti_dist import InputError
from forseti_dist.metrics import fairness_report
from forseti_dist.metrics.definitions import PERFORMANCE, metric_names


def calibration_error(y, probability):
    observed, predicted = calibration_curve(y, probability, n_bins=10, pos_label=1)
    rows = np.bincount(np.linspace(0, 1, 11)[1:-1].searchsorted(probability))
    return np.average(np.abs(observed - predicted), weights=rows[rows > 0])


LOSSES = {"brier": metrics.brier_score_loss, "log_loss": metrics.log_loss, "ece": calibration_error}


@pytest.mark.parametrize("seed", range(6))
def test_every_metric_agrees_with_scikit_learn_fairlearn_and_scipy(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(150, 400)
    S = pd.DataFrame({"Sex": random.choice(["f", "m"], rows), "race": random.choice(4, rows, p=[0.1, 0.6, 0.2, 0.1])})
    y = random.integers(0, 2, rows)
    score = (0.6 * random.random(rows) + 0.2 * y + 0.2 * (S["Sex"] == "m")).round(1 + seed % 3).to_numpy()
    decision = (score >= 0.5).astype(int)

    def rates(groups, metric=selection_rate):
        return MetricFrame(metrics=metric, y_true=y, y_pred=decision, sensitive_features=groups).by_group

    expected = {
        "accuracy": metrics.accuracy_score(y, decision),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decision),
        "f1": metrics.f1_score(y, decision),
        "specificity": metrics.recall_score(y, decision, pos_label=0),
        "auc": metrics.roc_auc_score(y, score),
        "mcc": metrics.matthews_corrcoef(y, decision),
        "precision": metrics.precision_score(y, decision),
        **{name: loss(y, score) for name, loss in LOSSES.items()},
        "group_accuracy": rates(S, metrics.accuracy_score).mean(),
        "group_f1": rates(S, lambda *pair: metrics.f1_score(*pair, zero_division=np.nan)).mean(),
        "positive_rate": selection_rate(y, decision),
        "intersectional_parity": 1 - 2 * rates(S).std(ddof=0),
        "parity_sex": 1 - demographic_parity_difference(y, decision, sensitive_features=S["Sex"]),
        "parity_race": 1 - 2 * rates(S["race"]).std(ddof=0),
    }
    for name, groups in S.items():
        aucs = np.array([metrics.roc_auc_score(groups == group, score) for group in groups.unique()])
        expected[f"auc_{name.lower()}"] = np.maximum(aucs, 1 - aucs).max()
        counts = pd.crosstab(groups, decision) + 0.5
        commonest = counts.loc[counts.sum(axis=1)[::-1].idxmax()]
        expected[f"kl_{name.lower()}"] = max(entropy(row, commonest) for row in counts.to_numpy())
        sp, eo, fp, pp = (
            (found := rates(groups, metric)).sub(found[commonest.name]).abs()
            for metric in (selection_rate, fair.true_positive_rate, fair.false_positive_rate, metrics.precision_score)
        )
        for family, loss in LOSSES.items():
            found = pd.Series({group: loss(y[groups == group], score[groups == group]) for group in groups.unique()})
            expected[f"{family}_{name.lower()}"] = (found - found[commonest.name]).abs().max()
        theirs = {"y_true": y, "y_pred": decision, "sensitive_features": groups}
        for family, value in {
            "sp": sp.max(),
            "eo": eo.max(),
            "eodd": (eo + fp).max() / 2,
            "fpr": fp.max(),
            "pp": pp.max(),
            "sp_range": demographic_parity_difference(**theirs),
            "sp_ratio": fair.demographic_parity_ratio(**theirs),
            "eo_range": fair.equal_opportunity_difference(**theirs),
            "eodd_range": fair.equalized_odds_difference(**theirs),
        }.items():
            expected[f"{family}_{name.lower()}"] = value
    expected |= {name: max(expected[f"{name}_sex"], expected[f"{name}_race"]) for name in ("sp", "eo", "eodd")}
    report = fairness_report(y, score, sensitive_features=S)
    assert report == pytest.approx(expected)
    assert list(report) == metric_names(S)


@pytest.mark.parametrize(
    ("rates", "parity"), [([0.5, 0.5], 1), ([0.6, 0.7], 0.9), ([0.6, 0.8, 0.4], 0.67), ([0, 1, 0, 1], 0)]
)
def test_parity_gives_table_3_1_of_the_thesis(rates, parity):
    decisions = np.concatenate([np.arange(10) < round(10 * rate) for rate in rates])
    report = fairness_report(decisions, decisions, sensitive_features=np.repeat(np.arange(len(rates)), 10))
    assert report["parity_sensitive"] == pytest.approx(parity, abs=0.005)


def test_any_spelling_of_labels_and_decisions_gives_the_same_report():
    y, decision, groups = np.array([1, 1, 0, 0, 1, 0]), np.array([1, 0, 0, 0, 1, 1]), list("aaabbb")
    expected = fairness_report(y, decision.astype(float), sensitive_features=groups)
    for spelling, positive in [
        ((0, 1), None),
        ((False, True), None),
        ((-1, 1), None),
        (("no", "yes"), "yes"),
        ((1, 2), 2),
        ((2, 1), 1),
    ]:
        labels = np.array(spelling)
        assert fairness_report(labels[y], labels[decision], sensitive_features=groups, positive=positive) == expected
    assert fairness_report(1 - y, decision == 1, sensitive_features=groups, positive=0) == expected
    scored = fairness_report(1 - y, 0.2 + 0.6 * decision, sensitive_features=groups, positive=0)
    of_scores = {name + end for name in ("auc", *LOSSES) for end in ("", "_sensitive")}
    assert {name for name in scored if scored[name] != expected[name]} == of_scores


def test_what_has_no_denominator_is_undefined():
    report = fairness_report([1, 1, 1], [0.9, 0.2, 0.7], sensitive_features=list("aab"))
    undefined = {name for name, value in report.items() if np.isnan(value)}
    assert undefined == {
        "balanced_accuracy",
        "specificity",
        "mcc",
        "auc",
        "eodd_sensitive",
        "eodd",
        "eodd_range_sensitive",
        "fpr_sensitive",
    }
    with pytest.warns(UserWarning, match="one group only"):
        report = fairness_report([1, 0], [0.9, 0.2], sensitive_features={"sex": ["f", "f"]})
    undefined = {name for name, value in report.items() if np.isnan(value)}
    assert undefined == set(report) - set(PERFORMANCE)


def test_missing_sensitive_values_form_a_group():
    y = [1, 0, 1, 0, 1, 1]
    with_gaps, named = ({"sex": ["f", "f", "f", "m", gap, gap]} for gap in (None, "other"))
    expected = pytest.approx(fairness_report(y, y, sensitive_features=named), nan_ok=True)
    assert fairness_report(y, y, sensitive_features=with_gaps) == expected


def test_the_noise_floor_is_what_a_coin_scores():
    random = np.random.default_rng(0)
    groups, y = random.choice(10, 300, p=np.arange(1, 11) / 55), np.arange(300) % 2
    coins = pd.DataFrame([fairness_report(y, random.random(300), sensitive_features=groups) for _ in range(300)]).mean()
    biased = fairness_report(
        y, (groups + random.random(300)).argsort().argsort() / 299, sensitive_features=groups, noise_floors=True
    )
    assert biased["parity_sensitive"] < 0.2
    for metric in ("parity_sensitive", "auc_sensitive"):
        assert biased[f"floor_{metric}"] == pytest.approx(coins[metric], abs=0.02)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": ["no", "yes", "no"]}, "which of the labels"),
        ({"y": [1, 2, 1]}, "which of the labels"),
        ({"y": ["no", "yes", "no"], "positive": "good"}, "matches no row"),
        ({"y": [0, 1, 2]}, "two labels"),
        ({"y": [None] * 3}, "no label"),
        ({"y": [], "score": [], "sensitive_features": pd.Series([])}, "no rows"),
        ({"score": [0.1, 1.2, 0.3]}, "runs from 0.1 to 1.2"),
        ({"score": [0.1, np.nan, 0.3]}, "missing in 1"),
        ({"score": list("abc")}, "probabilities as floats"),
        ({"score": [0, 1, 1], "positive": 0}, "could be the unfavourable label"),
        ({"score": np.full((3, 2), 0.5)}, "one value per row"),
        ({"score": [0.1, 0.2]}, "inconsistent numbers"),
        ({"y": pd.Series([0, 1, 0]), "score": pd.Series([0.1, 0.9, 0.3], [2, 1, 0])}, "different pandas indexes"),
        ({"sensitive_features": {"Sex": list("aab"), "sex": list("abb")}}, "give their metrics different names"),
        ({"sensitive_features": None}, "between groups"),
        ({"threshold": 5}, "on the scale of score"),
    ],
)
def test_unclear_input_is_refused(changes, message):
    arguments = {"y": [0, 1, 0], "score": [0.1, 0.9, 0.3], "sensitive_features": list("aab")} | changes
    with pytest.raises(InputError, match=message):
        fairness_report(**arguments)


def test_scores_for_the_other_label_are_pointed_out_and_random_ones_are_not(recwarn):
    random = np.random.default_rng(0)
    y, groups, noise = random.integers(0, 2, 400), random.integers(0, 2, 400), random.random(400)
    for score in (noise, 1 - noise):
        fairness_report(y, score, sensitive_features=groups)
    assert not recwarn
    with pytest.warns(UserWarning, match="run against the favourable label"):
        fairness_report(y, (1 - y + noise) / 2, sensitive_features=groups)
