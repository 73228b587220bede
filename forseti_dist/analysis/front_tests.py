"""Is one model's whole front better than another's?

The winner's settings are chosen without their test rows, and the loser is given its luckiest. So many settings gain
nothing by luck, and lose nothing because the best of them is hard to find.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forseti_dist.analysis import hypotheses
from forseti_dist.analysis.across import ALL_DATASETS, FEWEST_TABLES
from forseti_dist.analysis.hypotheses import MOST_ARMS_PAIRED, RUN_AGAIN, Tested
from forseti_dist.analysis.looks import Looks
from forseti_dist.analysis.paired import Design
from forseti_dist.analysis.whole_fronts import AT_BOUND, HYPERVOLUME, MEASURE, Figures, WholeFronts
from forseti_dist.job.questions import Hypothesis, Questions
from forseti_dist.metrics.counts import mean_of_defined

COLUMNS = [
    "dataset", *MEASURE, "better", "than", "test", "sides", "pairs", "effect", "effect_low", "effect_high", "p_value",
    "p_adjusted", "alpha", "margin", "p_equivalent", "outcome", "note", "look",
]  # fmt: skip
_ACROSS = Design("independent")


class _Claim(NamedTuple):
    asked: Hypothesis
    sides: int

    def tested(self, fronts: WholeFronts, figures: dict[str, Any]) -> Tested:
        """From figures of what the winner gains."""
        sign = -fronts.sign
        low, high = (sign * figures.pop(end) for end in ("low", "high")[::sign])
        row: dict[str, Any] = (
            self.asked.model_dump() | fronts.measure(self.asked.at) | {"sides": self.sides, "look": 1, "note": ""}
        )
        row |= figures | {"effect": sign * figures["effect"], "effect_low": low, "effect_high": high}
        row["p_value"] = np.minimum(self.sides * row["p_value"], 1)
        return Tested(row, row["p_value"], lambda _: np.nan)


def within_datasets(
    datasets: Sequence[Sequence[WholeFronts]], questions: Questions, looks: Looks
) -> list[list[Tested]]:
    """By dataset: the hypotheses on fronts or, without any, all pairs."""
    return [
        [_with_looks(claim, each, looks) for each in fronts for claim in _claims([each], questions)]
        for fronts in datasets
    ]


def across_datasets(datasets: Sequence[Sequence[WholeFronts]], questions: Questions) -> list[Tested]:
    """With one mean for all datasets that share rows."""
    alike, tests = defaultdict(list), []
    for each in (each for fronts in datasets for each in fronts if each.models and not each.array.dataset.parameters):
        alike[each.metric, each.front].append(each)
    for fronts in alike.values():
        tables = np.array([each.array.dataset.table or each.array.dataset.name for each in fronts])
        if len(set(tables)) >= FEWEST_TABLES:
            tests += [_across(claim, fronts, tables) for claim in _claims(fronts, questions)]
    return tests


def by_measure(tests: Sequence[Tested]) -> list[list[Tested]]:
    """Among all pairs, the hypervolumes give the answer, and are a family apart from the bounds' details."""
    return [
        family
        for name in (HYPERVOLUME, AT_BOUND)
        if (family := [each for each in tests if each.row["measure"] == name])
    ]


def decided(family: Sequence[Tested], others: Sequence[Tested] = ()) -> pd.DataFrame:
    """The `others` count in Holm's adjustment."""
    table = hypotheses.decided([*others, *family])[len(others) :]
    return table.assign(**{name: [test.row[name] for test in family] for name in MEASURE})


def _claims(fronts: Sequence[WholeFronts], questions: Questions) -> Iterator[_Claim]:
    first = fronts[0]
    if declared := [each for each in questions.hypotheses if each.front]:
        for asked in (each for each in declared if (each.metric, each.front) == (first.metric, first.front)):
            yield _Claim(asked.model_copy(update={"margin": asked.margin or questions.margin}), 1)
        return
    models = list(dict.fromkeys(model for each in fronts for model in each.models))
    swept = {first.array.arms[each[0]].model for each in first.array.settings_by_model if len(each) > 1}
    models = models if len(models) <= MOST_ARMS_PAIRED else [model for model in models if model in swept]
    for bound in first.bounds:
        for pair in (pair for pair in combinations(models, 2) if swept.intersection(pair)):
            gains = np.array([_gains(*(each.figures(model, bound) for model in pair))[1] for each in fronts])
            better, than = pair[:: -1 if _ACROSS.lead(gains) < 0 else 1]
            keys = {"metric": first.metric, "front": first.front, "at": bound, "margin": questions.margin}
            yield _Claim(Hypothesis.model_validate({"better": better, "than": than, **keys}), 2)


def _gains(ours: Figures, theirs: Figures) -> tuple[float, float, float]:
    """The least, the likeliest and the most."""
    pairs = (ours.held_out, theirs.flattered), (ours.held_out, theirs.held_out), (ours.flattered, theirs.held_out)
    least, likeliest, most = (second.value - first.value for first, second in pairs)
    return least, likeliest, most


def _within(claim: _Claim, fronts: WholeFronts) -> Tested:
    asked, design = claim.asked, fronts.array.design
    ours, theirs = (fronts.figures(model, asked.at) for model in (asked.better, asked.than))
    gain, loss = theirs.flattered.less(ours.held_out), theirs.held_out.less(ours.flattered)
    effect = _gains(ours, theirs)[1]
    figures = {
        "dataset": fronts.array.dataset.name,
        "test": "paired_t" if design.kind == "independent" else design.test_name,
        "pairs": gain.repetitions,
        "effect": effect,
        "low": np.minimum(gain.low, effect),
        "high": np.maximum(loss.high, effect),
        "p_value": gain.p_above() + 0 * effect,
        "note": _obstacle(asked, fronts),
    }
    if asked.margin and not figures["note"]:
        figures["p_equivalent"] = np.maximum(
            gain.p_above(-asked.margin), ours.flattered.less(theirs.held_out).p_above(-asked.margin)
        )
    return claim.tested(fronts, figures)


def _obstacle(asked: Hypothesis, fronts: WholeFronts) -> str:
    of_gaps = (fronts.gaps[name] for name in (fronts.metric, fronts.front))
    if fronts.array.lacks_refits or any(gaps and gaps.are_missing for gaps in of_gaps):
        return RUN_AGAIN
    for model in (asked.better, asked.than):
        if model not in fronts.models:
            return f"{model} has no front: it is trivial, or has too few results"
        if np.isnan([each.value for each in fronts.figures(model, asked.at)]).any():
            return f"{model} does not reach this bound"
    return ""


def _with_looks(claim: _Claim, fronts: WholeFronts, looks: Looks) -> Tested:
    test, array = _within(claim, fronts), fronts.array
    # Any of a model's settings that were run before gave it a front then.
    arms = ([arm for arm in array.arms if arm.model == model] for model in (claim.asked.better, claim.asked.than))
    ours, theirs = ({size for arm in each for size in looks.before(array.dataset, arm)} for each in arms)
    if not (earlier := sorted(ours & theirs)):
        return test
    first = _within(claim, fronts.of_first(earlier[0]))
    return test._replace(row=test.row | {"look": len(earlier) + 1}, p_at_first_look=first.p_value)


def _across(claim: _Claim, fronts: Sequence[WholeFronts], tables: np.ndarray) -> Tested:
    asked = claim.asked
    gains = np.array(
        [_gains(each.figures(asked.better, asked.at), each.figures(asked.than, asked.at)) for each in fronts]
    )
    gains[np.isnan(gains).any(axis=1)] = np.nan
    least, likeliest, most = np.transpose([mean_of_defined(gains[tables == name].T) for name in dict.fromkeys(tables)])
    found, effect = _ACROSS.test(least, "greater"), _ACROSS.test(likeliest, "greater").effect
    figures = {
        "dataset": ALL_DATASETS,
        "test": _ACROSS.test_name,
        "pairs": int((~np.isnan(least)).sum()),
        "effect": effect,
        "low": found.low,
        "high": _ACROSS.test(most, "greater").high,
        "p_value": found.p_value,
        **({"bound": np.nan} if asked.at is None else {}),  # each dataset has its own range
    }
    if asked.margin:
        ends = _ACROSS.p_value(least + asked.margin, "greater"), _ACROSS.p_value(most - asked.margin, "less")
        figures["p_equivalent"] = np.maximum(*ends)
    return claim.tested(fronts[0], figures)
