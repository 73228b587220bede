"""A file as people really save it gives the same table as a clean one, or a message that settles it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from own_data import columns_of, planned

from forseti_dist import InputError
from forseti_dist.data.files import sheet


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def lines(frame, edit):
    return "\n".join(edit(csv(frame).splitlines()))


def with_income(frame, form):
    return frame.assign(income=frame["income"].map(form, na_action="ignore"))


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "bom": lambda t: csv(t).encode("utf-8-sig"),
    "utf-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "windows-1252": lambda t: csv(t).encode("cp1252"),
    "decomposed accents": lambda t: csv(t).replace("é", "e\u0301", 3),
    "crlf": lambda t: csv(t, lineterminator="\r\n"),
    "cr": lambda t: csv(t, lineterminator="\r"),
    "decimal comma": lambda t: csv(t, sep=";", decimal=","),
    "thousands points": lambda t: csv(with_income(t, european), sep=";"),
    "thousands spaces": lambda t: csv(with_income(t, lambda v: european(v).replace(".", "\u00a0")), sep=";"),
    "currency": lambda t: csv(with_income(t, "${:,.2f}".format)),
    "bars": lambda t: csv(t, sep="|"),
    "title": lambda t: "Loans, by branch\nExported;2026\n\n" + csv(t),
    "padded title": lambda t: "Loans,,,,,\n,,,,,\n" + csv(t),
    "sep line": lambda t: "sep=;\n" + csv(t, sep=";"),
    "empty rows": lambda t: csv(t).replace("\n", "\n\n  \n,,,,,\n", 4) + ",,\n",
    "spaces": lambda t: csv(t).replace(",", " , "),
    "quotes after spaces": lambda t: csv(t, quoting=1).replace('","', '", "'),
    "trailing separators": lambda t: lines(t, lambda rows: [row + "," * (n % 3) for n, row in enumerate(rows)]),
    "question marks": lambda t: csv(t, na_rep="?"),
    "N/A": lambda t: csv(t, na_rep="N/A"),
    "spreadsheet errors": lambda t: csv(t, na_rep="#DIV/0!"),
    "spellings": lambda t: csv(t).replace("Male", "male ", 9).replace("Female", "FEMALE.", 2).replace("yes", "Yes", 3),
    "codes as floats": lambda t: csv(t.astype({"region": float, "age": float})),
    "row numbers": lambda t: csv(t, index=True),
    "header again": lambda t: csv(t[:100]) + csv(t[100:]),
    "column twice": lambda t: csv(pd.concat([t, t["age"]], axis=1)),
    "column order": lambda t: csv(t[t.columns[::-1]]),
    "empty and constant columns": lambda t: csv(t.assign(blank=None, year=2026)),
    "footer": lambda t: csv(t) + "Total,9000,,,,120\nAverage,40,,,,0.5\n\nSource: the branch office\n",
    "totals": lambda t: csv(t) + "Total,9000,,,,120\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(loans, tmp_path, way):
    saved = SAVED[way](loans)
    (tmp_path / "t.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert planned(tmp_path / "t.csv")[0].sha256 == planned(loans)[0].sha256


def workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(book, sheet_name="About", index=False)
        frame.astype({"age": str}).to_excel(book, sheet_name="Loans", index=False, startrow=2, startcol=1)
        book.sheets["Loans"]["B1"] = "Loans in 2026"


def arff(frame, path):
    kinds = {
        name: "numeric" if values.dtype.kind in "if" else f"{{{','.join(set(values))}}}"
        for name, values in frame.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"% Loans\n@relation loans\n{header}@data\n{csv(frame, header=False, na_rep='?')}", "utf-8")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        *((f"t.csv.{end}", lambda t, path: t.to_csv(path, index=False)) for end in ("gz", "bz2", "xz", "zip", "zst")),
        ("T.TSV", lambda t, path: t.to_csv(path, index=False, sep="\t")),
        ("t.parquet", lambda t, path: t.astype({"sex": "category"}).set_axis(t.index[::-1] * 2).to_parquet(path)),
        ("t.xlsx", workbook),
        ("t.arff", arff),
    ],
)
def test_every_format_gives_the_same_table(loans, tmp_path, name, write):
    write(loans, tmp_path / name)
    assert planned(tmp_path / name)[0].sha256 == planned(loans)[0].sha256


def test_none_and_na_are_categories_and_numbers_keep_every_digit(loans, tmp_path):
    (tmp_path / "t.csv").write_text(csv(loans, na_rep="NA"), "utf-8")
    columns = columns_of(tmp_path / "t.csv")
    assert columns["insurance"].levels == ("NA", "None", "Privé")
    np.testing.assert_array_equal(columns["income"].values, loans["income"])


def test_an_accent_far_into_a_large_file_still_settles_the_encoding(loans, tmp_path):
    table = pd.concat([loans.assign(insurance="basic")] * 200 + [loans])
    (tmp_path / "t.csv").write_bytes(csv(table).encode("cp1252"))
    assert "Privé" in columns_of(tmp_path / "t.csv")["insurance"].levels


@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%dT%H:%M:%S", None]
)
def test_dates_are_a_spreadsheets_day_numbers(loans, layout):
    dates = pd.Series(pd.date_range("2024-01-01", periods=len(loans)))
    joined = columns_of(loans.assign(joined=dates.dt.strftime(layout) if layout else dates))["joined"]
    assert joined.values.tolist() == list(range(45292, 45292 + len(loans)))


@pytest.mark.parametrize(
    ("cells", "message", "settled", "first"),
    [
        (
            ["1.250", "12.500"],
            "line 2: '1.250' in 'extra' could have thousands or decimals",
            {"decimal": "comma"},
            1250,
        ),
        (["1,250", "12,500"], "Set `decimal: point` or `decimal: comma`", {"decimal": "comma"}, 1.25),
        (["01/02/2024", "03/04/2024"], "Set `dates: day_first`", {"dates": "day_first"}, 45323),
        ([*range(29), "ask"], "line 31: 'extra' should hold numbers, but has 'ask' in 8 rows", {"missing": "ask"}, 0),
        ([*range(1, 30), "30%"], "under `categories`", {"categories": "extra"}, 0),
    ],
)
def test_an_ambiguous_cell_is_refused_with_the_key_that_settles_it(loans, tmp_path, cells, message, settled, first):
    table = loans.drop(columns="income").assign(extra=np.resize(np.array(cells, object), len(loans)))
    (tmp_path / "t.csv").write_text(csv(table, sep=";"), "utf-8")
    with pytest.raises(InputError, match=message):
        planned(tmp_path / "t.csv")
    assert columns_of(tmp_path / "t.csv", **settled)["extra"].values[0] == first


def test_another_columns_decimal_commas_settle_a_point(loans, tmp_path):
    table = loans.assign(debt=np.resize(["1.250", "950"], len(loans)))
    (tmp_path / "t.csv").write_text(csv(table, sep=";", decimal=","), "utf-8")
    assert columns_of(tmp_path / "t.csv")["debt"].values[:2].tolist() == [1250, 950]


def test_a_file_without_a_header_and_a_workbook_of_two_tables_ask_for_their_keys(loans, tmp_path):
    (tmp_path / "t.csv").write_text(csv(loans, header=False), "utf-8")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        loans[:50].to_excel(book, sheet_name="2025", index=False)
        loans.to_excel(book, sheet_name="2026", index=False)
    for name, key, value in (("t.csv", "columns", list(loans)), ("t.xlsx", "sheet", 2026)):
        with pytest.raises(InputError, match=f"`{key}`"):
            planned(tmp_path / name)
        assert planned(tmp_path / name, **{key: value})[0].sha256 == planned(loans)[0].sha256


def test_different_columns_of_one_name_are_both_kept_and_neither_is_guessed(loans):
    table = pd.concat([loans, loans["sex"][::-1].reset_index(drop=True)], axis=1)
    with pytest.raises(InputError, match=r"Did you mean 'sex \(\d\)'"):
        planned(table)
    assert "sex (2)" in columns_of(table, sensitive="sex (1)")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", lambda t: b"", "no rows"),
        ("t.csv", lambda t: csv(t[:0]).encode(), "no rows"),
        ("t.csv", lambda t: csv(t).encode()[:-9], "line 241: the row has"),
        ("t.csv", lambda t: lines(t, lambda r: [*r[:5], "1," + r[5], *r[6:]]).encode(), "line 6: the row has 7 cells"),
        ("t.csv", lambda t: csv(t).replace(",no\n", ',"no\n', 1).encode(), "a quote is not closed"),
        ("t.csv.gz", lambda t: gzip.compress(csv(t).encode())[:-50], "cannot read"),
        ("t.xlsx", lambda t: csv(t).encode(), "cannot read"),
        ("t.parquet", lambda t: b"PAR1", "cannot read"),
        ("t.arff", lambda t: csv(t).encode(), "cannot read"),
    ],
)
def test_a_broken_file_is_refused(loans, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content(loans))
    with pytest.raises(InputError, match=message):
        planned(tmp_path / name)


def test_a_cell_may_hold_a_line_break(loans, tmp_path):
    table = loans.replace("None", "none,\nas yet").rename(columns={"age": "age\nin years"})
    (tmp_path / "t.csv").write_text(csv(table), "utf-8")
    assert planned(tmp_path / "t.csv")[0].sha256 == planned(table)[0].sha256


def test_tables_past_the_limits_are_refused(loans, tmp_path, monkeypatch):
    (tmp_path / "wide.csv").write_text(csv(pd.DataFrame(np.zeros((2, 10_001), int)).add_prefix("c")))
    with pytest.raises(InputError, match="10,001 columns, and the limit is 10,000"):
        planned(tmp_path / "wide.csv")
    monkeypatch.setattr(sheet, "MOST_CELLS", 1000)
    for name, write in (("t.csv", loans.to_csv), ("t.parquet", loans.to_parquet), ("t.xlsx", loans.to_excel)):
        write(tmp_path / name)
        with pytest.raises(InputError, match="limit of 1,000 cells"):
            planned(tmp_path / name)


def test_a_missing_file_names_the_nearest(loans, tmp_path):
    loans.to_csv(tmp_path / "loans.csv")
    with pytest.raises(InputError, match=r"Did you mean 'loans\.csv'"):
        planned(tmp_path / "loan.csv")


@pytest.mark.parametrize("text", ["≤25", "✓", "€100 or £100", "Privé"])
@pytest.mark.parametrize("rows", [20, 240])
def test_valid_utf_8_is_read_as_such(loans, tmp_path, text, rows):
    (tmp_path / "t.csv").write_text(csv(loans[:rows].replace("Privé", text), sep=";"), "utf-8")
    assert text in columns_of(tmp_path / "t.csv")["insurance"].levels


@pytest.mark.parametrize(
    ("cells", "data", "message"),
    [
        (["15-Jan-62", "03-Feb-91"], {}, "Write the years in full"),
        (["24-01-15", "22-12-31"], {}, "Write the years in full"),
        (
            [f"{day}/03/2024" for day in range(1, 29)],
            {"dates": "month_first"},
            "should hold dates, but has '13/03/2024'",
        ),
        ([*(f"{day}/03/2024" for day in range(1, 29)), "03/14/2024"], {}, "but has '03/14/2024'"),
        ([*(f"2024-03-{day}" for day in range(1, 29)), "unknown"], {}, "should hold dates, but has 'unknown'"),
        ([f"{n}{' kg' * (n % 2)}" for n in range(40)], {}, "should hold numbers, but has '1 kg'"),
    ],
)
def test_unclear_dates_and_units_are_refused(loans, cells, data, message):
    with pytest.raises(InputError, match=message):
        planned(loans.assign(extra=np.resize(cells, len(loans))), **data)


@pytest.mark.parametrize("codes", [("1.1", "1.10", "2.1"), ("12000", "12E3"), ("1", "2", "None")])
def test_codes_that_differ_stay_apart(loans, codes):
    assert columns_of(loans.assign(code=np.resize(codes, len(loans))), categories="code")["code"].levels == codes


def test_a_remark_inside_the_table_is_no_footnote(loans, tmp_path):
    (tmp_path / "t.csv").write_text(lines(loans, lambda rows: [*rows[:9], "Second branch", *rows[9:]]), "utf-8")
    with pytest.raises(InputError, match="line 10: the row has 1 cells"):
        planned(tmp_path / "t.csv")
