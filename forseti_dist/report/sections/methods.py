"""A paragraph for a paper: the design, the tests, the seed, the versions and the data's hashes."""

from collections.abc import Iterator, Mapping
from typing import Any

from forseti_dist.analysis.across import ALL_DATASETS
from forseti_dist.analysis.audit import Audit
from forseti_dist.analysis.front_draws import DRAWS
from forseti_dist.analysis.study import Study
from forseti_dist.analysis.verdicts import VERDICT_ALPHA
from forseti_dist.base.errors import counted
from forseti_dist.data.groups import SMALL_GROUP
from forseti_dist.data.notes import texts_of
from forseti_dist.job.manifest import ArmRecord, DatasetRecord, Manifest
from forseti_dist.job.sweeps import tidy_name
from forseti_dist.metrics.gaps import HALF_WEIGHT_ROWS
from forseti_dist.metrics.measure import SMALLEST_SHARE
from forseti_dist.report.wording import listed, repetitions_of

_TESTS = {
    "wilcoxon": "the Wilcoxon signed-rank test, with the Hodges-Lehmann estimate of the effect",
    "corrected_t": "the corrected resampled t-test of Nadeau and Bengio (2003)",
    "paired_t": "a paired t-test",
    "bootstrap": "a paired bootstrap of the fixed test set",
}
_EXPLAINERS = {
    "permutation": "permutation importance (Breiman, 2001)",
    "ice": "individual conditional expectation (Goldstein et al., 2015)",
    "counterfactuals": "multi-objective counterfactuals (Dandl et al., 2020)",
    "recourse": "the cost of counterfactuals by group",
}
_FLOORS = (
    "A fairness metric's noise floor is its mean when the same decisions are randomly permuted over the groups: "
    "for error rates, within each label."
)
_LEFT_OUT = f"Gaps leave out a group with under {SMALL_GROUP} rows and under {SMALLEST_SHARE:.0%} of the largest one's."
_ALL, _MOST_VALUES = 1000, 12


def study_methods(study: Study) -> str:
    manifest = study.blueprint
    parts = (
        _design(study),
        _selections(manifest),
        _tests(study),
        _fronts(study),
        _verdicts(study),
        _explanations(manifest),
    )
    return " ".join(sentence for part in (*parts, _provenance(manifest)) for sentence in part)


def audit_methods(audit: Audit, settings: Mapping[str, Any]) -> str:
    sentences = [
        "We measured the predictions for each group and intersection of the sensitive attributes.",
        *audit.notes,
    ]
    if draws := settings.get("draws"):
        sentences.append(
            "The 95% intervals of rates are exact (Clopper and Pearson, 1934). Those of gaps and ratios combine them "
            "(Newcombe, 1998), and allow for the number of groups by Bonferroni's rule. Those of performance come from "
            f"{draws:,} bootstrap draws, and the p-values from permutations of the groups, with a fixed seed."
        )
    sentences += [_LEFT_OUT] * (settings.get("all_groups") is False)
    return " ".join([*sentences, _FLOORS, *_software(settings.get("versions", {}))])


def _software(versions: Mapping[str, str]) -> Iterator[str]:
    if versions:
        yield f"The software was {listed((f'{name} {version}' for name, version in versions.items()), _ALL)}."


def _design(study: Study) -> Iterator[str]:
    manifest = study.blueprint
    models = [_model(name, [arm for arm in manifest.arms if arm.model == name]) for name in manifest.labels]
    yield f"We compared {listed(models, _ALL)} over {repetitions_of(study)}."
    alike: dict[str, list[str]] = {}
    # A comparison without a job has no known design.
    for dataset in (each for each in manifest.datasets if each.keys or len(study.tests) or len(study.front_tests)):
        alike.setdefault(_repetition(dataset), []).append(dataset.name)
    for design, names in alike.items():
        where = f"On {listed(names, _ALL)}, {design}" if manifest.has_rows else design.capitalize()
        yield f"{where}, the same for all models."
    for dataset in (each for each in manifest.datasets if each.notes):
        steps = texts_of(dataset.data_notes, "source", "dropped_rows", "preparation", "summary")
        yield f"Data of {dataset.name}: {' '.join(steps)}"
    if own := {name: each for name, each in manifest.datasets[0].own_metrics.items() if each.identity}.items():
        described = (name + f" ({each.meaning})" * bool(each.meaning) for name, each in own)
        yield f"Our own metrics, which were tested as measured, were {listed(described, _ALL)}."
    if len(study.failures):
        yield f"{counted(len(study.failures), 'trial')} failed, wholly or in part."


def _model(name: str, arms: list[ArmRecord]) -> str:
    facts = [kind for kind in dict.fromkeys(arm.kind for arm in arms) if kind not in ("", name)]
    if len(arms) > 1:
        facts.append(counted(len(arms), "setting"))
    for key in arms[0].parameters:
        values = dict.fromkeys(tidy_name(str(arm.parameters.get(key))) for arm in arms)
        facts.append(f"{key} {listed(values, _MOST_VALUES)}")
    return f"{name} ({'; '.join(facts)})" if facts else name


def _explanations(manifest: Manifest) -> Iterator[str]:
    kinds = {task.kind for task in manifest.explanations}
    if used := [text for kind, text in _EXPLAINERS.items() if kind in kinds]:
        yield f"The first repetition's models were explained by {listed(used)}."


def _repetition(dataset: DatasetRecord) -> str:
    share = f"{100 * dataset.test_share:.3g}%"
    resplit = f"another split with {share} of the rows for testing"
    if not dataset.has_rows and dataset.design == "independent":
        return "each repetition used another seed"
    if dataset.folds:
        resplit = f"the next of {dataset.folds} stratified folds for testing"
    together = f" (rows with equal {dataset.split_group} stayed together)" * bool(dataset.split_group)
    return {
        "independent": "each repetition used an independent sample"
        + f" with {share} of its rows for testing" * bool(dataset.keys),
        "resplits": f"each repetition used {resplit}",
        "fixed": "each repetition was a new fit, scored on the fixed test set and on a bootstrap resample of it",
    }[dataset.design] + together


def _selections(manifest: Manifest) -> Iterator[str]:
    for arm in manifest.arms:
        if rule := arm.selection:
            bounds = [f"{metric} {condition}" for metric, condition in rule.subject_to.items()]
            among = f", among those with {listed(bounds, _ALL)} (or else the nearest to that)" if bounds else ""
            yield (
                f"In each repetition, {arm.model} was the one of {counted(len(rule.select), 'setting')} with the "
                f"{'lowest' if rule.minimize else 'highest'} {rule.aim} on a held-out part of the training rows"
                f"{among}, and was then fitted on all training rows."
            )


def _tests(study: Study) -> Iterator[str]:
    tests = study.tests
    within = tests[tests["dataset"] != ALL_DATASETS]
    if len(within):
        names = listed(_TESTS[name] for name in within["test"].unique())
        sides = "one-sided" if (within["sides"] == 1).all() else "two-sided"
        yield f"Paired differences were tested, {sides}, by {names}; pairs with an undefined value were left out."
    if tests["p_gap"].notna().any() or study.verdicts["gap"].notna().any():
        yield (
            "Conclusions on fairness between groups rest on the gap without sampling noise (after Lum et al., 2022): "
            "the root of the mean squared difference between two groups' rates, less their sampling variances, with a "
            f"group of n test rows weighing n/(n + {HALF_WEIGHT_ROWS}). Within a dataset, its mean was tested by a "
            "paired t-test on a variance-stabilising scale that allows for the design."
        )
    if study.blueprint.detail and any(each.design == "fixed" and each.keys for each in study.blueprint.datasets):
        yield "On a fixed test set, tests took their spread from further fits to random halves of the training rows."
    if (tests["look"] > 1).any():
        yield "Comparisons that a smaller run had left open were tested at a share of α for each further look."
    if margins := [f"±{margin:g}" for margin in sorted(tests["margin"].dropna().unique())]:
        yield f"Equivalence within {listed(margins)} was tested by two one-sided tests (Schuirmann, 1987)."
    if len(study.ranks):
        yield (
            "Across datasets, with one mean for all that share rows, we used Friedman's test of ranks and the Wilcoxon "
            "signed-rank test."
        )
    if len(tests):
        alphas = listed(f"{alpha:g}" for alpha in sorted(tests["alpha"].unique()))
        yield f"The p-values were adjusted by Holm's method, and judged at α = {alphas}."


def _fronts(study: Study) -> Iterator[str]:
    if (summary := study.front_summary).empty:
        return
    pairs = listed((f"{x} against {y}" for x, y in summary[["metric", "front"]].drop_duplicates().to_numpy()), _ALL)
    mixed = ", or between a setting and a trivial model" * bool((summary["trivial_share"] > 0).any())
    yield (
        f"Each model's settings were taken as one front of {pairs}, with lotteries between settings{mixed}. "
        "A front was read at any stated bounds, and by its hypervolume, scaled to a mean over the range that the "
        "fronts span. In each repetition, settings were chosen on estimates without the part that covaries with its "
        "test rows (after Leiner et al., 2023), and were measured on those rows."
    )
    if len(tests := study.front_tests):
        sides = "one-sided" if (tests["sides"] == 1).all() else "two-sided"
        across = ", and across datasets by the Wilcoxon signed-rank test" * bool(
            (tests["dataset"] == ALL_DATASETS).any()
        )
        names = listed(_TESTS[name] for name in tests["test"][tests["dataset"] != ALL_DATASETS].unique())
        alphas = listed(f"{alpha:g}" for alpha in sorted(tests["alpha"].unique()))
        yield (
            "A front was called better if it beat the other with that one's settings chosen on the test rows. This was "
            f"tested, {sides}, by {names}, carried through the fronts by {DRAWS:,} draws{across}, with Holm's "
            f"adjustment, at α = {alphas}."
        )


def _verdicts(study: Study) -> Iterator[str]:
    if study.summary["floor"].notna().any():
        yield _FLOORS
    judged = study.verdicts.dropna(subset="reference")
    for (metric, reference), rows in judged.groupby(["metric", "reference"], sort=False):
        names = listed(rows["dataset"].unique(), _ALL)
        yield f"On {names}, fairness was judged by {metric}, with {reference} as the reference."
    if len(judged):
        yield (
            "A model was called informed if it was fairer than the reference model, and also than that "
            "reference with decisions replaced at random (after Hort et al., 2021), with its threshold moved, "
            "and with both, at the model's positive rate and balanced accuracy, by one-sided tests at α = "
            f"{VERDICT_ALPHA:g}, adjusted over a sweep."
        )


def _provenance(manifest: Manifest) -> Iterator[str]:
    if manifest.seed is not None:
        yield f"All random numbers derive from the seed {manifest.seed}."
    yield from _software(manifest.versions)
    if hashes := [f"{dataset.sha256} ({dataset.name})" for dataset in manifest.datasets if dataset.sha256]:
        yield f"The SHA-256 of the data as used was {listed(hashes, _ALL)}."
