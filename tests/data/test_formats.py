"""Each format gives the study and the audit of its CSV, and what is not read is refused by name."""

import gzip
import json
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from helpers import run_here, untimed
from own_data import columns_of, job_for, planned
from ruamel.yaml import YAML

import forseti_dist
from forseti_dist import InputError
from forseti_dist.api.submission import bundle
from forseti_dist.data.files import delimited
from forseti_dist.job.document import JobDocument
from forseti_dist.job.schema import Job

AUDIT = ("--label", "approved", "--positive", "yes", "--sensitive", "sex", "--score", "p", "--draws", "0")
GUESSES = ("--label", "approved", "--positive", "yes", "--sensitive", "sex")


@pytest.fixture
def scored(loans):
    joined = pd.Timestamp("2024-01-01") + pd.to_timedelta(loans["age"] % 20, unit="D")
    return loans.assign(p=np.random.default_rng(0).random(len(loans)).round(3), joined=joined)


def with_labels(write):
    """Text columns as codes with value labels."""

    def save(table, path):
        texts = {name: pd.factorize(values) for name, values in table.items() if values.dtype.kind in "OT"}
        labels = {name: dict(enumerate(levels, 1)) for name, (_, levels) in texts.items()}
        write(
            table.assign(**{name: codes + 1 for name, (codes, _) in texts.items()}), path, variable_value_labels=labels
        )

    return save


def as_json(**options):
    return lambda table, path: table.to_json(path, date_format="iso", **options)


def in_parts(table, folder):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), 12)):
        table.iloc[rows].to_parquet(folder / f"part-{number}.snappy.parquet")
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("Loans")


def as_r_saves(delimiter, header_start="", quote='"'):
    def cell(value):
        text = str(value).removesuffix(" 00:00:00")
        return "NA" if pd.isna(value) else f"{quote}{text}{quote}" if isinstance(value, str) else text

    def save(table, path):
        rows = [table.columns, *([str(number), *row] for number, row in enumerate(table.to_numpy(object), 1))]
        path.write_text(header_start + "".join(delimiter.join(map(cell, row)) + "\n" for row in rows), "utf-8")

    return save


def gzipped(write):
    def save(table, path):
        write(table, path.with_suffix(""))
        path.write_bytes(gzip.compress(path.with_suffix("").read_bytes()))

    return save


WRITERS = {
    "t.jsonl": as_json(orient="records", lines=True),
    "t.ndjson.gz": as_json(orient="records", lines=True),
    "lines.json": as_json(orient="records", lines=True),
    "lines.txt": as_json(orient="records", lines=True),
    **{f"{way}.json": as_json(orient=way) for way in ("records", "columns", "index", "split", "table")},
    "lists.json": lambda t, path: path.write_text(json.dumps(t.to_dict("list"), default=str, indent=1)),
    "t.dta": with_labels(pyreadstat.write_dta),
    "old.dta": lambda t, path: t.astype({"sex": "category"}).to_stata(path, write_index=False, version=114),
    "t.dta.gz": gzipped(with_labels(pyreadstat.write_dta)),
    "t.sav": with_labels(pyreadstat.write_sav),
    "t.zsav": with_labels(lambda *given, **labels: pyreadstat.write_sav(*given, compress=True, **labels)),
    "t.sas7bdat": pyreadstat.write_sas7bdat,
    "t.xpt": pyreadstat.write_xport,
    "t.feather": lambda t, path: t.to_feather(path),
    "t.arrow": lambda t, path: pl.from_pandas(t).write_ipc(path),
    "t.arrows": lambda t, path: pl.from_pandas(t).write_ipc_stream(path),
    "t.parquet": in_parts,
    "t.parquet.gz": lambda t, path: t.to_parquet(path, compression="gzip"),
    "parquet.csv": lambda t, path: t.to_parquet(path),
    "workbook": lambda t, path: (t.to_excel(f"{path}.xlsx", index=False), Path(f"{path}.xlsx").rename(path)),
    "spaces.data": lambda t, path: t.to_csv(path, sep=" ", index=False),
    "decimal-commas.txt": lambda t, path: t.to_csv(path, sep=" ", index=False, decimal=","),
    "aligned.txt": lambda t, path: path.write_text(t.to_string(index=False), "utf-8"),
    "write-csv.csv": as_r_saves(",", '"",'),
    "write-table.txt": as_r_saves(" "),
    "write-table.tsv": as_r_saves("\t"),
    "write-table.csv": as_r_saves(","),
    "unquoted.txt": as_r_saves(" ", quote=""),
}


@pytest.fixture(scope="module")
def audits():
    """By table, so that the CSV is audited once."""
    return {}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_study_and_audit_of_its_csv(scored, forseti, audits, name):
    scored.to_csv("plain.csv", index=False)
    WRITERS[name](scored, Path(name))
    assert planned(name)[0].sha256 == planned("plain.csv")[0].sha256
    for table in {name, "plain.csv"} - audits.keys():
        assert forseti("audit", table, *AUDIT, "--out", f"of-{table}").exit_code == 0
        audits[table] = Path(f"of-{table}/metrics.csv").read_text()
    assert audits[name] == audits["plain.csv"]
    assert forseti("init", name, *GUESSES, "--out", "job.yaml").exit_code == 0


@pytest.mark.parametrize("name", ["t.jsonl", "t.dta", "t.sav", "t.xpt", "t.feather", "t.parquet", "write-table.txt"])
def test_the_commands_run_and_compare_a_format(scored, forseti, name):
    scored.to_csv("plain.csv", index=False)
    expected = run_here(job_for("plain.csv"), "expected", repetitions=3).results
    WRITERS[name](scored, Path(name))
    YAML().dump(job_for(name) | {"repetitions": 3}, Path("job.yaml"))
    assert forseti("run", "job.yaml", "--workers", "0", "--out", "found").exit_code == 0
    assert pd.read_parquet("found/results.parquet")["auc"].tolist() == expected["auc"].tolist()

    results = pd.DataFrame({"repetition": np.arange(24) // 2, "model": ["a", "b"] * 12, "loss": np.arange(24) / 8})
    Path("results").mkdir()
    WRITERS[name](results, Path("results", name))
    assert forseti("compare", f"results/{name}", "--out", "compared").exit_code == 0
    assert pd.read_csv("compared/summary.csv")["mean"].tolist() == [11 / 8, 12 / 8]


def test_partitions_are_columns_and_parts_may_differ_in_type(loans, tmp_path):
    loans = loans.sort_values(["sex", "region"], ignore_index=True)
    loans.to_parquet(tmp_path / "hive", partition_cols=["sex", "region"])
    assert planned(tmp_path / "hive")[0].sha256 == planned(loans)[0].sha256

    (tmp_path / "parts").mkdir()
    loans[:100].to_parquet(tmp_path / "parts/a.parquet")
    loans[100:].assign(age=loans["age"] + 0.5).to_parquet(tmp_path / "parts/b.parquet")
    assert columns_of(tmp_path / "parts")["age"].values[-1] == loans["age"].iloc[-1] + 0.5


def test_a_folder_that_is_not_one_table_is_refused(loans, tmp_path):
    with pytest.raises(InputError, match="a folder without Parquet files"):
        planned(tmp_path)
    loans.to_parquet(tmp_path / "a.parquet")
    loans.assign(extra=1).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match=r"not one table: .* has 'extra'"):
        planned(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        planned(tmp_path)


def test_folders_for_training_and_testing_go_to_a_cluster(loans, tmp_path):
    loans[:160].to_parquet(tmp_path / "train", partition_cols=["region"])
    in_parts(loans[160:], tmp_path / "test")
    job = job_for(tmp_path / "train", {"test_file": str(tmp_path / "test")}) | {"repetitions": 2}
    expected, document = run_here(job, tmp_path / "here"), JobDocument.read(job)
    with ZipFile(bundle.pack({}, bundle.job_files(document, document.validate(Job), True), tmp_path)) as packed:
        assert not any("README" in name for name in packed.namelist())
        packed.extractall(tmp_path / "head")
    found = run_here(tmp_path / "head/job/job.yaml", tmp_path / "there")
    pd.testing.assert_frame_equal(untimed(found.results), untimed(expected.results), check_exact=True)


@pytest.fixture(params=["sav", "dta"])
def survey(request, loans, tmp_path):
    """Saves a column `q` with these numbers and value labels."""

    def save(numbers, labels):
        path = tmp_path / f"t.{request.param}"
        table = loans.assign(q=np.resize(numbers, len(loans)))
        getattr(pyreadstat, f"write_{request.param}")(table, path, variable_value_labels={"q": labels})
        return path

    return save


@pytest.mark.parametrize(
    ("numbers", "labels", "data", "levels"),
    [
        ([1, 2, 3], {1: "10", 2: "20", 3: "None", 4: "unused"}, {}, ("10", "20", "None")),
        ([1, 2, 3], {1: "north", 2: "south"}, {}, ("3", "north", "south")),
        ([1, 2, 3], {1: "other", 2: "Other", 3: "a"}, {}, ("a", "other (1)", "Other (2)")),
        ([1, 2, 9], {1: "a", 2: "b", 9: "c"}, {"missing": {"q": [9]}}, ("a", "b")),
        ([1, 2, 3], {1: "low"}, {"categories": "q"}, ("2", "3", "low")),
    ],
)
def test_value_labels_are_categories(survey, numbers, labels, data, levels):
    assert columns_of(survey(numbers, labels), **data)["q"].levels == levels


@pytest.mark.parametrize(
    ("numbers", "labels", "data", "last"),
    [
        ([*range(1, 8)], {1: "disagree", 7: "agree"}, {}, 7),
        ([*range(8, -1, -1)], {0: "None", 8: "8 or more"}, {}, 0),
        ([*range(20, 40), 99], {99: "Don't know"}, {}, np.nan),
        ([*range(20, 40), 99], {99: "keine Angabe"}, {"missing": ["keine Angabe"]}, np.nan),
        ([*range(20, 40), 99], {99: "99 or older"}, {"keep_codes": "q"}, 99),
        ([1, 2], {1: "a", 2: "b"}, {"keep_codes": "q"}, 2),
    ],
)
def test_a_scale_with_a_few_labels_stays_numbers(survey, numbers, labels, data, last):
    column = columns_of(survey(numbers, labels), **data)["q"]
    assert column.levels is None
    np.testing.assert_array_equal(column.values[: len(numbers)], [*numbers[:-1], last])


@pytest.mark.parametrize("code", [99, -1])
def test_a_labelled_number_off_the_scale_is_not_guessed_at(survey, code):
    path = survey([*range(20), code], {code: "keine Angabe"})
    with pytest.raises(InputError, match=f"{code} with the label 'keine Angabe'.*`missing`.*`keep_codes`"):
        planned(path)
    assert "q" not in columns_of(path, drop="q")


def test_what_a_file_declares_as_missing_is_missing(loans, tmp_path):
    labels = {"q": {1: "a", 2: "b", 9: "c"}}
    table = loans.assign(q=np.resize([1, 2, 9], len(loans)))
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels, missing_ranges={"q": [9]})
    table = loans.assign(q=np.resize(np.array([1, 2, "z"], object), len(loans)))
    pyreadstat.write_dta(table, tmp_path / "t.dta", variable_value_labels=labels, missing_user_values={"q": ["z"]})
    for name in ("t.sav", "t.dta"):
        column = columns_of(tmp_path / name)["q"]
        assert (column.levels, column.values[:3].tolist()) == (("a", "b"), [0, 1, -1])


def test_a_sas_catalog_gives_value_labels_and_goes_to_a_cluster(loans, tmp_path, monkeypatch):
    """pyreadstat writes no catalog."""
    pyreadstat.write_sas7bdat(loans, tmp_path / "t.sas7bdat", variable_format={"region": "AREA"})
    (tmp_path / "formats.sas7bcat").touch()
    catalog = SimpleNamespace(value_labels={"AREA": dict(enumerate("nesw", 1))})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path, encoding: (None, catalog))
    assert columns_of(tmp_path / "t.sas7bdat")["region"].levels == tuple("ensw")
    document = JobDocument.read(job_for(tmp_path / "t.sas7bdat"))
    assert "job/data-0/formats.sas7bcat" in bundle.job_files(document, document.validate(Job), True)


@pytest.mark.parametrize("gap", [None, "N/A"])
def test_json_lines_may_nest_lack_keys_and_mix_types(loans, tmp_path, gap):
    records = [
        {"person": {"sex": row.pop("sex")}, **row, "income": gap if np.isnan(row["income"]) else row["income"]}
        for row in loans.to_dict("records")
    ]
    del next(record for record in records if record["income"] == gap)["income"]
    (tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    expected = planned(loans.rename(columns={"sex": "person.sex"}), sensitive="person.sex")
    assert planned(tmp_path / "t.jsonl", sensitive="person.sex")[0].sha256 == expected[0].sha256


def test_a_key_that_few_records_have_is_pointed_out(loans, tmp_path):
    (tmp_path / "t.jsonl").write_text(loans.to_json(orient="records", lines=True).replace('"age"', '"agr"', 1))
    assert any(note.startswith("Few records have 'agr'") for note in planned(tmp_path / "t.jsonl")[0].notes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", b'{"a": 1}\n{"a": 2}\n{"a": }\n{"a": 4}', "line 3, column 7: not valid JSON"),
        ("t.jsonl", b'{"a": 1}\n{"a": 2}\n{"a": 3', "line 3.*ends too soon"),
        ("t.jsonl", b'{"a": 1}\n{"a": 2, "a": 3}', "line 2.*two values for one key"),
        ("t.jsonl", b'{"a": 1}\n7', "record 2: should be an object"),
        ("t.json", b'{"a": 1, "b": "x"}', "holds no table"),
        ("t.json", b'{"train": [{"a": 1}], "test": [{"a": 2}]}', "several lists of records, 'train', 'test'"),
        ("t.json", b'[{"a": 1,}]', "comma"),
        ("t.jsonl", b'// Loans\n{"a": 1}', "line 1.*no comments"),
        ("t.json", b"[]", "no rows"),
        ("t.xlsx", b"", "is an empty file"),
        ("t.dta", b"a,b\n1,2\n", "cannot read .* as Stata"),
        ("t.rds", gzip.compress(b"X\n"), "is an R data file, which is not read"),
        ("t.docx", b"PK\x03\x04", "is a text document"),
        ("t.csv", b"%PDF-1.7", "is a PDF document"),
        ("t.xls", b"<html><table>", "is HTML or XML"),
        ("t.csv", gzip.compress(b"a,b\n"), r"is compressed\. Unpack it, or add \.gz"),
        ("t.parquet", b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (
            "t.arff",
            b"@relation r\n@attribute sex {f,m}\n@attribute tier {1,2}\n@data\nf,1\nm,3\n",
            "line 6: 'tier' has a value that its @attribute line does not declare",
        ),
    ],
    ids=lambda given: "" if isinstance(given, bytes) else None,
)
def test_what_cannot_be_read_is_refused_with_its_cause(forseti, name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        planned(name)
    assert [forseti(*call).exit_code for call in (("init", name), ("audit", name, *AUDIT), ("compare", name))] == [
        2
    ] * 3


class LeavesATrace:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_pickles_and_databases_are_known_under_any_name(forseti):
    Path("t.sav").write_bytes(pickle.dumps(LeavesATrace()))
    with closing(sqlite3.connect("t.db")) as database:
        database.execute("create table t (a)")
    for name, kind in (("t.sav", "a Python pickle"), ("t.db", "an SQLite database")):
        with pytest.raises(InputError, match=f"is {kind}, which is not read"):
            planned(name)
    assert not Path("unpickled").exists()


@pytest.fixture
def from_r(scored, tmp_path):
    """With labels and sexes missing, beside the insurance that is called NA."""
    table = scored.assign(
        approved=scored["approved"].mask(scored.index < 30), sex=scored["sex"].mask(scored.index > 199)
    )
    as_r_saves(",", '"",')(table, tmp_path / "r.csv")
    return table


def test_rs_bare_na_is_missing_and_a_quoted_one_a_category(from_r, forseti):
    assert planned("r.csv")[0].sha256 == planned(from_r)[0].sha256
    columns = columns_of("r.csv")
    assert (columns["sex"].levels, columns["insurance"].levels) == (
        ("Female", "Male", "(missing)"),
        ("NA", "None", "Privé"),
    )
    assert forseti("audit", "r.csv", *AUDIT, "--out", "out").exit_code == 0
    groups = pd.read_csv("out/groups.csv", index_col="group")
    assert (groups["labelled"].sum(), groups["rows"]["(missing)"]) == (210, 40)


def test_na_stays_a_category_where_only_some_text_is_quoted(loans, tmp_path):
    loans.assign(branch=np.resize(["Leeds, UK", "Lyon, FR"], len(loans))).to_csv(tmp_path / "t.csv", index=False)
    assert "NA" in columns_of(tmp_path / "t.csv")["insurance"].levels


def test_trials_of_a_table_that_is_now_read_otherwise_run_again(from_r, tmp_path, monkeypatch):
    job = job_for(tmp_path / "r.csv", positive=["yes"]) | {"repetitions": 2}
    with monkeypatch.context() as earlier:
        earlier.setattr(delimited, "_quotes_all_text", lambda lines: False)
        wrong = run_here(job, tmp_path / "study").results
    mended, fresh = (run_here(job, tmp_path / out).results for out in ("study", "fresh"))
    pd.testing.assert_frame_equal(untimed(mended), untimed(fresh), check_exact=True)
    assert set(wrong["auc"]).isdisjoint(mended["auc"])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda t, path: t.to_csv(path, header=False, index=False)),
        ("t.data", lambda t, path: t.to_csv(path, header=False, index=False, sep=" ", na_rep="?")),
        ("t.test", lambda t, path: path.write_text("|1x3\n" + t.to_csv(header=False, index=False), "utf-8")),
        ("t.xlsx", lambda t, path: t.to_excel(path, header=False, index=False)),
        ("t.json", lambda t, path: t.to_json(path, orient="values")),
    ],
)
def test_a_table_without_a_header_asks_for_its_columns(loans, forseti, name, write):
    loans.loc[0, ["income", "age", "region"]] = np.nan, 1, 1
    write(loans, Path(name))
    for roles in ({}, {"label": loans["approved"][0], "sensitive": loans["sex"][0]}):
        with pytest.raises(InputError, match=r"have no header.*`columns"):
            planned(name, **roles)
    for call in (("init", name), ("audit", name, *AUDIT), ("compare", name)):
        refused = forseti(*call)
        assert refused.exit_code == 2
        assert "`columns" in refused.output
    assert planned(name, columns=list(loans))[0].sha256 == planned(loans)[0].sha256


def test_adults_test_file_has_no_header(needs, forseti):
    needs("adult")
    refused = forseti("init", str(forseti_dist.data.download.data_folder() / "adult.test"))
    assert refused.exit_code == 2
    assert "`columns" in refused.output
    assert "226802" not in refused.output


def test_columns_may_be_called_by_numbers(loans, tmp_path):
    table = loans.rename(columns={"income": "0", "age": "1", "region": "2"})
    table.to_csv(tmp_path / "t.csv", index=False)
    assert planned(tmp_path / "t.csv")[0].sha256 == planned(table)[0].sha256


def test_an_extra_cell_in_every_row_is_not_taken_for_a_row_name(loans, tmp_path):
    table = loans.assign(income=loans["income"].fillna(0)).rename_axis("id")
    (tmp_path / "t.csv").write_text(table.to_csv().replace(".", ","), "utf-8")
    with pytest.raises(InputError, match="line 2: the row has 8 cells, and the header 7"):
        planned(tmp_path / "t.csv")


def test_init_offers_no_bare_na_as_a_label(from_r, forseti):
    as_r_saves(",", '"",')(from_r.replace({"approved": {"yes": "gold", "no": "silver"}}), Path("tiers.csv"))
    started = forseti("init", "tiers.csv", "--label", "approved")
    assert "of 'gold', 'silver'" in " ".join(started.output.split())
