"""Users' generators, and the copy of their code that a study keeps."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed
from own_code import MINE, Fits, line_of, write

import forseti_dist
from forseti_dist import InputError


@pytest.fixture
def job(tmp_path):
    write(tmp_path)
    return {
        "code": str(tmp_path),
        "data": {"generator": {"kind": "mine.draw"}, "label": "y", "true_label": "fair", "sensitive": "sex"},
        "repetitions": 5,
        "keep": "predictions",
        "models": {"logistic": {"kind": "logistic"}, "recorded": {"kind": "labels"}},
    }


def test_each_repetition_is_fresh_and_a_sweep_draws_the_same_people(job, tmp_path):
    job["data"]["generator"]["bias"] = [0, 0.8]
    job["hypotheses"] = [{"metric": "accuracy", "better": "recorded", "than": "logistic"}]
    study = run_here(job, tmp_path / "out")
    assert set(study.tests["test"]) == {"wilcoxon"}
    assert study.results.groupby("dataset")["bias"].first().to_dict() == {"draw[bias=0]": 0, "draw[bias=0.8]": 0.8}
    rows = study.predictions("recorded")
    both = rows.merge(rows, on=["repetition", "row"])
    assert (both["sex_x"] == both["sex_y"]).all()
    assert (both["label_x"] == both["label_y"]).all()
    assert rows.groupby("row")["sex"].nunique().max() == 2


def test_models_train_on_the_label_and_are_scored_on_the_true_one(job, tmp_path):
    job["data"]["generator"] |= {"bias": 1, "rows": 1000}
    job["models"]["logistic"]["use_sensitive"] = True
    study = run_here(job, tmp_path / "out")
    assert study.blueprint.datasets[0].numbers == ["x", "z"]
    women = study.predictions().query("sex == 0")
    assert women["decision"].sum() == 0
    assert 0.25 < women["label"].mean() < 0.45
    assert (study.results.query("model == 'recorded'")["eo_sex"] == 1).all()


def test_a_selection_does_not_see_the_true_label(job, tmp_path):
    write(tmp_path, "def misled(rng):\n    return draw(rng).assign(y=lambda rows: rows.x + 2 * rows.z > 0.5)")
    job["data"]["generator"] = "mine.misled"
    job["models"] = {"any": {"kind": "logistic", "without": [["x"], ["z"]]}, "best": {"select": "any"}}
    results = run_here(job, tmp_path / "out").results
    assert set(results["chosen"].dropna()) == {"any[without=x]"}
    assert results.query("model == 'any'").groupby("setting")["accuracy"].mean().idxmax() == "without=z"


def test_a_generated_shift_is_independent_repetitions_on_the_rows_that_it_names(job, tmp_path):
    job["split"] = {"train": {"x": {"below": 1}}, "test": {"x": {"at_least": 1}}}
    study = run_here(job, tmp_path / "out")
    assert set(study.blueprint.datasets[0].design.split()) == {"independent"}
    assert study.predictions()["label"].mean() > 0.75
    assert not study.predictions("logistic").duplicated(["repetition", "row"]).any()


def test_only_a_change_that_can_matter_runs_trials_again(job, tmp_path, monkeypatch):
    fits = Fits(tmp_path, monkeypatch)
    job["models"] = {"cut": {"kind": "mine.Cut"}}
    first = run_here(job, tmp_path / "out").results
    assert fits.since_last() == 5
    write(tmp_path, "# a remark\ndef unused():\n    pass\nif __name__ == '__main__':\n    print(1)")
    run_here(job, tmp_path / "out")
    assert fits.since_last() == 0
    write(tmp_path, text=MINE.replace("> 0.5\n", "> 0.9\n"))
    assert not run_here(job, tmp_path / "out").results["accuracy"].equals(first["accuracy"])
    assert fits.since_last() == 5


def test_the_folder_alone_reproduces_the_study_wherever_it_is(job, tmp_path, monkeypatch):
    Fits(tmp_path, monkeypatch)
    job["models"]["cut"], job["metrics"] = {"kind": "mine.Cut"}, {"right": {"kind": "mine.right"}}
    study = run_here(job, tmp_path / "out")
    (tmp_path / "mine.py").unlink()
    moved = shutil.move(tmp_path / "out", tmp_path / "elsewhere")
    assert str(tmp_path) not in (moved / "resolved-job.yaml").read_text()
    again = run_here(moved / "resolved-job.yaml", tmp_path / "again")
    pd.testing.assert_frame_equal(untimed(again.results), untimed(study.results))
    assert again.blueprint.trial_keys == study.blueprint.trial_keys


def test_code_that_uses_the_global_generator_or_polars_repeats(job, tmp_path):
    polars = pytest.importorskip("polars")

    def draw(rng):
        x = np.random.normal(size=100)  # noqa: NPY002
        return polars.DataFrame({"x": x, "sex": rng.choice(["f", "m"], 100), "y": x + rng.normal(size=100) > 0})

    job["data"] = {"generator": draw, "label": "y", "sensitive": "sex"}
    first, second = (untimed(run_here(job, tmp_path / name).results) for name in "ab")
    pd.testing.assert_frame_equal(first, second)
    assert first["auc"].nunique() > 2


def test_a_generator_that_fails_at_times_loses_only_those_repetitions(job, tmp_path):
    write(tmp_path, "def flaky(rng):\n    assert rng.random() < 0.6, 'bad luck'\n    return draw(rng)")
    job["data"]["generator"] = "mine.flaky"
    with pytest.warns(UserWarning, match="bad luck"):
        study = run_here(job, tmp_path / "out", repetitions=12)
    assert len(study.results) > 0
    assert len(study.results) + len(study.failures) == 24
    assert set(study.failures["error"]) == {f"AssertionError: bad luck (mine.py, line {line_of(tmp_path, 'assert')})"}


@pytest.mark.parametrize(
    ("body", "said", "at"),
    [
        ("return draw(rng), 1", "should return a DataFrame, not tuple", "def bad"),
        ("return draw(rng).rename(columns={'sex': 'sx'})", "unknown column 'sex'. Did you mean 'sx'", "def bad"),
        ("return draw(rng).assign(sex=rng.random(300))", "holds measurements", "def bad"),
        ("return draw(rng).assign(y=None)", "'y' is missing", "def bad"),
        ("return 1 / 0", "ZeroDivisionError", "1 / 0"),
    ],
)
def test_one_that_never_works_is_refused_with_its_line(job, tmp_path, body, said, at):
    write(tmp_path, f"def bad(rng):\n    {body}")
    job["data"]["generator"] = "mine.bad"
    with pytest.raises(InputError, match=f"{said}.*mine.py, line {line_of(tmp_path, at)}"):
        run_here(job, tmp_path / "out")


def test_a_file_that_fails_as_it_is_imported_is_named_with_its_line(job, tmp_path):
    write(tmp_path, "LIMIT = int('many')")
    with pytest.raises(InputError, match=f"mine.py, line {line_of(tmp_path, 'many')}"):
        run_here(job, tmp_path / "out")


@pytest.mark.parametrize("change", [{"data.where": {"x": 1}}, {"data.rows": 50}, {"split.folds": 3}])
def test_keys_that_do_not_apply_are_refused(job, tmp_path, change):
    with pytest.raises(InputError, match="does not apply"):
        run_here(job, tmp_path / "out", **change)


def test_the_shipped_job_s_recorded_labels_are_wrong_as_often_as_its_bias_says(tmp_path):
    study = run_here("label-bias", tmp_path, repetitions=3, **{"data.generator.bias": [0, 0.4]})
    recorded = study.results.query("model == 'recorded'").groupby("bias")["eo_group"].mean()
    np.testing.assert_allclose(recorded, [0, 0.4], atol=0.08)
    assert forseti_dist.open_study(tmp_path, report=False).tests["test"].tolist() == ["wilcoxon"] * 6


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("draw(np.random.default_rng())", "another table from the same seed"),
        ("draw(np.random.default_rng(0))", "same rows in every repetition"),
        ("draw(np.random.default_rng(0)).sample(frac=1, random_state=rng)", "same rows in every repetition"),
    ],
)
def test_one_that_does_not_draw_from_its_stream_is_refused(job, tmp_path, body, said):
    write(tmp_path, f"def bad(rng):\n    return {body}")
    with pytest.raises(InputError, match=said):
        run_here(job, tmp_path / "out", **{"data.generator": "mine.bad"})


def test_kept_scores_never_meet_the_rows_of_a_changed_file(job, tmp_path):
    write(
        tmp_path, f"def some(rng):\n    return pd.read_csv({str(tmp_path / 'all.csv')!r}).sample(99, random_state=rng)"
    )
    exec(MINE, names := {})
    people, job["data"]["generator"] = names["draw"](np.random.default_rng(0)), "mine.some"
    people.to_csv(tmp_path / "all.csv", index=False)
    run_here(job, tmp_path / "out")
    people.sort_values("z").to_csv(tmp_path / "all.csv", index=False)
    results = run_here(job, tmp_path / "out", metrics={"right": "mine.right"}).results
    np.testing.assert_allclose(results["right"], results["accuracy"])


def test_rows_keep_their_numbers_when_some_weigh_nothing(job, tmp_path):
    write(tmp_path, "def halved(rng):\n    return draw(rng).assign(w=np.arange(300) % 2 * 3)")
    rows = run_here(job, tmp_path / "out", **{"data.generator": "mine.halved", "data.weight": "w"}).predictions()
    assert set(rows["row"] % 2) == {1}
