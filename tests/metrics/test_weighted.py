import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import forseti_dist
from forseti_dist import InputError
from forseti_dist.explain import permutation_importance
from forseti_dist.metrics import fairness_report, group_rates, make_scorer
from forseti_dist.models import NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore:.*(too few|too small|fewer than)")


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"sex": random.choice(["f", "m"], 400, p=[0.6, 0.4]), "race": random.choice(3, 400)})
    table["x"], table["z"] = random.normal(size=(2, 400))
    table["p"] = (1 / (1 + np.exp(-2 * table["x"] - 0.5 * (table["sex"] == "m")))).round(2).clip(0.01, 0.99)
    table["y"] = (random.random(400) < table["p"]).astype(int)
    return table.assign(w=random.integers(0, 3, 400) + table["y"] * (table["sex"] == "m") * 2)


def repeated(rows):
    return rows.loc[rows.index.repeat(rows["w"])].reset_index(drop=True)


def report(rows, function=fairness_report, **more):
    return function(rows["y"], rows["p"], sensitive_features=rows[["sex", "race"]], **more)


def test_integer_weights_give_every_figure_of_repeated_rows(rows):
    found = report(rows, sample_weight=rows["w"], features=rows[["x", "z"]])
    copies = repeated(rows)
    assert found == pytest.approx(report(copies, features=copies[["x", "z"]]))
    assert found.reference_groups["sex"] == "m" != report(rows).reference_groups["sex"]
    sizes = ["rows", "labelled", "effective_rows", "too_small"]
    pd.testing.assert_frame_equal(
        report(rows, group_rates, sample_weight=rows["w"]).drop(columns=sizes),
        report(copies, group_rates).drop(columns=sizes),
    )


def test_fractional_weights_agree_with_scikit_learn_and_fairlearn(rows):
    weight, y, p, decision = np.exp(rows["z"]) / 400, rows["y"], rows["p"], rows["p"] >= 0.5
    of_scores = {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss, "log_loss": metrics.log_loss}
    of_decisions = {"precision": metrics.precision_score, "mcc": metrics.matthews_corrcoef, "f1": metrics.f1_score}
    expected = {name: function(y, p, sample_weight=weight) for name, function in of_scores.items()}
    expected |= {name: function(y, decision, sample_weight=weight) for name, function in of_decisions.items()}
    by_sex = {"sensitive_features": rows["sex"], "sample_weight": weight}
    expected["pp_sex"] = fair.make_derived_metric(metric=metrics.precision_score, transform="difference")(
        y, decision, **by_sex
    )
    expected["fpr_sex"] = fair.false_positive_rate_difference(y, decision, **by_sex)
    expected["eodd_range_sex"] = fair.equalized_odds_difference(y, decision, **by_sex)
    found = report(rows, sample_weight=weight)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_hundred_times_the_weights_change_no_figure_interval_floor_or_test(rows):
    small, large = (
        report(rows, sample_weight=rows["w"] * times, features=rows[["x", "z"]], noise_floors=True, draws=200)
        for times in (1, 100)
    )
    for name, value in small.items():
        assert large[name] == pytest.approx(value, rel=0.05 if "kl_" in name else 1e-6, abs=1e-9), name
    pd.testing.assert_frame_equal(
        *(report(rows, group_rates, sample_weight=rows["w"] * k, draws=200) for k in (1, 100))
    )


def test_survey_weights_do_not_make_a_row_its_own_neighbours(rows):
    weight, features = (100 * np.exp(rows["z"] / 3)).round(), rows[["x", "z"]]
    found = report(rows, sample_weight=weight, features=features)["consistency"]
    assert found == pytest.approx(report(rows, features=features)["consistency"], abs=0.02)
    assert found < 0.97


def test_intervals_cover_where_the_rare_outcome_has_the_heavy_rows():
    random, covered = np.random.default_rng(0), []
    for _ in range(60):
        accepted = random.random(3000) < 0.1
        accepted = accepted[random.random(3000) < np.where(accepted, 0.05, 0.3)]
        groups = np.arange(len(accepted)) % 2
        weight = np.where(accepted, 1 / 0.05, 1 / 0.3)
        found = group_rates(accepted, accepted, sensitive_features=groups, sample_weight=weight, draws=20)
        covered += found.eval("positive_rate_low <= 0.1 <= positive_rate_high").tolist()
    assert np.mean(covered) >= 0.93


def test_an_audit_takes_a_column_of_weights(rows, forseti):
    rows.to_csv("t.csv", index=False)
    roles = ("--label", "y", "--score", "p", "--sensitive", "sex", "--sensitive", "race", "--draws", "0")
    result = forseti("audit", "t.csv", *roles, "--weight", "w")
    assert result.exit_code == 0
    assert "effective" in result.output
    found = pd.read_csv("runs/t-audit/metrics.csv", index_col="metric")["value"]
    assert found.to_dict() == pytest.approx(dict(report(repeated(rows))))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"true_label": "race"}, "true_label: an audit trains nothing"),
        ({"id": "z"}, "id: an audit names no rows"),
        ({"weight": "z"}, "negative"),
        ({"weight": "p"}, "holds the predictions"),
    ],
)
def test_an_audit_refuses_what_it_cannot_use(rows, changes, message):
    with pytest.raises(InputError, match=message):
        forseti_dist.audit(rows, label="y", score="p", sensitive="sex", **changes)


def test_scorers_and_importance_take_weights(rows):
    X, y, copies = rows[["x", "z"]], rows["y"], repeated(rows)
    model, names = LogisticRegression().fit(X, y), ["accuracy", "log_loss", "auc", "pp_sex", "ece_sex"]
    given = {"sensitive_features": rows[["sex"]], "sample_weight": rows["w"]}
    as_copies = {"X": copies[["x", "z"]], "y": copies["y"], "sensitive_features": copies[["sex"]]}
    for scorer in map(make_scorer, names):
        assert scorer(model, X, y, **given) == pytest.approx(scorer(model, **as_copies))
    weighted, expected = (
        permutation_importance(model, **arguments, metric=names, repeats=30).groupby(["metric", "column"]).mean()
        for arguments in ({"X": X, "y": y, **given}, as_copies)
    )
    assert weighted["baseline"].tolist() == pytest.approx(expected["baseline"].tolist())
    overall = names[:3]
    assert weighted["importance"][overall].tolist() == pytest.approx(expected["importance"][overall].tolist(), abs=0.04)
    with pytest.raises(InputError, match="takes probabilities"):
        make_scorer("brier")(LinearSVC().fit(X, y), X, y)


def test_credible_intervals_are_those_of_repeated_rows(rows):
    model = NaiveBayes().fit(rows[["x", "z"]], rows["y"])
    found, expected = (
        model.fairness_interval(each[["x", "z"]], each["y"], sensitive_features=each[["sex"]], draws=20, **more)
        for each, more in ((rows, {"sample_weight": rows["w"]}), (repeated(rows), {}))
    )
    pd.testing.assert_frame_equal(found, expected)
