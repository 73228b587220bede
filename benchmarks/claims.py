"""Run the shipped jobs, and write `docs/claims.md`: each claim of the two papers beside a test of it.

python benchmarks/claims.py [FOLDER]

Studies are kept below FOLDER (`runs/claims` by default), so running it again only analyses them.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import forseti_dist
from forseti_dist.analysis.paired import Design
from forseti_dist.base.holm import holm
from forseti_dist.metrics.catalogue import recognised

OUTCOMES = HOLDS, CONTRADICTED, NOT_SHOWN = "holds", "contradicted", "not shown"
PARITY = "intersectional_parity"
THETAS = ("forest_03", "forest_05", "forest_07")
FORESTS = {"adult": THETAS, "compas": THETAS, "synthetic": ("fair_forest",)}
GUESSING = 0.55  # the balanced accuracy under which a model counts as guessing
PREFACE = """\
# The papers' claims, tested

`python benchmarks/claims.py` writes this page from the shipped jobs. Each claim is in our words, and is tested on our
implementations: [Models](models.md) says where they had to interpret the papers.

| outcome | meaning |
|---|---|
| holds | a one-sided test shows the claim, at α = 0.05 unless the row names another |
| **contradicted** | a one-sided test shows the opposite, at the same α |
| not shown | neither; it is no evidence that the claim is false |

- **Tests** follow the design: Wilcoxon's on fresh datasets and across tables, and the corrected t-test on resplits.
  Standard deviations and correlations get a t-test on a jackknife over the fresh datasets.
- **p-values** are Holm-adjusted within one statement of a paper, which is a row and the ↳ rows under it. They are not
  adjusted over unrelated claims, which would make each harder to show the more a paper says.
- **The effect** is positive where it favours the claim. Its 95% interval is two-sided and not adjusted.
- **For a metric between groups**, the effect and the p-values are those of the
  [gap without its sampling noise](metrics-and-tests.md#tests). *Measured* gives the means of the paper's own metric,
  which tiny groups can tip the other way.
- **A claim of several comparisons** holds if all are shown, and one shown the other way contradicts it. The row gives
  the one that decides, as "1 of 3".
- **A constant or chance model never wins**, for a paper or against it. A claim that is true only of such a model is
  not shown, and the row says why.
"""


class Comparison(NamedTuple):
    measured: str
    effect: tuple[float, float, float]  # in the claim's favour, and its interval
    p_for: float
    p_against: float
    wilcoxon: str = ""


class Claim(NamedTuple):
    text: str
    comparisons: Sequence[Comparison]
    alpha: float = 0.05
    spare: int = 0  # how many of them may go the other way


class Judged(NamedTuple):
    outcome: str
    p_for: float
    p_against: float
    deciding: Comparison


def judged(family: Sequence[Claim]) -> Iterator[Judged]:
    """Each claim's outcome, with Holm's method over all the family's comparisons, once for each direction."""
    given = np.nan_to_num([(each.p_for, each.p_against) for claim in family for each in claim.comparisons], nan=1)
    adjusted, start = np.transpose([holm(side) for side in given.T]), 0
    for claim in family:
        order = given[start : start + len(claim.comparisons)].argsort(axis=0)
        weakest, most_opposed = order[-1 - claim.spare, 0], order[claim.spare, 1]
        p_for, p_against = adjusted[start + weakest, 0], adjusted[start + most_opposed, 1]
        outcome = CONTRADICTED if p_against <= claim.alpha else HOLDS if p_for <= claim.alpha else NOT_SHOWN
        yield Judged(outcome, p_for, p_against, claim.comparisons[most_opposed if p_against < p_for else weakest])
        start += len(claim.comparisons)


def compared(results: pd.DataFrame, job: str | dict, metric: str, better: str, than: str) -> Comparison:
    """By the product's own test, each way. With several datasets, it is the test across them."""
    hypotheses = [{"metric": metric, "better": one, "than": other} for one, other in ((better, than), (than, better))]
    found = forseti_dist.compare(results, job, overrides={"hypotheses": hypotheses})
    test, opposite = both = list(found.tests.tail(2).itertuples())
    means = (found.ranks if len(found.ranks) else found.summary).set_index(["metric", "model"])["mean"]
    measured = f"`{metric}`: `{better}` {means[metric, better]:.3f}, `{than}` {means[metric, than]:.3f}"
    measured += "".join(f" ({each.note})" for each in both if each.note)
    is_gap = not np.isnan(test.gap_better)
    if is_gap:
        effect = test.gap_than - test.gap_better, -test.gap_high, -test.gap_low
    else:
        ahead = test if recognised([metric])[metric].better == "higher" else opposite
        effect = ahead.effect, ahead.effect_low, ahead.effect_high
    p_values = (1.0 if each.note else each.p_gap if is_gap else each.p_value for each in both)
    return Comparison(measured, effect, *p_values, f"T = {test.statistic:.0f}, p = {test.p_value:.2g}")


def above_zero(measured: str, values: Iterable[float], design: Design) -> Comparison:
    up, down = (design.t_test(np.array(values), way) for way in ("greater", "less"))
    return Comparison(measured, (up.effect, up.low, up.high), up.p_value, down.p_value)


def jackknifed(measured: str, statistic: Callable[[pd.DataFrame], float], table: pd.DataFrame) -> Comparison:
    """That the statistic is above 0. The index names independent datasets, and each is left out whole."""
    without = np.array([statistic(table.drop(index=each)) for each in table.index.unique()])
    return above_zero(measured, len(without) * statistic(table) - (len(without) - 1) * without, Design("independent"))


def varies_more(values: pd.DataFrame, wide: str, narrow: str) -> Comparison:
    measured = f"standard deviation: `{wide}` {values[wide].std():.3f}, `{narrow}` {values[narrow].std():.3f}"
    return jackknifed(measured, lambda rows: rows[wide].std() - rows[narrow].std(), values)


@cache
def study(job: str) -> forseti_dist.Study:
    like_the_thesis = {"max_bins": 2, "n_estimators": 500}
    overrides = {f"models.{name}.{key}": to for name in FORESTS.get(job, ()) for key, to in like_the_thesis.items()}
    folder = Path(sys.argv[1] if sys.argv[1:] else "runs/claims", job)
    return forseti_dist.run(job, folder, overrides=overrides, workers=0, report=False)


def beats(job: str, metric: str, better: str, *others: str) -> list[Comparison]:
    return [compared(study(job).results, job, metric, better, than) for than in others]


def by_model(job: str, metric: str) -> pd.DataFrame:
    return study(job).results.pivot(index="repetition", columns="model", values=metric)


def design_of(job: str) -> Design:
    (dataset,) = study(job).blueprint.datasets
    return Design(dataset.design, dataset.test_share)


def experiment_1() -> Iterator[list[Claim]]:
    for job, name, theirs in (("adult", "Adult", "0.87 against 0.81"), ("compas", "COMPAS", "0.91 against 0.51")):
        text = f"4.2.1: on {name} the fair network has better parity than the labels ({theirs})"
        yield [Claim(text, beats(job, PARITY, "fair_bn", "labels"))]
        yield [Claim(f"4.2.1: on {name} its AUC is below naive Bayes's", beats(job, "auc", "nb", "fair_bn"))]
    yield [Claim("4.2.2: on Adult no forest reaches the labels' parity", beats("adult", PARITY, "labels", *THETAS))]
    yield [Claim("4.2.2: on Adult the lowest θ, 0.3, has the best parity", beats("adult", PARITY, *THETAS))]
    fairer = partial(beats, "compas", PARITY)
    yield [
        Claim("4.2.2: on COMPAS the forest has better parity than the labels at θ = 0.3", fairer(THETAS[0], "labels")),
        Claim("and at θ = 0.7", fairer(THETAS[2], "labels")),
    ]


def experiment_2() -> Iterator[list[Claim]]:
    wins, fair, plain = partial(beats, "synthetic"), ("fair_bn", "fair_forest"), ("nb", "nb_sensitive", "label_bn")
    f1, specificity = by_model("synthetic", "f1"), by_model("synthetic", "specificity")
    yield [Claim("4.3.1: both fair models have lower F1 than naive Bayes", wins("f1", "nb", *fair))]
    yield [
        Claim("4.3.1: the network's F1 is lower than the forest's", wins("f1", "fair_forest", "fair_bn")),
        Claim("but varies less", [varies_more(f1, "fair_forest", "fair_bn")]),
    ]
    spreads = [varies_more(specificity, wide, narrow) for wide in fair for narrow in plain]
    yield [Claim("4.3.2: the fair models' specificity varies more than the others'", spreads)]
    tells = partial(wins, "auc_gender")
    yield [
        Claim("4.3.4: the network's scores tell gender less than the labels do", tells("fair_bn", "labels")),
        Claim("and every other model's tell it more", tells("labels", "fair_forest", *plain)),
    ]
    yield [Claim("4.3.5: the network has the smallest KL divergence", wins("kl_gender", *fair, *plain))]

    models = study("synthetic").results.query("model != 'labels'").set_index("repetition")

    def rho(metric: str, rows: pd.DataFrame = models) -> float:
        return rows[metric].corr(rows["kl_gender"], "spearman")

    by_parity, by_auc = (f"Spearman with `{name}` {rho(name):.3f}" for name in ("parity_gender", "auc_gender"))
    falls = jackknifed(by_parity, lambda rows: -rho("parity_gender", rows), models)
    rises = jackknifed(by_auc, partial(rho, "auc_gender"), models)
    less = jackknifed("the two, in size", lambda rows: -rho("parity_gender", rows) - rho("auc_gender", rows), models)
    yield [Claim("4.3.6: KL divergence falls as parity rises", [falls])]
    yield [Claim("4.3.7: it rises with the AUC for gender", [rises]), Claim("but less closely", [less])]

    texts = (
        "Table 4.3: the network has better parity than naive Bayes (T = 25",
        "so has the forest (T = 812",
        "the network has better parity than the forest (T = 1163",
        "and a smaller KL divergence by gender (T = 4341",
    )
    table = []
    for text, asked in zip(texts, study("synthetic").blueprint.questions.hypotheses, strict=True):
        (found,) = wins(asked.metric, asked.better, asked.than)
        found = found._replace(measured=f"{found.measured}; Wilcoxon's {found.wilcoxon}")
        table.append(Claim(f"{text}, α = {asked.alpha})", [found], asked.alpha))
    yield table


def findings() -> Iterator[list[Claim]]:
    # Of two groups, the lower rate is their mean less half the distance between them.
    lower = by_model("adult", "mean_rate_sex") - by_model("adult", "sp_sex") / 2
    text = "the lower of the sexes' positive rates on Adult: `fair_bn` {fair_bn:.3f}, `labels` {labels:.3f}"
    lifts = above_zero(text.format(**lower.mean()), lower["fair_bn"] - lower["labels"], design_of("adult"))
    yield [Claim("5.2: the network lifts the neglected group above its rate in the data (affirmative action)", [lifts])]

    def guesses(job: str, model: str) -> Comparison:
        found = study(job).verdicts.set_index("model").loc[model]
        measured = f"`{model}` on `{job}`: *{found['verdict']}*, balanced accuracy {found['balanced_accuracy']:.3f}"
        near_chance = above_zero(measured, GUESSING - by_model(job, "balanced_accuracy")[model], design_of(job))
        return near_chance._replace(p_against=found["p_informed"] if found["verdict"] == "informed" else 1.0)

    yield [
        Claim(
            "5.2: the forest gets its fairness by guessing, on synthetic data", [guesses("synthetic", "fair_forest")]
        ),
        Claim("on Adult, at θ = 0.3 and 0.5", [guesses("adult", model) for model in THETAS[:2]]),
        Claim("on COMPAS, at θ = 0.3 and 0.5", [guesses("compas", model) for model in THETAS[:2]]),
        Claim("on both, at θ = 0.7", [guesses(job, THETAS[2]) for job in ("adult", "compas")]),
    ]


def second_paper() -> Iterator[list[Claim]]:
    manifest = study("3dbn").blueprint
    hypotheses, baselines = manifest.questions.hypotheses, [arm.model for arm in manifest.arms if arm.model != "3dbn"]
    for baseline in ("complement_nb", "tan", "two_nb"):
        said = [(each.metric, each.better, each.than) for each in hypotheses if baseline in (each.better, each.than)]
        yield [Claim("`{1}` beats `{2}` on `{0}`".format(*each), beats("3dbn", *each)) for each in said]
    for metric in dict.fromkeys(each.metric for each in hypotheses):
        yield [Claim(f"`3dbn` is among the best two on `{metric}`", beats("3dbn", metric, "3dbn", *baselines), spare=1)]


def section(families: Iterable[list[Claim]]) -> str:
    def p(value: float) -> str:
        return "<0.0001" if value < 0.0001 else f"{value:.2g}"

    rows, counts = [], Counter[str]()
    for family in families:
        for index, (claim, (outcome, p_for, p_against, found)) in enumerate(zip(family, judged(family), strict=True)):
            among = f" (1 of {len(claim.comparisons)})" if claim.comparisons[1:] else ""
            effect = "{:+.3f} ({:+.3f} to {:+.3f})".format(*np.add(found.effect, 0.0)).replace("-", "−")
            shown = f"**{outcome}**" if outcome == CONTRADICTED else outcome
            cells = "↳ " * bool(index) + claim.text, found.measured + among, effect, p(p_for), p(p_against), shown
            rows.append(f"| {' | '.join(cells)} |")
            counts[outcome] += 1
    totals = ", ".join(f"{outcome} {counts[outcome]}" for outcome in OUTCOMES)
    head = "| claim | measured | effect (95%) | p for | p against | outcome |\n|---|---|---|---|---|---|"
    return "\n".join([f"Outcomes: {totals}.\n", head, *rows])


def page() -> str:
    second = study("3dbn")
    folds = second.results.set_index(["model", "dataset", "repetition"])[["auc", "accuracy", "positive_rate", "sp"]]
    is_tan = (folds.loc["3dbn"] == folds.loc["tan"]).all(axis=1)
    tasks, tables = len(second.blueprint.datasets), second.ranks["datasets"].max()
    constant = second.verdicts.query("verdict == 'constant'")
    constants = ", ".join(f"`{row.model}` on `{row.dataset}`" for row in constant.itertuples()) or "none"
    return f"""{PREFACE}
## Weinbach (2022), by section

The jobs are `adult`, `compas` and `synthetic`. Their forests are set to 500 trees and 2 bins, like the thesis's, so
these rows say nothing of our default forest; the job `theta-sweep` has both. Figures in a claim are the thesis's. Its
section 4.2 rests on one split of each table, and ours on {study("adult").blueprint.repetitions} resplits.

{section([*experiment_1(), *experiment_2(), *findings()])}

Guessing has two tests. For it: a balanced accuracy under {GUESSING}, a bound of our choosing, to which the effect is
the distance. Against it: the verdict [*informed*](metrics-and-tests.md#fair-or-only-trivial), and no weaker one.

Not judged: that inference is very slow (5.3.3). It describes the thesis's own code, which ours cannot contradict.

## Alenazi and El Hindi (2025)

The job is `3dbn`. Three things limit every row:

- **Our 3D-BN equals TAN in {is_tan.mean():.0%} of folds:** {is_tan.sum()} of {len(is_tan)}, by AUC, accuracy,
  positive rate and `sp`. The paper leaves steps of its algorithm open, so a row may judge only our reading of it.
- **The tasks are not the paper's.** A contradiction says that a claim fails on ours, not that its figures are wrong.
- **The {tasks} tasks come from {tables} tables**, which count once each, so no p-value can be below 1/{2**tables}
  before adjustment. What the paper says of one baseline is one family; the job's own report makes one of all three.

{section(second_paper())}

Being among the best two takes beating five of the six baselines, and is contradicted if two beat `3dbn`. The paper
says it of all six metrics at once. Here each is a family of its own, since over 36 comparisons so few tables
could show nothing either way; a p-value near α in these rows is therefore weak evidence.

Not judged: that three baselines give one answer to all on two very uneven tables, which we lack.
Constant on our tasks: {constants}.
"""


if __name__ == "__main__":
    (Path(__file__).parent.parent / "docs" / "claims.md").write_text(page(), "utf-8")
