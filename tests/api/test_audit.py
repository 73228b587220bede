import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair

import forseti_dist
from forseti_dist import InputError
from forseti_dist.data.download import data_folder
from forseti_dist.metrics import fairness_report, group_rates
from forseti_dist.metrics.definitions import PERFORMANCE
from forseti_dist.models import FairLogisticRegression, GroupThresholdClassifier, NaiveBayes, NNaiveBayes


@pytest.fixture
def scored(loans):
    noise = np.random.default_rng(1).random(len(loans))
    return loans.assign(p=(0.3 * (loans["approved"] == "yes") + 0.1 * (loans["sex"] == "Male") + 0.6 * noise).round(3))


def audit(table, **changes):
    return forseti_dist.audit(
        table, **{"label": "approved", "positive": "yes", "score": "p", "sensitive": "sex"} | changes
    )


def test_compas_gives_propublicas_four_error_rates(needs, forseti):
    needs("compas")
    roles = ("--label", "two_year_recid", "--score", "decile_score", "--threshold", "5", "--sensitive", "race")
    table = str(data_folder() / "compas-scores-two-years.csv")
    # With not reoffending as the favourable outcome, the two kinds of error trade names.
    for way, errors in (
        (("--positive", "1"), ["fpr", "fnr"]),
        (("--positive", "0", "--lower-is-favourable"), ["fnr", "fpr"]),
    ):
        assert forseti("audit", table, *roles, *way, "--out", "audit").exit_code == 0
        rates = pd.read_csv("audit/groups.csv", index_col="group").loc[["African-American", "Caucasian"], errors]
        assert (100 * rates).round(2).to_numpy().tolist() == [[44.85, 27.99], [23.45, 47.72]]


def test_groups_and_intersections_agree_with_fairlearn_and_the_report(scored):
    S, y, decision = scored[["sex", "insurance"]], scored["approved"] == "yes", scored["p"] >= 0.5
    found = audit(scored, sensitive=list(S), features=["age", "income"])
    functions = {
        "rows": fair.count,
        "positive_rate": fair.selection_rate,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
    }
    for attribute, groups in found.groups.groupby("attribute"):
        theirs = fair.MetricFrame(
            metrics=functions, y_true=y, y_pred=decision, sensitive_features=S[attribute.split(" & ")]
        )
        assert groups[list(functions)].to_numpy() == pytest.approx(theirs.by_group.to_numpy())
    assert found.groups["attribute"].nunique() == 3
    pd.testing.assert_frame_equal(found.groups, group_rates(y, scored["p"], sensitive_features=S, draws=1000))
    report = fairness_report(
        y, scored["p"], sensitive_features=S, features=scored[["age", "income"]], noise_floors=True
    )
    metrics = found.metrics.set_index("metric")
    assert metrics["value"].to_dict() | metrics["floor"].dropna().add_prefix("floor_").to_dict() == report


def test_performance_intervals_are_those_of_resampling_each_groups_rows(scored):
    random = np.random.default_rng(0)
    members = scored.groupby("sex").indices.values()
    samples = [scored.iloc[np.concatenate([random.choice(rows, len(rows)) for rows in members])] for _ in range(600)]
    reports = pd.DataFrame(
        [fairness_report(s["approved"], s["p"], sensitive_features=s["sex"], positive="yes") for s in samples]
    )
    found = audit(scored, draws=4000).metrics.set_index("metric").loc[list(PERFORMANCE), ["low", "high"]]
    found = found.drop("ece")  # which resampling makes too large
    assert found.to_numpy() == pytest.approx(reports[found.index].quantile([0.025, 0.975]).T.to_numpy(), abs=0.025)


def test_a_group_of_one_row_is_named_and_its_rate_is_not_certain(scored):
    scored.loc[0, ["sex", "approved", "p"]] = ["Other", "no", 0.9]
    with pytest.warns(UserWarning, match="'Other'"):
        found = audit(scored)
    other = found.groups.set_index("group").loc["Other"]
    assert other[["rows", "fpr", "fpr_low", "fpr_high"]].tolist() == pytest.approx([1, 1, 0.025, 1])
    assert other[["tpr", "tpr_low"]].isna().all()
    assert (
        found.metrics.set_index("metric")["value"]["eo"] == audit(scored[1:]).metrics.set_index("metric")["value"]["eo"]
    )


def test_yes_and_no_with_a_gap_of_one_score_one_and_a_perfect_classifier_has_no_gap():
    y, groups = ["yes", "yes", "no", "no", "yes", "no"], list("aabbcc")
    with pytest.warns(UserWarning, match="left out of"):
        report = fairness_report(y, y, sensitive_features=groups, positive="yes")
    assert [report[f"{name}_sensitive"] for name in ("sp_range", "eo", "eo_range", "eodd_range")] == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), (False, True), (0, 1), (1, 0), (-1, 1), (1, 2), (2, 1), (True, False)]
)
def test_predicted_labels_in_any_spelling(scored, forseti, no, yes):
    expected = audit(scored, draws=0).groups.assign(brier=np.nan, log_loss=np.nan, ece=np.nan)
    spelled = scored.assign(
        approved=np.where(scored["approved"] == "yes", yes, no), p=np.where(scored["p"] >= 0.5, yes, no)
    )
    spelled.to_csv("t.csv", index=False)
    result = forseti(
        "audit",
        "t.csv",
        "--label",
        "approved",
        "--positive",
        str(yes),
        "--decision",
        "p",
        "--sensitive",
        "sex",
        "--draws",
        "0",
    )
    assert result.exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("runs/t-audit/groups.csv"), expected)
    if yes:
        pd.testing.assert_frame_equal(audit(spelled, positive=yes, draws=0).groups, expected)
    else:
        with pytest.raises(InputError, match="could be the unfavourable label"):
            audit(spelled, positive=yes)


def test_scores_on_any_scale_and_in_either_direction(scored):
    expected = audit(scored).metrics
    expected.loc[expected["metric"].str.match("brier|log_loss|ece"), "value":] = np.nan
    pd.testing.assert_frame_equal(audit(scored.assign(p=scored["p"] * 850), threshold=425).metrics, expected)
    risk = scored.assign(p=-scored["p"])
    assert audit(risk, threshold=-0.4999, lower_is_favourable=True).metrics["value"].equals(expected["value"])
    with pytest.warns(UserWarning, match="run against the favourable label"):
        audit(risk, threshold=-0.5)


def test_rows_without_a_label_or_prediction_are_counted(scored):
    scored.loc[:2, "p"], scored.loc[3:6, "approved"] = np.nan, None
    found = audit(scored)
    assert found.groups[["rows", "labelled"]].sum().tolist() == [237, 233]
    assert "Left out 3 rows without a prediction." in found.notes
    assert any(warning.startswith("4 rows without a label") for warning in found.warnings)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"p": np.arange(240)}, {}, "runs from 0 to 239.*threshold"),
        ({"p": [np.inf, 0.5] * 120}, {"threshold": 0.5}, "infinite"),
        ({"p": ["high", "low"] * 120}, {}, "holds 'high', 'low'"),
        ({"p": None}, {}, "'p' is empty"),
        ({"sex": "f"}, {}, "one group only"),
        ({"approved": "yes"}, {}, "only one class"),
        ({"approved": ["yes", "no", "maybe"] * 80}, {}, "has 3"),
        ({}, {"threshold": 50}, "on the scale of p"),
        ({}, {"positive": "good"}, "matches no row"),
        ({}, {"positive": None}, "say which"),
        ({}, {"score": "q"}, "score: unknown column 'q'"),
        ({}, {"decision": "p"}, "either the score or the decision"),
        ({}, {"draws": 3}, "draws should be"),
    ],
)
def test_unclear_input_is_refused_through_python_and_the_command(scored, forseti, columns, options, message):
    with pytest.raises(InputError, match=message):
        audit(scored.assign(**columns), **options)
    scored.assign(**columns).to_csv("t.csv", index=False)
    given = {"label": "approved", "positive": "yes", "score": "p", "sensitive": "sex"} | options
    result = forseti("audit", "t.csv", *(f"--{key}={value}" for key, value in given.items() if value))
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: ")


def test_python_functions_merge_spellings_too(scored):
    messy = scored.assign(sex=scored["sex"].mask(scored.index % 7 == 0, scored["sex"].str.lower() + " "))
    clean, found = (
        fairness_report(t["approved"], t["p"], sensitive_features=t["sex"], positive="yes") for t in (scored, messy)
    )
    assert found == clean
    X, y, S = scored[["insurance", "age"]], scored["approved"], scored[["sex"]]
    for model in (NaiveBayes(), GroupThresholdClassifier(), FairLogisticRegression(), NNaiveBayes()):
        expected = model.fit(X, y, sensitive_features=S).predict_proba(X, sensitive_features=S)
        shouted = X.assign(insurance=X["insurance"].str.upper()), S.assign(sex=S["sex"].str.upper())
        assert (model.predict_proba(shouted[0], sensitive_features=shouted[1]) == expected).all()


@pytest.mark.parametrize("positive", [[2], {"at_least": 2}])
def test_zeros_and_ones_that_could_be_labels_or_decisions_are_refused(positive):
    y, groups, decided = [0, 1, 2, 2] * 20, list("fffm") * 20, [0.0, 0, 0, 1] * 20
    with pytest.raises(InputError, match="could be the unfavourable label"):
        fairness_report(y, decided, sensitive_features=groups, positive=positive)
    assert group_rates(y, decided, sensitive_features=groups, positive=positive, threshold=0.5)[
        "positive_rate"
    ].tolist() == [0, 1]


def test_a_constant_decision_is_called_out_and_a_score_is_no_decision(scored):
    with pytest.warns(UserWarning, match="no row gets the favourable decision"):
        audit(scored.assign(p=100 * scored["p"]), threshold=500)
    with pytest.raises(InputError, match="not on the scale of age"):
        audit(scored, label="age", positive={"above": 40}, score=None, decision="p")
    with pytest.raises(InputError, match="measurements, not groups"):
        fairness_report(scored["approved"], scored["p"], sensitive_features=scored["income"], positive="yes")


def test_a_float32_score_meets_its_threshold():
    rates = group_rates([1, 0], np.float32([0.7, 0.2]), sensitive_features=["a", "b"], threshold=0.7)
    assert rates["positive_rate"].tolist() == [1, 0]


def test_a_gap_that_three_agreeing_rows_decide_is_in_doubt(scored):
    scored.loc[:2, ["sex", "p"]] = ["Other", 0.9]
    with pytest.warns(UserWarning, match="'Other'"):
        gap = audit(scored, all_groups=True).metrics.set_index("metric").loc["sp_sex"]
    assert gap["value"] - gap["low"] > 0.15


def test_only_a_different_audit_warns_of_replacing_the_last(scored, tmp_path, recwarn):
    for _ in range(2):
        audit(scored, out=tmp_path, report=False)
    assert not any("replaces" in str(each.message) for each in recwarn)
    with pytest.warns(UserWarning, match="replaces another audit"):
        audit(scored.assign(q=scored["p"]), score="q", out=tmp_path, report=False)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "from 0.5 up"),
        ({"threshold": 0.8}, "from 0.8 up"),
        ({"threshold": 0.3, "lower_is_favourable": True}, "below 0.3"),
    ],
)
@pytest.mark.filterwarnings("ignore:the predictions run against")
def test_the_methods_give_the_threshold(scored, tmp_path, options, said):
    audit(scored, out=tmp_path, draws=0, **options)
    assert f"of the rows: those {said}." in (tmp_path / "methods.txt").read_text("utf-8")
