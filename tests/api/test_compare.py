import numpy as np
import pandas as pd
import pytest
from helpers import run_here

import forseti_dist
from forseti_dist import InputError

JOB = {"design": "independent", "hypotheses": [{"metric": "accuracy", "better": "né", "than": "None"}]}
CLEAN = "repetition,model,accuracy,remark\n" + "".join(
    f"{n},né,0.{80 + n},fine\n{n},None,{'' if n == 7 else f'0.{70 - n}'},\n" for n in range(8)
)


def test_the_published_results_give_table_4_3_of_the_thesis(published):
    tests = forseti_dist.compare(published, "synthetic").tests
    assert tests["statistic"].tolist() == [25, 812, 1163, 4273]
    assert tests["p_value"].map("{:.2e}".format).tolist() == ["4.13e-18", "1.93e-09", "1.41e-06", "1.74e-10"]
    assert tests["pairs"].tolist() == [100, 100, 100, 99]
    assert set(tests["outcome"]) == {"better"}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace("\n", ",,\n,,,,,\n").encode(),
        CLEAN.replace("None,,", "None,N/A,").encode(),
        CLEAN.replace("repetition,model,accuracy", '"Repetition","Model","Accuracy"').encode(),
        f"Results by model and repetition, 2026\n\n{CLEAN}".encode(),
        "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())).encode(),
    ],
    ids=range(12),
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, saved):
    (tmp_path / "clean.csv").write_bytes(CLEAN.encode())
    (tmp_path / "saved.csv").write_bytes(saved)
    clean, found = (forseti_dist.compare(tmp_path / name, JOB) for name in ("clean.csv", "saved.csv"))
    pd.testing.assert_frame_equal(found.results, clean.results)
    assert found.tests.loc[0, ["pairs", "pairs_left_out", "p_value"]].tolist() == [7, 1, 1 / 128]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.82", "O.82"), "line 6: 'accuracy' should hold numbers, but has other text"),
        (CLEAN.replace("0.82", "82%"), "line 6: 'accuracy' should hold numbers"),
        (CLEAN.replace("0.82", "inf"), "line 6: accuracy is infinite"),
        (CLEAN.replace("0.82", "0,82"), "line 6: the row has 5 cells"),
        (CLEAN.replace("2,né", "1,né"), "line 6: model 'né' has repetition 1 twice"),
        (CLEAN.replace("2,né", ",né"), "line 6: the repetition is empty"),
        (CLEAN.replace("remark", "accuracy"), "Did you mean 'accuracy [(]1[)]'"),
        (CLEAN.replace("repetition", "run"), "the columns repetition and model"),
        (CLEAN.replace("né", "nee"), "unknown model 'né'. Did you mean 'nee'"),
        (CLEAN.replace("accuracy", "acuracy"), "unknown metric 'accuracy'"),
        ("repetition;model;accuracy\n0;a;1,234\n", "thousands or decimals"),
        ("repetition,model,accuracy\n", "no rows"),
        ("", "no rows"),
    ],
    ids=range(13),
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "t.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        forseti_dist.compare(tmp_path / "t.csv", JOB)


def test_a_studys_results_give_its_own_tests_in_any_row_order(job, tmp_path):
    study = run_here(job, tmp_path / "study")
    for table in (study.path / "results.parquet", study.results.sample(frac=1, random_state=0)):
        pd.testing.assert_frame_equal(forseti_dist.compare(table, job, tmp_path / "again").tests, study.tests)
    assert (tmp_path / "again/tests.csv").read_bytes() == (study.path / "tests.csv").read_bytes()
    with pytest.raises(InputError, match="holds a study"):
        forseti_dist.compare(study.results, job, study.path)
    with pytest.raises(InputError, match="unknown dataset 'synthetic'"):
        forseti_dist.compare(study.results, job, overrides={"data": {"dataset": "adult"}})


def test_without_a_job_there_is_a_summary():
    table = pd.DataFrame({"repetition": [0, 1, 2], "model": "a", "loss": [1, 3, np.nan]})
    study = forseti_dist.compare(table)
    assert study.summary.loc[0, ["mean", "sd", "defined", "repetitions"]].tolist() == [2, np.sqrt(2), 2, 3]
    assert study.tests.empty
