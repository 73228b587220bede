"""What the explanations found, in a few lines for each model."""

from collections.abc import Iterator

import pandas as pd

from forseti_dist.analysis.explanations.tables import ice_means
from forseti_dist.analysis.study import Study
from forseti_dist.base.errors import counted
from forseti_dist.job.sweeps import label_of
from forseti_dist.report.document import Note
from forseti_dist.report.wording import first_choices, number

_MOST_MODELS, _MOST_NAMED = 12, 3


def findings(study: Study) -> Iterator[Note]:
    if not study.explanations:
        return
    subjects = list(dict.fromkeys(task.subject for task in study.blueprint.explanations))
    choices = {(row.dataset, row.model): f", here {row.chosen}" for row in first_choices(study)}
    more = f", with {counted(len(subjects) - _MOST_MODELS, 'more model')}" * (len(subjects) > _MOST_MODELS)
    yield Note(f"Explanations are of the first repetition's models. Their tables are in explanations/{more}.")
    for dataset, model, setting in subjects[:_MOST_MODELS]:
        own = {
            name: table[(table["dataset"] == dataset) & (table["model"] == model) & (table["setting"] == setting)]
            for name, table in study.explanations.items()
            if "model" in table
        }
        if lines := [line for name, describe in _DESCRIBERS.items() if name in own for line in describe(own)]:
            yield Note(f"{label_of(model, setting)} on {dataset}" + choices.get((dataset, model), ""), points=lines)


def _importance(own: dict[str, pd.DataFrame]) -> Iterator[str]:
    for (method, metric), rows in own["importance"].groupby(["method", "metric"], sort=False):
        means = rows.groupby("column", sort=False)["importance"].mean()
        largest = means[means != 0].sort_values(key=abs, ascending=False, kind="stable").head(_MOST_NAMED)
        named = ", ".join(f"{column} {number(value)}" for column, value in largest.items())
        yield f"{metric or method}: {named or 'no column matters'}"


def _ice(own: dict[str, pd.DataFrame]) -> Iterator[str]:
    means = ice_means(own["ice"], "column", "value").groupby("column", sort=False)
    if len(spans := (means.max() - means.min()).nlargest(_MOST_NAMED)):
        yield "mean score moves with: " + ", ".join(f"{column} {number(span)}" for column, span in spans.items())


def _counterfactuals(own: dict[str, pd.DataFrame]) -> Iterator[str]:
    fewest = own["counterfactuals"].groupby("row")["o3"].min()
    if unchanged := int((fewest == 0).sum()):
        yield f"counterfactuals: {counted(unchanged, 'named row')} with the outcome already"
    fewest = fewest[fewest > 0]
    if searched := len(fewest) + int((own["not_found"]["search"] == "counterfactuals").sum()):
        cost = f", with {number(fewest.mean(), 2)} changes on average" * bool(len(fewest))
        yield f"counterfactuals: for {len(fewest):,} of {counted(searched, 'rejected row')}{cost}"


def _recourse(own: dict[str, pd.DataFrame]) -> Iterator[str]:
    for attribute, groups in own["recourse"].groupby("attribute", sort=False):
        found, changes = _span(groups["share_with_counterfactual"]), _span(groups["mean_changes"])
        yield f"recourse by {attribute}: found {found}, changes {changes}, flips {_span(groups['flip_rate'])}"


def _span(values: pd.Series) -> str:
    return "-".join(dict.fromkeys(number(end, 2) for end in (values.min(), values.max())))


_DESCRIBERS = {"importance": _importance, "ice": _ice, "counterfactuals": _counterfactuals, "recourse": _recourse}
