"""Messages about a table name the place and the cause, and no value that few rows share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_data import planned

from forseti_dist import InputError, models

PERSON = "Zelda Quill"


def with_cell(table, column, cell=PERSON):
    return table.assign(**{column: table[column].astype(object).mask(table.index == 7, cell)})


def csv(table, **options):
    return table.to_csv(index=False, **options)


def emails(table):
    return table.assign(email=[f"quill{number}@example.org" for number in table.index])


ARFF = "@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n1,x\n"


@pytest.mark.parametrize(
    ("name", "text", "data", "place"),
    [
        ("t.csv", lambda t: csv(with_cell(t, "age")), {}, "line 9: 'age' should hold numbers, but has other text"),
        ("t.csv", lambda t: csv(emails(t), header=False), {}, "line 1 looks like data"),
        ("t.csv", lambda t: csv(emails(with_cell(t, "age"))[7:], header=False), {}, "If the table has no header"),
        ("t.csv", lambda t: csv(t) + f"1,2,3,4,5,6,{PERSON}\n", {}, "line 242: the row has 7 cells"),
        ("t.csv", lambda t: csv(emails(t)), {"where": {"email": "quilt"}}, "Not shown: 240 rare values"),
        ("t.csv", lambda t: csv(with_cell(t, "sex")), {"where": {"sex": "Zelda"}}, "Valid: Female, Male. Not shown"),
        (
            "t.csv",
            lambda t: csv(t.assign(moved=[f"{1 + n % 12}/2/{1700 + n}" for n in t.index])),
            {},
            "line 2: the cell",
        ),
        ("t.jsonl", lambda t: f'{{"a": 1}}\n{{"a": {PERSON}}}', {}, "line 2"),
        ("t.arff", lambda t: f"{ARFF}2,'{PERSON}'\n", {}, "line 6: 'b'"),
        ("t.arff", lambda t: f"{ARFF}2,x,'{PERSON}'\n", {}, "line 6: the row"),
        ("t.arff", lambda t: f"{ARFF}2,'x'{PERSON}'\n", {}, "line 6"),
    ],
)
def test_an_error_gives_the_place_of_a_rare_value(loans, tmp_path, name, text, data, place):
    (tmp_path / name).write_text(text(loans), "utf-8")
    with pytest.raises(InputError, match=place) as refusal:
        planned(tmp_path / name, **data)
    message = str(refusal.value).replace(str(tmp_path), "").lower()
    assert "quill" not in message
    assert "1700" not in message


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_notes_count_rare_values(loans):
    record = planned(loans.assign(contact=[PERSON, PERSON.upper(), *np.resize(["a", "b"], 238)]))[0]
    told = " ".join([*record.notes, *record.warnings])
    assert "In 'contact', merged spellings" in told
    assert "quill" not in told.lower()


def test_a_test_file_in_other_codes_is_told_by_its_common_values(loans, tmp_path):
    with_cell(loans.assign(insurance="basic"), "insurance")[:80].to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match="has only 'basic' and 1 rare value, where training rows have"):
        planned(loans[80:], {"test_file": str(tmp_path / "test.csv")})


def test_an_estimator_gives_the_row_of_text_among_numbers(loans):
    X = loans[["age", "region"]]
    with pytest.raises(InputError, match=r"'age' should hold numbers, and its row 8 holds none$"):
        models.NaiveBayes().fit(X, loans["approved"]).predict(with_cell(X, "age"))


@pytest.mark.parametrize(("year", "side"), [(2025, "test"), (2026, "training")])
def test_a_filter_that_empties_a_file_is_named(loans, forseti, year, side):
    loans[:160].assign(year=2025).to_csv("train.csv", index=False)
    loans[160:].assign(year=2026).to_csv("test.csv", index=False)
    with pytest.raises(InputError, match=f"no row of the {side} file .* is left.*where 'year' is {year}"):
        planned("train.csv", {"test_file": "test.csv"}, where={"year": year})
    roles = f"path: train.csv, label: approved, positive: yes, sensitive: sex, where: {{year: {year}}}"
    Path("job.yaml").write_text(f"data: {{{roles}}}\nsplit: {{test_file: test.csv}}\nmodels: {{a: {{kind: coin}}}}")
    assert "job.yaml:1: data.where: no row of the" in forseti("run", "job.yaml").output


def test_a_workbook_without_cells_has_no_rows(tmp_path):
    pd.DataFrame().to_excel(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="has no rows of data"):
        planned(tmp_path / "t.xlsx")
