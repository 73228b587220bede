"""Names and numbers are planted in a table. Nothing that is written may hold them, unless rows are asked for."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FEW_TREES, run_here
from own_data import job_for, planned
from ruamel.yaml import YAML
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import forseti_dist

PLANTED = re.compile(r"(?i)qz\w*|(?<![\d.])77\d{7}(?!\d)|19\d\d-\d\d-\d\d|\d\d/\d\d/19\d\d")
PERSONAL = ["Customer ID", "first_name", "Surname", "contact", "DOB", "phone", "ref", "home address"]
EXPLAINED = {"importance": {}, "ice": {"columns": ["employer"]}, "recourse": {"rows": 5}, "tree": {"max_depth": 12}}


@pytest.fixture
def export(loans):
    """Everything that is planted has a qz in it, or is a date of birth or a number of nine digits."""
    random, rows, is_yes = np.random.default_rng(1), range(len(loans)), loans["approved"] == "yes"
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(random.integers(0, 15_000, len(loans)), "D")
    # Most work for one of two, and the rest for a firm that bears their name.
    employer = [f"Qzfirm{row // 3}" if row < 90 else ["Mill", "Port"][row % 2] for row in rows]
    return loans.assign(
        **{
            "Customer ID": 770_000_000 + random.choice(10**6, len(loans), replace=False),
            "first_name": [f"Qzann{row % 9}" for row in rows],
            "Surname": [f"Qzlee{row % 6 + 6 * yes}" for row, yes in enumerate(is_yes)],
            "contact": [f"qz{row % 30}@example.org" for row in rows],
            "DOB": born.strftime("%d/%m/%Y"),
            "phone": [f"+47 77{row:07}" if row % 2 else f"77{row:07}" for row in rows],
            "ref": [f"QZ-{row}" for row in rows],
            "home address": [f"{row % 100} Qzstreet" for row in rows],
            "employer": employer,
        }
    )


def everything_in(folder):
    for path in (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".pdf"):
        if path.suffix == ".parquet":
            yield pd.read_parquet(path).select_dtypes(exclude="float").to_csv()
        elif path.name not in ("t.csv", "small.yaml"):
            # Pages embed fonts.
            yield re.sub(r"base64,[\w+/=]+", "", path.read_text("utf-8", "ignore"))


def leaked(*texts):
    return sorted({found for text in (*texts, *everything_in(".")) for found in PLANTED.findall(text)})


def test_the_search_finds_what_is_planted(export):
    assert all(export[name].astype(str).str.contains(PLANTED).all() for name in PERSONAL)


def test_nothing_of_init_and_its_job_holds_a_persons_value(export, forseti):
    export.to_csv("t.csv", index=False)
    results = [forseti("init", "t.csv")]
    assert set(PERSONAL) <= set(YAML().load(Path("t.yaml"))["data"]["drop"])
    results.append(
        forseti(
            "run", "t.yaml", "--workers", "0", "--set", "repetitions=2", "--set", f"explain={EXPLAINED}", *FEW_TREES
        )
    )
    assert [result.exit_code for result in results] == [0, 0]
    assert leaked(*(result.output for result in results)) == []
    assert forseti_dist.open_study("runs/t").explanations["rules"]["rows"].min() >= 5


def test_a_job_that_drops_nothing_uses_and_shows_no_personal_column(export, forseti):
    with pytest.warns(UserWarning, match="left out. To use it") as told:
        study = forseti_dist.run(job_for(export) | {"explain": EXPLAINED}, "out", workers=0, progress=False)
    dataset = study.blueprint.datasets[0]
    assert sorted(dataset.numbers + dataset.categories) == ["age", "employer", "income", "insurance", "region"]
    assert leaked(*(str(each.message) for each in told)) == []
    assert planned(export, features=["income", "Surname"])[0].categories == ["Surname"]


def test_a_counterfactual_shows_its_own_row_and_nobody_elses_value(export, tmp_path):
    table = export.drop(columns=PERSONAL)
    table.loc[:89, "approved"] = "yes"
    explain = {"counterfactuals": {"rows": 20, "fixed": ["income"], "most": 20}}
    lines = run_here(job_for(table), tmp_path, repetitions=1, explain=explain).explanations["counterfactuals"]
    assert len(changed := lines[lines["changed"]])
    assert not changed["value"].str.contains(PLANTED).any()


@pytest.mark.parametrize(
    "command",
    [
        "init t.csv --label ref",
        "init t.csv --label employer --out b.yaml",
        "init t.csv --label approved --positive qq",
        "audit t.csv --label ref --score income --sensitive sex",
        "audit t.csv --label employer --positive Mill --positive Port --score age --threshold 30 --sensitive sex",
        "audit t.csv --label employer --positive Qfirm --positive Port --score age --threshold 30 --sensitive sex",
        "audit t.csv --label approved --positive yes --decision ref --sensitive sex",
        "audit t.csv --label approved --positive yes --decision Surname --sensitive sex",
        "audit t.csv --label approved --positive yes --score ref --sensitive sex",
        "audit t.csv --label approved --positive yes --score age --threshold 30 --sensitive ref",
        "audit t.csv --label approved --positive yes --score age --threshold 30 --sensitive sex --set where.ref=Z-1",
        "audit t.csv --label approved --positive yes --score age --threshold 30 --sensitive sex --set header=2",
        "run job.yaml --set data.label=ref",
        "run job.yaml --set data.positive={above:\t1} --set data.label=ref",
        "run job.yaml --set explain.counterfactuals.allowed.employer=[firm1]",
    ],
)
def test_no_mistake_is_answered_with_a_persons_value(export, forseti, command):
    export.to_csv("t.csv", index=False)
    YAML().dump(job_for("t.csv"), Path("job.yaml"))
    result = forseti(*command.split(" "))
    assert result.output
    assert leaked(result.output) == []


def test_a_name_among_numbers_is_located_and_not_written_to_the_job(loans, forseti):
    loans.assign(income=loans["income"].astype(object).mask(loans.index == 7, "Qzann Qzlee")).to_csv(
        "t.csv", index=False
    )
    result = forseti("init", "t.csv")
    assert "line 9: 'income' should hold numbers" in result.stderr
    assert leaked(result.output) == []


def test_a_librarys_error_loses_the_values_that_it_quotes(export, forseti):
    strict = make_pipeline(make_column_transformer((OneHotEncoder(), ["employer"])), LogisticRegression())
    job = job_for(export.drop(columns=PERSONAL)) | {"models": {"strict": strict}}
    errors = forseti_dist.run(job, "out", workers=0, progress=False).failures["error"]
    assert errors.str.contains("unknown categories").all()
    assert len(errors)
    assert leaked() == []


def test_columns_that_only_sound_personal_stay(loans):
    random = np.random.default_rng(0)
    honest = {
        "telephone": random.choice(["yes", "no"], 240),
        "address": random.integers(0, 35, 240),
        "phone_minutes": random.uniform(0, 300, 240).round(1),
        "mobile_calls": random.integers(0, 200, 240),
        "product_name": random.choice(list("abcdefghij"), 240),
        "branch_id": random.integers(0, 9, 240),
        "birth_weight": random.integers(2000, 5000, 240),
        "addr_state": random.choice(["CA", "NY", "TX", "FL", "WA", "OH", "PA"], 240),
        "time_at_address": random.choice([f"{years} years" for years in range(7)], 240),
        "email_domain": random.choice([f"{letter}.org" for letter in "abcdefgh"], 240),
        "phone_bill": random.uniform(1000, 9000, 240).round(2),
        "DAYS_ID_PUBLISH": -random.integers(0, 6000, 240),
        "employer": random.choice([f"Firm {number}" for number in range(30)], 240),
        "first_payment": random.integers(0, 900, 240),
    }
    record = planned(loans.assign(**honest))[0]
    assert set(honest) <= {*record.numbers, *record.categories}


def test_groups_that_init_chose_show_no_rare_value(loans, forseti):
    loans.loc[:1, "sex"] = ["Qzann's own word", "qz@example.org"]
    loans.to_csv("t.csv", index=False)
    results = forseti("init", "t.csv"), forseti("run", "t.yaml", "--workers", "0", "--set", "repetitions=3", *FEW_TREES)
    assert set(forseti_dist.open_study("runs/t").groups["group"]) == {"Male", "Female", "(rare)"}
    assert leaked(*(result.output for result in results)) == []


@pytest.mark.parametrize("rows_each", [1, 8])
def test_personal_columns_are_known_in_any_spelling_and_if_people_have_many_rows(loans, forseti, rows_each):
    person = np.arange(240) // rows_each
    born = (pd.Timestamp("1950-01-13") + pd.to_timedelta(person * 61, "D")).strftime("%Y-%m-%d")
    numbers = ("customerid", "CUSTID", "EmployeeNumber", "patient_nbr", "phonenumber", "id_student", "ssn")
    planted = {
        **dict.fromkeys(("dateofbirth", "D.O.B.", "birth", "bdate", "BRTHDTC"), born),
        **{name: 770_000_000 + person * 3001 + index for index, name in enumerate(numbers)},
        **{name: [f"Qz{name[:3]}{each % 25}" for each in person] for name in ("EmpName", "Applicant", "lastnm")},
        "field 7": [f"999-{each % 90 + 10}-{each:04}" for each in person],
    }
    loans.assign(**planted).to_csv("t.csv", index=False)
    printed = forseti("init", "t.csv").output
    assert set(YAML().load(Path("t.yaml"))["data"]["drop"]) == {*planted, "age"}
    assert leaked(printed) == []
    record = planned("t.csv")[0]
    assert set(planted).isdisjoint([*record.numbers, *record.categories])
