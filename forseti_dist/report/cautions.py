"""What limits a study's answer, in sentences, the same wherever they are shown."""

from collections.abc import Iterator

import pandas as pd

from forseti_dist.analysis.across import FEWEST_TABLES
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.job.manifest import Manifest
from forseti_dist.job.sweeps import label_of
from forseti_dist.models.kinds import KINDS
from forseti_dist.report.wording import is_run_here, labels_of, listed

_MOST_NOTES = 6


def cautions(results: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    """What a reader of one dataset's summary should know before trusting it."""
    if "positive_rate" in results:
        constant = results["positive_rate"].isin([0, 1]).groupby([results["model"], results["setting"]], sort=False)
        times = constant.agg(["sum", "size"]).query("sum > 0")
        for (model, setting), found, of in times.head(_MOST_NOTES).itertuples():
            yield (
                f"{label_of(model, setting)} gave everyone the same answer in {found:,} of "
                f"{counted(of, 'repetition')}, which scores as perfectly fair."
            )
    if "feasible" in results:
        for model, choices in results.dropna(subset="chosen").groupby("model", sort=False):
            chosen, missed = choices["chosen"].value_counts(), len(choices) - choices["feasible"].sum()
            often = f"in {chosen.iloc[0]:,} of {counted(len(choices), 'repetition')}"
            yield f"{model} chose {chosen.index[0]} most often: {often}."
            if choices["positive_rate"].isin([0, 1]).any():
                yield f"To keep {model} from one answer for all, add a bound such as `mcc: {{at_least: 0.1}}`."
            if missed:
                yield f"{model} found no setting within its bounds in {missed:,} of them, and took the nearest."
    partial = summary[summary["defined"] < summary["repetitions"]]
    for metric, rows in partial.groupby("metric", sort=False):
        who = ", ".join(labels_of(rows)) if len(rows) <= 2 else f"{len(rows)} models"
        times, of = (rows["repetitions"] - rows["defined"]).max(), counted(rows["repetitions"].max(), "repetition")
        yield f"{metric} of {who} is undefined in {times:,} of {of}, which are left out."


def bounds_broken(study: Study, dataset: str) -> Iterator[str]:
    """For selections: a bound that held on validation rows is no promise about other rows."""
    if "held_on_test" in study.results:
        results = study.results[["dataset", "model", "feasible", "held_on_test"]]
        met = results[(results["dataset"] == dataset) & results["feasible"].fillna(False).astype(bool)]
        for model, held in met.groupby("model", sort=False)["held_on_test"]:
            if broken := len(held) - int(held.sum()):
                yield (
                    f"Test rows exceed the bounds of {model} in {broken:,} of the {counted(len(held), 'repetition')} "
                    f"in which validation rows met them ({broken / len(held):.0%})."
                )


def later_looks(tests: pd.DataFrame) -> str:
    if not (later := int((tests["look"] > 1).sum())):
        return ""
    return (
        f"The study has grown since it left {counted(later, 'comparison')} open. "
        "The adjusted p-values allow for those earlier looks."
    )


def has_outdated_models(manifest: Manifest) -> bool:
    """Version 0.2.0 could measure an outside model by other decisions than its own."""
    return not manifest.detail and any(arm.kind and arm.kind not in KINDS for arm in manifest.arms)


def rerun_needed(study: Study) -> str:
    """A sentence, if trials of 0.2.0 lack something that a conclusion takes."""
    manifest = study.blueprint
    if manifest.detail or not is_run_here(study):
        return ""
    asked = [manifest.catalogue[name] for name in manifest.questions.metrics_asked()]
    reasons = {
        "take outside models' decisions from their own `predict`": has_outdated_models(manifest),
        "compare with the reference at other thresholds": study.verdicts["diluted_gap"].notna().any(),
        "take the noise out of gaps in scores": any(each.is_fairness and each.needs_scores for each in asked),
        "allow for rows that belong together": any(each.has_units for each in manifest.datasets),
        "allow for the luck of the training rows": any(each.design == "fixed" for each in manifest.datasets),
        "look for copied rows": any(each.sha256 for each in manifest.datasets),
    }
    wanted = [reason for reason, holds in reasons.items() if holds]
    return f"Version 0.2.0 stored this study. Run its job again to {listed(wanted)}." if wanted else ""


def shared_tables(study: Study) -> str:
    datasets = [each for each in study.blueprint.datasets if not each.parameters]
    tables = len({each.table or each.name for each in datasets})
    if tables == len(datasets) or len(datasets) < FEWEST_TABLES:
        return ""
    verdict = (
        "Tests and ranks across datasets count each once"
        if tables >= FEWEST_TABLES
        else "That is too few for a test across datasets"
    )
    return f"These {len(datasets)} datasets share rows, and are cut from {counted(tables, 'table')}. {verdict}."


def unfinished(study: Study) -> str:
    """A sentence, if trials of a job are neither stored nor failed."""
    manifest = study.blueprint
    planned = sum(bool(dataset.keys) for dataset in manifest.datasets) * len(manifest.arms) * manifest.repetitions
    if len(study.results) + len(study.failures) >= planned:
        return ""
    return f"The study is unfinished, with {len(study.results):,} of {planned:,} results. Run its job again to go on."


def added_models(study: Study) -> Iterator[str]:
    """For one that is called the reference, and is not."""
    for arm in study.blueprint.arms:
        if arm.is_added and (others := sorted(set(study.verdicts["reference"].dropna()) - {arm.label})):
            yield f"“{arm.model}” is an added naive Bayes. Verdicts are against {listed(others)}, which did better."
