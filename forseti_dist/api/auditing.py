"""All metrics for a table of predictions that were made elsewhere."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from forseti_dist.analysis.audit import read_settings, save
from forseti_dist.api.results import Audit
from forseti_dist.base.errors import DataValidationError, InputError
from forseti_dist.base.software import versions
from forseti_dist.base.spec import dotted, validated
from forseti_dist.data.conditions import Condition
from forseti_dist.data.files import read_sheet, require_keys_used
from forseti_dist.data.groups import reference_groups, references_note, small_groups
from forseti_dist.data.labels import THRESHOLD, as_scores, favourable_decisions, threshold_for
from forseti_dist.data.notes import Notes
from forseti_dist.data.prepare import Preparation
from forseti_dist.data.recipe import Recipe
from forseti_dist.data.spelling import folded, spelled_as
from forseti_dist.data.table import Column, Floats
from forseti_dist.data.vocabulary import suggests_harm
from forseti_dist.metrics.catalogue import catalogue_for
from forseti_dist.metrics.predictions import Predictions
from forseti_dist.report.writing import write_report
from forseti_dist.store import Store, open_store
from forseti_dist.store.places import locate

if TYPE_CHECKING:
    from forseti_dist.job.own_metrics import OwnMetric
    from forseti_dist.metrics.own_audited import Audited

_LOW_LABELS = ("0", "-1", "false", "no")  # a score is usually that of the other


def audit(
    table: str | Path | pd.DataFrame,
    *,
    label: str,
    sensitive: str | Sequence[str],
    score: str | None = None,
    decision: str | None = None,
    threshold: float | None = None,
    lower_is_favourable: bool | None = None,
    draws: int = 1000,
    reference: Any = None,
    all_groups: bool = False,
    weight: str | None = None,
    metrics: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    report: bool = True,
    **data: Any,
) -> Audit:
    """Measure predictions by group and intersection, with intervals, tests and noise floors.

    Args:
        table: A file or a DataFrame.
        label: The column of true outcomes. A row without one still counts in positive rates.
        sensitive: The columns of groups.
        score: The column with each row's probability of the favourable outcome.
        decision: Or the column of predicted labels.
        threshold: A score from this up is a favourable decision; by default 0.5. With one, scores may have any scale.
        lower_is_favourable: The score is a risk: one below the threshold is a favourable decision. False
            insists that it is none, even if it runs against the labels.
        draws: Resamples and permutations, or 0 for no intervals and tests.
        reference: By attribute, the group that gaps are measured from. By default it is the commonest known one.
        all_groups: Let every group count in the gaps, also one that is too small beside the others.
        weight: The column of survey weights. Intervals, tests and floors go by the effective sample size.
        metrics: Your own, as in a job: by name, a function of the scored rows, or its `kind`, `better` and settings.
        out: A folder to save to. Without one nothing is written.
        report: With `out`, write `report.html`, with its figures and tables.
        data: Keys of a job's `data`, such as `positive`, `where`, `groups`, and `features` for consistency.
    """
    if (score is None) == (decision is None):
        raise InputError("name the predictions' column as either the score or the decision")
    if decision is not None and (threshold is not None or lower_is_favourable):
        raise InputError("a decision is a predicted label, so it takes no threshold or direction")
    recipe = validated(Recipe, {"label": label, "sensitive": sensitive, "weight": weight, **data}, "audit")
    if recipe.true_label:
        raise InputError("true_label: an audit trains nothing, so name the true outcomes' column as its label")
    if recipe.id:
        raise InputError("id: an audit names no rows, so it takes no id")
    own = _own_metrics(metrics)
    try:
        predictions, notes = _read(
            table, recipe, str(score or decision), score is None, threshold, lower_is_favourable, reference, all_groups
        )
    except DataValidationError as error:
        raise InputError(f"{dotted(error.place)}: {error}".removeprefix(": ")) from None
    measured = predictions.metrics_table(draws)
    cautions = [*small_groups(predictions.sensitive, predictions.weight), *predictions.cautions()]
    theirs = _measure_own(own, predictions, draws) if own else {}
    cautions += [f"{name} {each.caution}" for name, each in theirs.items() if each.caution]
    for name, each in theirs.items():
        measured.loc[len(measured), ["metric", "value", "low", "high"]] = name, each.value, each.low, each.high
    for message in cautions:
        warnings.warn(message, stacklevel=2)
    path, records = None if out is None else locate(out).location, {name: each.record() for name, each in own.items()}
    declared = {name: each.declaration for name, each in records.items()}
    failed = tuple(name for name, each in theirs.items() if each.has_failed)
    found = Audit(measured, predictions.groups_table(draws), notes, cautions, path, declared, failed)
    if found.path is not None:
        settings = {
            "data": recipe.model_dump(mode="json", exclude_defaults=True),
            "draws": draws,
            "all_groups": all_groups,
            "metrics": {name: each.model_dump(exclude={"is_fairness"}) for name, each in records.items()},
            "versions": versions(),
        }
        with open_store(found.path, "audit") as store:
            _tell_of_replacing(store, settings, found.notes)
            save(found, settings, store)
            write_report(found, store, report)
    return found


def _own_metrics(given: Mapping[str, Any] | None) -> dict[str, OwnMetric]:
    if given is None:
        return {}
    from forseti_dist.job.own_metrics import AuditedMetrics

    return validated(AuditedMetrics, {"metrics": given}, "audit").metrics


def _measure_own(own: dict[str, OwnMetric], predictions: Predictions, draws: int) -> dict[str, Audited]:
    from forseti_dist.metrics.own import OWN_COLUMNS
    from forseti_dist.metrics.own_audited import audited

    for name in sorted(own.keys() & catalogue_for(predictions.references)):
        raise InputError(f"metrics.{name}: is the name of a built-in metric. Choose another.")
    for name in sorted(predictions.references.keys() & OWN_COLUMNS):
        raise InputError(f"sensitive: {name!r} is the name of a column that your metrics get. Rename it in the table.")
    return {name: audited(each.function, predictions, draws) for name, each in own.items() if each.function}


def _tell_of_replacing(store: Store, settings: dict[str, Any], notes: list[str]) -> None:
    with suppress(ValueError, KeyError):  # there is none, or none that can be read
        earlier = read_settings(store)
        if (earlier["notes"], earlier["data"]) != (notes, settings["data"]):
            warnings.warn(
                f"This replaces another audit in {store.folder}. To keep both, name a folder for each.", stacklevel=3
            )


def _read(
    table: str | Path | pd.DataFrame,
    recipe: Recipe,
    column: str,
    is_decision: bool,
    threshold: float | None,
    is_risk: bool | None,
    reference: Any,
    all_groups: bool,
) -> tuple[Predictions, Notes]:
    sheet = read_sheet(table, recipe, [*recipe.single_roles.values(), column, *(recipe.sensitive or ())])
    require_keys_used(sheet, recipe)
    used = [recipe.label or "", column, *(recipe.sensitive or ()), *(recipe.features or ())]
    for unused in (each for each in recipe.groups if spelled_as(each, used) is None):
        raise DataValidationError(f"has no effect: {unused!r} is not among the sensitive columns", "groups", unused)
    sheet.notes.add("source", sheet.description())
    name = sheet.find(column, "decision" if is_decision else "score")
    if recipe.weight and sheet.find(recipe.weight, "weight") == name:
        raise DataValidationError(f"{name!r} holds the predictions, so it cannot be the weight too", "weight")
    preparation = Preparation(sheet, recipe, keeps_unlabelled=True)
    sheet.keep(Condition(missing=False).holds(preparation.column(name)), "without a prediction")
    if len(sheet.rows) == 0:
        raise InputError(f"{name!r} is empty")
    grouped, labels, positive = preparation.labelled_groups()
    if is_decision:
        predicted = preparation.column(name, "numbers" if labels.levels is None else "categories")
        score, cut = favourable_decisions(predicted, labels, positive), THRESHOLD
    else:
        score, cut = _scores(preparation, name, labels, positive, threshold, bool(is_risk))
    rule = ""
    if is_risk or (not is_decision and (threshold is not None or ((score != 0) & (score != 1)).any())):
        given = THRESHOLD if threshold is None else threshold
        rule = f": those below {given}" if is_risk else f": those from {given} up"
    favoured = f"{np.average(score >= cut, weights=grouped.weight):.1%} of the {'weighted ' * bool(recipe.weight)}rows"
    sheet.notes.add("preparation", f"The predictions in {name!r} favour {favoured}{rule}.")
    references = reference_groups(grouped.sensitive, reference, grouped.weight)
    sheet.notes.add("preparation", references_note(references))
    is_labelled, features = preparation.is_labelled(), preparation.features() if recipe.features else ()
    predictions = Predictions(
        grouped.label,
        is_labelled,
        grouped.sensitive,
        references,
        score,
        cut,
        features,
        all_groups,
        grouped.weight,
        bool(is_risk),
    )
    may_be_risk = suggests_harm(name) or suggests_harm(labels.name) or folded(str(positive.equals)) in _LOW_LABELS
    if is_risk is None and not is_decision and may_be_risk and predictions.runs_against_labels:
        raise InputError(
            f"{name!r} is higher where {labels.name!r} is unfavourable, so it seems to be a risk. Say "
            "--lower-is-favourable (lower_is_favourable=True), or if it is none, --higher-is-favourable (False)."
        )
    return predictions, sheet.notes


def _scores(
    preparation: Preparation, name: str, labels: Column, positive: Condition, threshold: float | None, is_risk: bool
) -> tuple[Floats, float]:
    if not is_risk:
        return as_scores(preparation.column(name), labels, positive, threshold)
    risk = preparation.column(name, "numbers")
    return -risk.values, float(np.nextafter(-threshold_for(risk, threshold), np.inf))
