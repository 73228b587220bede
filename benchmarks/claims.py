"""Run the shipped jobs, and write `docs/claims.md`: each claim of the two papers beside what they measure.

python benchmarks/claims.py [FOLDER]

Studies are kept below FOLDER (`runs` by default), so running it again only analyses them.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

import forseti_dist
from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.job.document import JobDocument
from forseti_dist.report.wording import labels_of

Claim = tuple[str, str, bool]  # what is claimed, what is measured, and whether it holds
PARITY = "intersectional_parity"
PREFACE = """\
# The papers' claims, measured

`python benchmarks/claims.py` writes this page from the shipped jobs' results. Each claim is in our words. Figures
are means over a job's repetitions, and p-values are one-sided and Holm-adjusted within the claim or its job. A claim
that compares two models holds only if its test shows it at α = 0.05, or at the α that the thesis names.
[Models](models.md) says where our implementations had to interpret the papers.
"""


@cache
def study(job: str) -> forseti_dist.Study:
    return forseti_dist.run(job, Path(sys.argv[1] if sys.argv[1:] else "runs", job))


def means(job: str, metric: str, dataset: str | None = None) -> pd.Series:
    summary = study(job).summary
    rows = summary[(summary["metric"] == metric) & (summary["dataset"] == (dataset or summary["dataset"]))]
    return rows.assign(label=labels_of(rows)).groupby("label", sort=False)["mean"].mean()


def verdicts(job: str, dataset: str) -> pd.Series:
    rows = study(job).verdicts[study(job).verdicts["dataset"] == dataset]
    return pd.Series(rows["verdict"].to_numpy(), labels_of(rows))


def described(job: str, tests: pd.DataFrame) -> tuple[str, bool]:
    parts = []
    for test in tests.itertuples():
        found = means(job, test.metric)
        outcome = test.note or f"p = {test.p_adjusted:.2g}"
        parts.append(f"`{test.metric}`: {listed(found[[test.better, test.than]])} ({outcome})")
    return "; ".join(parts), bool((tests["outcome"] == "better").all())


def tested(job: str, metric: str, *pairs: tuple[str, str]) -> tuple[str, bool]:
    hypotheses = [{"metric": metric, "better": better, "than": than} for better, than in pairs]
    return described(job, forseti_dist.compare(study(job).results, job, overrides={"hypotheses": hypotheses}).tests)


def experiment_1() -> Iterator[Claim]:
    for job, name, theirs in (("adult", "Adult", "0.87 against 0.81"), ("compas", "COMPAS", "0.91 against 0.51")):
        yield (
            f"4.2.1: on {name} the fair network has better parity than the labels ({theirs})",
            *tested(job, PARITY, ("fair_bn", "labels")),
        )
        yield f"4.2.1: on {name} it pays for that in AUC", *tested(job, "auc", ("nb", "fair_bn"))
    forests = means("adult", PARITY).filter(like="forest")
    labels = means("adult", PARITY)["labels"]
    yield (
        "4.2.2: on Adult no forest has better parity than the labels",
        f"{listed(forests)}; labels {labels:.3f}",
        bool((forests <= labels).all()),
    )
    yield (
        "4.2.2: on COMPAS the forests with θ = 0.3 and 0.7 do",
        *tested("compas", PARITY, ("forest_03", "labels"), ("forest_07", "labels")),
    )
    gaps = means("theta-sweep", "sp_sex", "adult").filter(like="forest[")
    rho = gaps.reset_index(drop=True).corr(pd.Series(range(len(gaps))), "spearman")
    text = f"on Adult `sp_sex` goes from {gaps.iloc[0]:.3f} to {gaps.iloc[-1]:.3f} as θ rises (Spearman {rho:.2f})"
    yield "4.2.2: a higher θ does not make the forest fairer", text, rho > -0.5


def experiment_2() -> Iterator[Claim]:
    for index, claim in enumerate(
        (
            "the fair network has better parity than naive Bayes",
            "so has the fair forest",
            "the network has better parity than the forest",
            "and a smaller KL divergence by gender",
        )
    ):
        yield f"Table 4.3: {claim}", *described("synthetic", study("synthetic").tests[index : index + 1])
    yield (
        "4.3.1: the fair models have lower F1 than naive Bayes",
        *tested("synthetic", "f1", ("nb", "fair_bn"), ("nb", "fair_forest")),
    )
    spread = study("synthetic").summary.set_index(["metric", "model"])["sd"]
    f1, specificity = spread["f1"][["fair_bn", "fair_forest"]], spread["specificity"].drop("labels")
    yield (
        "4.3.1: the network's F1 varies less than the forest's",
        f"standard deviations: {listed(f1)}",
        f1.idxmin() == "fair_bn",
    )
    widest = set(specificity.nlargest(2).index) == set(f1.index)
    yield "4.3.2: the fair models' specificity varies most", f"standard deviations: {listed(specificity)}", widest
    auc = means("synthetic", "auc_gender")
    yield (
        "4.3.4: only the network's scores tell gender less than the labels do",
        f"`auc_gender`: {listed(auc)}",
        list(auc.index[auc < auc["labels"]]) == ["fair_bn"],
    )
    kl = means("synthetic", "kl_gender")
    yield "4.3.5: the network has the smallest KL divergence", f"`kl_gender`: {listed(kl)}", kl.idxmin() == "fair_bn"
    rho = study("synthetic").correlations.set_index(["metric", "other"])["spearman"]
    parity, by_auc = rho["parity_gender", "kl_gender"], rho["auc_gender", "kl_gender"]
    yield "4.3.6: KL divergence falls as parity rises", f"Spearman {parity:.2f}, by gender", parity < -0.5
    yield "4.3.7: it rises with the AUC for gender, less closely", f"Spearman {by_auc:.2f}", 0 < by_auc < -parity


def findings() -> Iterator[Claim]:
    network = study("synthetic").verdicts.set_index("model").loc["fair_bn"]
    text = f"on `synthetic` it is *{network['verdict']}*, lifts {network['lifted']}, "
    text += f"and a change of group alone moves a score by {network['sensitive_shift']:.2f}"
    yield (
        "5.2: the network gets its fairness by affirmative action",
        text,
        "female" in network["lifted"] and network["sensitive_shift"] > 0.05,
    )
    for model, which in (("forest[", "32 bins"), ("forest_2_bins[", "the thesis's 2 bins")):
        found = {name: verdicts("theta-sweep", name).filter(like=model).value_counts() for name in ("adult", "compas")}
        text = "; ".join(
            f"{name}: " + ", ".join(f"{times} {verdict}" for verdict, times in each.items())
            for name, each in found.items()
        )
        is_blind = all("informed" not in each for each in found.values())
        yield (
            f"5.2: the forest is fair only by guessing, with {which}",
            f"verdicts over ten values of θ. {text}",
            is_blind,
        )
    milliseconds = 1000 * means("adult", "predict_seconds")["fair_bn"]
    yield (
        "5.3.3: the network's inference is very slow",
        f"{milliseconds:.0f} ms for Adult's 18,842 test rows",
        milliseconds > 1000,
    )


def second_paper() -> Iterator[Claim]:
    across = study("3dbn").tests[study("3dbn").tests["dataset"] == ALL_DATASETS]
    for index, test in enumerate(across.itertuples()):
        yield f"`{test.better}` beats `{test.than}` on `{test.metric}`", *described("3dbn", across[index : index + 1])
    ranks = study("3dbn").ranks.query("metric != 'accuracy'")
    places = ranks.assign(place=ranks.groupby("metric")["mean_rank"].rank(method="min")).query("model == '3dbn'")
    text = ", ".join(f"`{row.metric}` {row.place:.0f}" for row in places.itertuples())
    yield (
        "3D-BN is among the best two of seven on all six metrics",
        f"its place by mean rank: {text}",
        bool((places["place"] <= 2).all()),
    )
    constant = study("3dbn").verdicts.query("verdict == 'constant'")
    text = ", ".join(f"`{row.model}` on {row.dataset}" for row in constant.itertuples()) or "none"
    bayesian = {"3dbn", "tan", "two_nb", "complement_nb"}
    yield (
        "on uneven data some rivals give one answer to all, but not 3D-BN, TAN, 2NB or complement naive Bayes",
        f"constant: {text}",
        len(constant) > 0 and bayesian.isdisjoint(constant["model"]),
    )


def listed(values: pd.Series) -> str:
    return ", ".join(f"`{name}` {value:.3f}" for name, value in values.items())


def section(title: str, jobs: str, *parts: Iterator[Claim]) -> str:
    rows = [
        f"| {claim} | {measured} | {'holds' if holds else '**does not hold**'} |"
        for part in parts
        for claim, measured, holds in part
    ]
    return "\n".join([f"\n## {title}\n\n{jobs}\n\n| claim | measured | |\n|---|---|---|", *rows, ""])


if __name__ == "__main__":
    tasks = len(JobDocument.read("3dbn").content["data"])
    page = PREFACE + section(
        "Weinbach (2022), by section",
        "Jobs: `adult`, `compas`, `synthetic` and `theta-sweep`.",
        experiment_1(),
        experiment_2(),
        findings(),
    )
    page += section(
        "Alenazi and El Hindi (2025)",
        f"Job: `3dbn`, with Wilcoxon's test across its {tasks} tasks. "
        "They are not the paper's own tasks, and some share a table.",
        second_paper(),
    )
    (Path(__file__).parent.parent / "docs" / "claims.md").write_text(page, "utf-8")
