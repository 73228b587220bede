import json
import shutil
from pathlib import Path

import method_record
import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed

import forseti_dist
from forseti_dist import InputError, run, store
from forseti_dist.execution.trials import evaluate, packing
from forseti_dist.execution.trials.evaluator import Evaluator
from forseti_dist.metrics import definitions
from forseti_dist.models.kinds import KINDS
from forseti_dist.models.networks.learner import NaiveBayes
from forseti_dist.store import open_store
from forseti_dist.store.parts import encode

FORMAT_1 = Path(__file__).parents[1] / "studies" / "format-1"


def stored(folder):
    return len(pd.read_parquet(folder / "parts"))


def test_the_folder_holds_what_the_study_holds(job, tmp_path):
    study = run_here(job, tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "results.parquet"), study.results)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "tests.csv", dtype={"note": str}).fillna({"note": ""}), study.tests, check_dtype=False
    )
    again = run_here(tmp_path / "resolved-job.yaml", tmp_path)
    pd.testing.assert_frame_equal(again.results, study.results)
    assert "numpy" in json.loads(next(tmp_path.glob("plans/*.json")).read_text())["blueprint"]["versions"]


def test_a_longer_or_wider_job_computes_only_what_is_new(job, tmp_path):
    run_here(job, tmp_path / "grown", repetitions=4)
    changes = {"models.labels.kind": "labels", "models.twin.kind": "naive_bayes"}
    grown, fresh = (run_here(job, tmp_path / name, **changes) for name in ("grown", "fresh"))
    assert stored(tmp_path / "grown") == 6 * 4
    pd.testing.assert_frame_equal(untimed(grown.results), untimed(fresh.results))
    assert len(run_here(job, tmp_path / "grown", repetitions=2).results) == 2 * 3


@pytest.mark.parametrize(
    ("change", "new_trials"),
    [
        ({"models.nb.bins": 4}, 6),
        ({"seed": 1}, 18),
        ({"split.test_size": 0.4}, 18),
        ({"data.synthetic.separability": 2}, 18),
        ({"data.sensitive": "race"}, 18),
        ({"data.features": ["x1"]}, 18),
        ({"data.name": "renamed", "hypotheses": []}, 0),
    ],
)
def test_a_change_reuses_no_old_number_and_deletes_none(job, tmp_path, change, new_trials):
    first = run_here(job, tmp_path)
    run_here(job, tmp_path, **change)
    pd.testing.assert_frame_equal(run_here(job, tmp_path).results, first.results)
    assert stored(tmp_path) == 18 + new_trials


def test_a_new_version_of_a_method_runs_again(job, tmp_path, monkeypatch):
    run_here(job, tmp_path)
    monkeypatch.setattr(NaiveBayes, "version", 2)
    run_here(job, tmp_path)
    assert stored(tmp_path) == 18 + 6


@pytest.mark.parametrize("value", [0.5, np.nan])
def test_a_metric_that_is_added_is_measured_in_all_repetitions_and_only_once(tmp_path, monkeypatch, value):
    job = {"data": {"synthetic": {"rows": 100}}, "models": {"labels": {"kind": "labels"}}}
    for module in (store, evaluate):
        monkeypatch.setattr(module, "MOST_REPETITIONS_COUNTED", 2)
    before = len(run_here(job, tmp_path, repetitions=4).results)
    measure = Evaluator.measure
    monkeypatch.setitem(definitions.INDIVIDUAL, "novel", definitions.Metric(None, "higher", "a later version's"))
    monkeypatch.setattr(Evaluator, "measure", lambda *given: [row | {"novel": value} for row in measure(*given)])
    assert run(job, tmp_path, overrides={"repetitions": 6}, dry_run=True).stored == 0
    grown = run_here(job, tmp_path, repetitions=6).results
    # The older parts come first now.
    for part in tmp_path.glob("parts/*"):
        part.rename(part.with_stem(f"{int('novel' in pd.read_parquet(part))}{part.stem}"))
    for results in (forseti_dist.open_study(tmp_path, report=False), run_here(job, tmp_path, repetitions=6)):
        pd.testing.assert_frame_equal(results.results, grown)
    np.testing.assert_array_equal(grown["novel"], np.full(before // 4 * 6, value))
    assert stored(tmp_path) == before + len(grown)


def test_an_interrupted_run_keeps_what_it_finished(job, tmp_path, monkeypatch):
    run_trials = evaluate.Trials.run

    def interrupted(kind, data, keys, repetition, limit):
        if repetition > 0:
            raise KeyboardInterrupt
        return run_trials(kind, data, keys, repetition, limit)

    with monkeypatch.context() as patch:
        patch.setattr(evaluate.Trials, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run_here(job, tmp_path)
    assert stored(tmp_path) == 3
    assert len(run_here(job, tmp_path).results) == stored(tmp_path) == 18


def test_parts_that_workers_made_hold_the_same_as_the_drivers(job, tmp_path, monkeypatch):
    expected = run_here(job, tmp_path / "rows", repetitions=12)
    monkeypatch.setattr(packing, "_SECONDS_WORTH_A_PART", 0)
    found = run_here(job, tmp_path / "parts", repetitions=12)
    assert len(list(tmp_path.glob("parts/parts/*"))) > 2
    for table in ("results", "groups", "roc", "networks"):
        pd.testing.assert_frame_equal(
            *(untimed(getattr(study, table)) for study in (found, expected)), check_exact=True
        )


def test_a_trial_that_is_stored_twice_counts_once(job, tmp_path):
    first = run_here(job, tmp_path)
    shutil.copy(next(tmp_path.glob("parts/*.parquet")), tmp_path / "parts/copy.parquet")
    pd.testing.assert_frame_equal(run_here(job, tmp_path).results, first.results)


def test_a_dry_run_counts_and_estimates_and_writes_nothing(job, tmp_path):
    fresh = run(job, tmp_path / "study", workers=2, dry_run=True)
    assert (fresh.trials, fresh.stored, fresh.workers) == (18, 0, 2)
    assert fresh.seconds == fresh.worker_seconds / 2 > 0
    assert list(tmp_path.iterdir()) == []

    spent = run_here(job, tmp_path, repetitions=2).results["trial_seconds"].sum()
    with open_store(tmp_path, "study"):  # beside a run
        rest = run(job, tmp_path, workers=0, dry_run=True)
    assert rest.worker_seconds == pytest.approx(2 * spent)
    assert str(rest).startswith("18 trials: 6 stored, 12 to run. About 0:00:")
    assert str(run(job | {"repetitions": 2}, tmp_path, dry_run=True)) == "6 trials: 6 stored, 0 to run."


def test_a_finished_study_starts_no_ray(job, tmp_path, monkeypatch):
    run_here(job, tmp_path)
    monkeypatch.setattr("subprocess.Popen", None)
    assert len(run(job, tmp_path, workers=2, progress=False, report=False).results) == 18


def test_a_damaged_part_is_computed_again(job, tmp_path):
    first = run_here(job, tmp_path)
    part = next(tmp_path.glob("parts/*.parquet"))
    part.write_bytes(part.read_bytes()[:-100])
    with pytest.warns(UserWarning, match="is damaged"):
        pd.testing.assert_frame_equal(untimed(run_here(job, tmp_path).results), untimed(first.results))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tests.csv", "mine", "is not a study"),
        ("study.json", '{"title": "mine"}', "is not a study"),
        ("study.json", '{"forseti": "study", "format": 99}', "format 99"),
    ],
)
def test_a_foreign_folder_is_left_alone(job, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        run_here(job, tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: content}
    with pytest.raises(InputError, match="cannot write"):
        run_here(job, tmp_path / name)


def test_a_second_run_on_a_folder_is_refused(job, tmp_path):
    with open_store(tmp_path, "study"), pytest.raises(InputError, match="another run"):
        run_here(job, tmp_path)


def test_names_stay_text_in_spreadsheets(job, tmp_path):
    job["models"]["=1+1"] = job["models"].pop("bn")
    study = run_here(job, tmp_path, **{"hypotheses.0.better": "=1+1"})
    assert pd.read_csv(tmp_path / "tests.csv")["better"].tolist() == ["'=1+1"]
    assert study.tests["better"].tolist() == ["=1+1"]


def unmigrated(table):
    """The floors of error rates are drawn anew from the counts."""
    return table.loc[:, ~table.columns.str.startswith("floor_eo")]


def test_a_study_in_format_1_opens_whole(tmp_path):
    opened = forseti_dist.open_study(shutil.copytree(FORMAT_1, tmp_path / "opened"), report=False)
    then = unmigrated(pd.read_parquet(FORMAT_1 / "results.parquet"))
    pd.testing.assert_frame_equal(opened.results[then.columns], then)
    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    study = run_here(folder / "resolved-job.yaml", folder)
    pd.testing.assert_frame_equal(untimed(study.results[then.columns]), untimed(then))
    # Only the reference runs again, for its scores.
    assert set(then["model"][study.results["fit_seconds"] != then["fit_seconds"]]) <= {"nb", "label_bn"}
    fresh = run_here(folder / "resolved-job.yaml", tmp_path / "fresh").results
    gaps = fresh.filter(regex="^(squared_gap_(?!rank|brier|log_loss|ece|calibration)|mean_rate_)")
    pd.testing.assert_frame_equal(opened.results[gaps.columns], gaps)
    for name in ("importance", "counterfactuals"):
        assert len(opened.explanations[name]) == len(pd.read_csv(FORMAT_1 / f"explanations/{name}.csv")) > 0


def test_a_key_keeps_its_numbers(tmp_path):
    """If this fails, a method has changed: raise its `version`, or `METHOD_VERSION`."""
    run_here(FORMAT_1 / "resolved-job.yaml", tmp_path)
    then, now = (
        pd.concat(map(pd.read_parquet, folder.glob("parts/*.parquet")))
        .dropna(subset="accuracy")
        .set_index(["key", "repetition"])
        for folder in (FORMAT_1, tmp_path)
    )
    same = then.index.intersection(now.index)
    assert len(same)
    then = untimed(unmigrated(then.loc[same]))
    pd.testing.assert_frame_equal(now.loc[same, then.columns], then)


@pytest.mark.parametrize("kind", KINDS)
def test_a_methods_version_keeps_its_numbers(kind):
    recorded, advice = json.loads(method_record.RECORD.read_text()), "run `python tools/method_record.py`"
    assert kind in recorded, advice
    then, now = recorded[kind], method_record.entry(recorded[kind]["settings"])
    assert now["versions"] == then["versions"], advice
    kept = {name: value for name, value in now["numbers"].items() if name in then["numbers"]}
    # scikit-learn's releases move its boosting a little, and are part of that kind's keys.
    expected = pytest.approx(then["numbers"], abs=0.01 if kind == "boosting" else 1e-6, nan_ok=True)
    assert kept == expected, f"raise its `version`, or `METHOD_VERSION`, and {advice}"


def test_a_column_of_whole_numbers_can_go_on_with_fractions_and_gaps(tmp_path):
    with open_store(tmp_path, "study") as store:
        for name, values in {"a": [1, 2], "b": [0.5, None]}.items():
            rows = [{"key": name, "repetition": index, "value": value} for index, value in enumerate(values)]
            store.write_bytes(f"parts/{name}.parquet", encode(rows))
        assert store.trials(["value"])["value"].fillna(-1).tolist() == [1, 2, 0.5, -1]


def test_a_damaged_blueprint_is_named(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    (folder / "blueprint.json").write_text("{")
    with pytest.raises(InputError, match=r"blueprint\.json is damaged"):
        forseti_dist.open_study(folder)


def test_negative_numbers_among_text_stay_numbers_and_formulas_do_not(tmp_path):
    with open_store(tmp_path, "study") as store:
        store.write_csv("t.csv", pd.DataFrame({"value": ["-2", "-1.5e-07", "-2+3", "-A1", "low"]}))
    assert (tmp_path / "t.csv").read_text().split() == ["value", "-2", "-1.5e-07", "'-2+3", "'-A1", "low"]
