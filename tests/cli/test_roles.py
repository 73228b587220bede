"""Who is favoured and who is protected is never guessed in silence, and nothing that is said is ignored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FEW_TREES, run_here
from own_data import job_for, planned
from ruamel.yaml import YAML
from sklearn.linear_model import LogisticRegression

import forseti_dist
from forseti_dist import InputError, explain, metrics
from forseti_dist.api import starter
from forseti_dist.models import GroupThresholdClassifier, NaiveBayes


def started(forseti, table, *options):
    table.to_csv("t.csv", index=False)
    result = forseti("init", "t.csv", *options)
    assert result.exit_code == 0, result.stderr
    return YAML(typ="safe").load(Path("t.yaml"))["data"]


def quick_run(forseti, *options):
    return forseti("run", "t.yaml", "--workers", "0", "--set", "repetitions=2", *options)


@pytest.fixture
def defaults():
    """Women are given the higher probability of default."""
    random = np.random.default_rng(0)
    sex = random.choice(["F", "M"], 2000)
    risk = random.beta(np.where(sex == "F", 4, 2), 3)
    return pd.DataFrame({"sex": sex, "pd": risk, "default": (random.random(2000) < risk).astype(int)})


@pytest.mark.parametrize(
    "name",
    [
        "default",
        "two_year_recid",
        "isFraud",
        "charged_off",
        "HeartDisease",
        "credit risk",
        "isdefault",
        "unpaid",
        "past_due",
        "low_income",
        "admitted_icu",
    ],
)
@pytest.mark.parametrize("kind", [int, bool])
def test_a_name_that_suggests_harm_needs_positive_everywhere(defaults, forseti, name, kind):
    table = defaults.astype({"default": kind}).rename(columns={"default": name})
    X, y, sex = table[["pd"]], table[name], table["sex"]
    table.to_csv("t.csv", index=False)
    YAML().dump(job_for("t.csv", label=name, positive=None), Path("t.yaml"))
    for result in (
        quick_run(forseti),
        forseti("audit", "t.csv", "--label", name, "--score", "pd", "--sensitive", "sex"),
    ):
        assert result.exit_code == 2
        assert "may name a harm, so say which of the labels" in result.stderr
    model = LogisticRegression().fit(X, y)
    for call in (
        lambda: forseti_dist.audit(table, label=name, score="pd", sensitive="sex"),
        lambda: planned(table, label=name, positive=None),
        lambda: metrics.fairness_report(y, table["pd"], sensitive_features=sex),
        lambda: metrics.group_rates(y, table["pd"], sensitive_features=sex),
        lambda: metrics.make_scorer("accuracy")(model, X, y),
        lambda: explain.permutation_importance(model, X, y),
        lambda: explain.counterfactuals(NaiveBayes().fit(X, y), X[:1], X),
        lambda: explain.correlations(X, y),
        lambda: GroupThresholdClassifier(criterion="equal_opportunity").fit(X, y, sensitive_features=sex),
    ):
        with pytest.raises(InputError, match="may name a harm"):
            call()


@pytest.mark.parametrize("name", ["y", "approved", "no_default", "not fraud", "latest", "badge"])
def test_other_names_imply_that_1_is_favourable(defaults, name):
    record = planned(defaults.rename(columns={"default": name}), label=name, positive=None)[0]
    assert f"Favourable: {name} is 1," in " ".join(record.notes)


def test_a_risk_is_not_taken_for_the_score_of_the_favourable_outcome(defaults, forseti):
    defaults.to_csv("t.csv", index=False)
    command = "audit", "t.csv", "--label", "default", "--positive", "0", "--score", "pd", "--sensitive", "sex"
    assert "seems to be a risk. Say --lower-is-favourable" in forseti(*command).stderr
    assert forseti(*command, "--lower-is-favourable").exit_code == 0
    rates = (defaults["pd"] < 0.5).groupby(defaults["sex"]).mean()
    found = pd.read_csv("runs/t-audit/metrics.csv").set_index("metric")["value"]
    assert found["sp_ratio_sex"] == pytest.approx(rates["F"] / rates["M"])
    assert "run against the favourable label" in forseti(*command, "--higher-is-favourable", "--out", "b").stderr


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("default", 1, 2),
        ("default", 2, 1),
        ("class", "-", "+"),
        ("class", "negative", "positive"),
        ("class", "low", "high"),
        ("credit_risk", 1, 0),
        ("lymphoma", "no", "yes"),
        ("event", 0, 1),
        ("status", "A", "B"),
        ("hospital_admission", 0, 1),
    ],
)
def test_without_evidence_init_leaves_a_gap_that_run_refuses(loans, forseti, name, good, bad):
    table = loans.assign(**{name: loans.pop("approved").map({"yes": good, "no": bad})})
    assert started(forseti, table)["positive"] == "CHOOSE"
    refused = quick_run(forseti)
    assert refused.exit_code == 2
    assert all(part in refused.stderr for part in ("data.positive", f"'{good}'", f"'{bad}'"))
    assert quick_run(forseti, "--set", f"data.positive='{good}'", *FEW_TREES).exit_code == 0


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("default", 0, 1),
        ("class", "negative", "sick"),
        ("class", ">50K", "<=50K"),
        ("loan_status", "Fully Paid", "Charged Off"),
        ("Attrition", "No", "Yes"),
        ("recidivism", "low", "high"),
        ("target", 1, 0),
        ("low_income", 0, 1),
    ],
)
def test_init_goes_by_what_the_names_say(loans, forseti, name, good, bad):
    table = loans.assign(**{name: loans.pop("approved").map({"yes": good, "no": bad})})
    assert started(forseti, table)["positive"] == str(good)


def test_numbers_are_cut_only_where_their_name_tells_which_are_better(loans, forseti):
    table = loans.drop(columns="approved").assign(days=np.arange(240) % 50)
    assert started(forseti, table, "--label", "days")["positive"] == "CHOOSE"
    assert "{above: 10}" in quick_run(forseti).stderr


def test_init_asks_if_it_can_and_otherwise_refuses_to_pick_the_groups(loans, forseti):
    table = loans.drop(columns=["sex", "age"]).replace({"approved": {"yes": "+", "no": "-"}})
    table.to_csv("t.csv", index=False)
    assert "Name one with --sensitive, such as 'insurance', 'region'" in forseti("init", "t.csv").stderr
    assert not Path("t.yaml").exists()
    asked = []
    data = starter.init("t.csv", ask=lambda _, choices: asked.append(list(choices)) or choices[0]).data
    assert asked == [["insurance", "region", "income"], ["+", "-"]]
    assert (data["sensitive"], data["positive"]) == (["insurance"], "+")


RACES = ["White", "Black", "Asian", "Other"]


@pytest.mark.parametrize(
    ("columns", "sensitive"),
    [
        ({"sex": "MF", "race": RACES, "ethnicity": ["Hispanic", "Other"]}, ["sex", "race", "ethnicity"]),
        (
            {"derived_race": RACES, "derived_sex": ["Male", "Female", "Joint"], "applicant_race_observed": [1, 2]},
            ["derived_sex", "derived_race"],
        ),
        ({"SEX": [1, 2], "RAC1P": range(1, 10), "AGEP": range(18, 90), "MAR": range(5)}, ["SEX", "RAC1P"]),
        ({"c1": RACES, "c2": "MF", "native-country": "ABC", "is_pregnant": [0, 1]}, ["c2", "c1"]),
        (
            {"sex_Male": [0, 1], "sex_Female": [0, 1], "religion": range(30), "birth year": range(1950, 2000)},
            ["sex_Male"],
        ),
    ],
)
def test_every_protected_column_is_sensitive_or_dropped(loans, forseti, columns, sensitive):
    random = np.random.default_rng(0)
    honest = {"account_age": range(40), "grade": "ABCDFM", "colour": ["Black", "White", "Red"], "tracer": [0, 1]}
    honest |= {"skin_thickness": range(40), "foreign_transactions": range(9)}
    added = {name: random.choice(list(values), 240) for name, values in (columns | honest).items()}
    data = started(forseti, loans[["income", "approved"]].assign(**added))
    assert data["sensitive"] == sensitive
    assert sorted([*sensitive, *data["drop"]]) == sorted(columns)


def test_protected_columns_go_even_if_others_are_named_and_a_run_tells_of_those_that_stay(loans, forseti):
    assert sorted(started(forseti, loans, "--sensitive", "region")["drop"]) == ["age", "sex"]
    with pytest.warns(UserWarning, match="'sex' seems to hold sex, and every model reads it"):
        run_here(job_for(loans, sensitive="region"), "out", repetitions=1)


@pytest.mark.parametrize("datasets", [1, 4])
def test_the_headline_says_that_the_fairest_model_reads_a_group(job, forseti, datasets):
    job = {
        "data": [{"synthetic": {"rows": 2000 + index}, "name": f"d{index}"} for index in range(datasets)],
        "repetitions": 12,
        "fairness": "sp_gender",
        "models": {"plain": {"kind": "logistic"}, "moved": {"kind": "group_threshold", "attribute": "gender"}},
    }
    YAML().dump(job, Path("t.yaml"))
    printed = " ".join(forseti("run", "t.yaml", "--workers", "0").stdout.split())
    said = (
        "It reads gender when it decides" if datasets == 1 else "moved reads the sensitive attributes when it decides"
    )
    assert f"{said}, which in many places is unlawful" in printed
    assert said in Path("runs/t/report.html").read_text("utf-8").partition("<table")[0]


def test_the_headline_is_silent_about_a_model_that_only_trains_on_the_groups(job, forseti):
    models = "models={plain: {kind: logistic}, fair: {kind: fair_forest, theta: 0.5, n_estimators: 20}}"
    changes = (
        "--set",
        models,
        "--set",
        "hypotheses=[]",
        "--set",
        "data.synthetic.rows=3000",
        "--set",
        "repetitions=20",
    )
    printed = forseti("run", "small.yaml", "--workers", "0", *changes).stdout
    page = Path("runs/small/report.html").read_text("utf-8")
    assert "fair is the fairest" in page or "fair is fairer, but" in page
    assert "unlawful" not in printed + page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("audit t.csv --label y --sensitive s --score a --score b", "--score can be given only once"),
        ("audit t.csv --label y --sensitive s --score a --threshold 0.2 --threshold=0.7", "--threshold can be"),
        ("audit t.csv --label y --sensitive s --score a --lower-is-favourable --higher-is-favourable", "only once"),
        ("audit t.csv --label y --sensitive s --score a --set label=z", "label is given both"),
        ("init t.csv --label a --label b", "--label can be given only once"),
        ("run small.yaml --out a --out b", "--out can be given only once"),
        ("run small.yaml --set seed=1 --set seed=2", "seed more than once"),
    ],
)
def test_nothing_that_is_said_twice_wins_in_silence(forseti, arguments, message):
    result = forseti(*arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_felony_is_not_taken_for_a_woman(loans, forseti):
    table = loans.assign(sex=(loans["sex"] == "Male").astype(int), degree=np.resize(["F", "M", "M"], 240))
    data = started(forseti, table)
    assert (data["sensitive"], data["drop"]) == (["sex"], ["age"])


@pytest.mark.parametrize(
    "change",
    [
        {"posterior_draws": 50, "models": {"plain": {"kind": "logistic"}}, "reference": "plain"},
        {"split.validation_size": 0.2},
        {"data.sheet": "Sheet1"},
        {"data.delimiter": ";"},
        {"data.encoding": "latin-1"},
        {"data.keep_codes": ["region"]},
    ],
)
def test_a_key_without_effect_is_refused(loans, tmp_path, change):
    with pytest.raises(InputError, match=f"{next(iter(change))}: has no effect"):
        run_here(job_for(loans), tmp_path, **change)


def test_an_audit_refuses_groups_that_it_would_not_measure(defaults):
    with pytest.raises(InputError, match="'age' is not among the sensitive columns"):
        forseti_dist.audit(
            defaults.assign(age=30), label="default", positive=1, score="pd", sensitive="sex", groups={"age": [25]}
        )
