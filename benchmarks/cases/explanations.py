"""The explainers, through their public functions, beside scikit-learn's inspection, pymoo's NSGA-II and DiCE.

Both sides start from DataFrames and pay for their own set-up, unless a peer's name says otherwise.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from importlib import import_module

import explain_peers as peers
import numpy as np
from benchmark import Benchmark, Work
from explain_cases import Case, fitted, made_up, public
from joblib import Parallel, cpu_count, delayed
from sklearn import inspection

from forseti_dist import explain
from forseti_dist.metrics import make_scorer

Contest = tuple[Work, ...]  # ours, then the peers

_ALL_CORES = "scikit-learn, all cores"

BAYES, NETWORK, FOREST = "naive Bayes", "fair network", "fair forest"
LOGISTIC, BOOSTED = "logistic pipeline", "boosted pipeline"


def importance(case: Case, repeats: int, metric: str = "balanced_accuracy") -> Contest:
    is_fairness = metric != "balanced_accuracy"
    groups = {"sensitive": case.sensitive} if is_fairness else {}
    scoring = make_scorer(metric, **groups) if is_fairness else metric
    given = case.model, case.test, case.labels
    theirs = partial(inspection.permutation_importance, *given, scoring=scoring, n_repeats=repeats)
    ours = partial(explain.permutation_importance, *given, metric=metric, repeats=repeats, **groups)
    return ours, theirs, partial(theirs, n_jobs=-1)


def _start_workers() -> None:
    """With their imports done, as a second call would find them."""
    Parallel(n_jobs=-1)(delayed(make_scorer)("accuracy") for _ in range(4 * cpu_count()))


def ice(case: Case, column: str, points: int = 50) -> Contest:
    is_text = column in case.sensitive
    rows = case.test if is_text else case.test.astype({column: float})  # scikit-learn refuses a column of integers

    def theirs() -> object:
        values = rows[column].unique() if is_text else np.linspace(rows[column].min(), rows[column].max(), points)
        grid = {"custom_values": {column: np.asarray(values)}, "categorical_features": [column] if is_text else None}
        return inspection.partial_dependence(case.model, rows, [column], kind="both", method="brute", **grid)

    return partial(explain.ice, case.model, rows, column, points=points), theirs


def counterfactuals(case: Case, count: int, index: str = "k-d tree") -> Contest:
    rows = case.rejected(count)

    def theirs() -> object:
        return peers.pymoo_fronts(peers.Coded(case.train, index), case.model, rows, case.sensitive)

    return partial(case.counterfactuals, rows), theirs


def beside_dice(case: Case) -> Contest:
    """DiCE does less: it finds four counterfactuals, and no front."""
    row = case.rejected(1)
    explainers = [peers.dice_explainer(case.model, case.train, method) for method in peers.DICE_METHODS]
    theirs = (partial(peers.dice_changes, explainer, row, case.sensitive) for explainer in explainers)
    return partial(case.counterfactuals, row), *theirs


def audit(case: Case, count: int, index: str = "k-d tree") -> Contest:
    rows, options = case.test[:count], {"sensitive": case.sensitive, "workers": 0, "progress": False}

    def theirs() -> None:
        peers.pymoo_audit(peers.Coded(case.train, index), case.model, rows, case.sensitive)

    return partial(explain.recourse_audit, case.model, rows, case.train, **options), theirs


def _plan(shape: str) -> Iterator[tuple[str, Callable[[Case], Contest], list[str], tuple[str, ...]]]:
    """Each piece of work, its peers, and the models that do it on this shape."""
    number, group = ("age", "sex") if shape == "Adult" else ("n0", "group")
    # The quicker of SciPy's two ways.
    index = "full scan" if shape in ("wide", "200 groups", "many-valued") else "k-d tree"
    repeats, points = (2, 10) if shape == "tall" else (10, 50)
    many = 20 if shape in ("Adult", "small") else 5
    shuffling, pymoo = ["scikit-learn", _ALL_CORES], [f"pymoo, o4 by {index}"]
    works = [
        (f"importance, {repeats} repeats", partial(importance, repeats=repeats), shuffling),
        ("importance for parity", partial(importance, repeats=repeats, metric="intersectional_parity"), shuffling),
        (f"ICE of a number at {points} points", partial(ice, column=number, points=points), ["scikit-learn"]),
        ("ICE of the groups", partial(ice, column=group, points=200), ["scikit-learn"]),
        ("counterfactuals of one row", partial(counterfactuals, count=1, index=index), pymoo),
        (f"counterfactuals of {many} rows", partial(counterfactuals, count=many, index=index), pymoo),
        (f"recourse audit of {many} rows", partial(audit, count=many, index=index), pymoo),
    ]
    for work, models in zip(works, _MODELS[shape], strict=True):
        yield *work, models
    if shape == "Adult":
        lent = partial(counterfactuals, count=1, index="our index")
        yield "counterfactuals of one row", lent, ["pymoo, o4 by our own index"], _THREE
        dice = [f"DiCE, {method}, set up beforehand" for method in peers.DICE_METHODS]
        yield "a few counterfactuals of one row", beside_dice, dice, (BAYES,)


_OURS, _THREE, _NONE = (BAYES, FOREST), (BAYES, FOREST, LOGISTIC), ()
# In the order of `works`. Every combination would take a quarter of an hour.
_MODELS = {
    "Adult": [(*_OURS, BOOSTED), _NONE, (FOREST, BOOSTED), (*_OURS, BOOSTED), (BAYES,), (BAYES,), (NETWORK,)],
    "small": [_OURS, (BAYES,), _OURS, _OURS, (BAYES, LOGISTIC), (FOREST,), (LOGISTIC,)],
    "tall": [_NONE, _NONE, (BAYES,), (BAYES,), (BAYES,), _NONE, _NONE],
    "wide": [(FOREST,), _NONE, (BAYES,), (BAYES,), (LOGISTIC,), _NONE, _NONE],
    "200 groups": [_NONE, (BAYES,), _NONE, _NONE, _NONE, _NONE, (BAYES,)],
    "continuous": [(FOREST,), _NONE, (FOREST,), _NONE, (BAYES,), _NONE, _NONE],
    "many-valued": [_NONE, _NONE, _NONE, (BAYES,), (BAYES,), (LOGISTIC,), _NONE],
}


@lru_cache(maxsize=4)
def _case(model: str, shape: str, seed: int) -> Case:
    return fitted(model, public("Adult") if shape == "Adult" else made_up(shape, seed))


def _target(work: str, shape: str, model: str) -> float:
    if shape == "Adult" and work.startswith("importance,") and model == BAYES:
        return 5
    return 10 if shape == "Adult" and work.startswith("counterfactuals") else 2


@lru_cache(maxsize=1)
def _contest(contest: Callable[[Case], Contest], model: str, shape: str, seed: int) -> Contest:
    import_module("forseti_dist.explain.search.searcher")  # so that no benchmark times a first compilation
    return contest(_case(model, shape, seed))


def benchmarks(seed: int) -> Iterator[Benchmark]:
    for shape in _MODELS:
        for work, contest, peer_names, models in _plan(shape):
            for model in models:
                made = partial(_contest, contest, model, shape, seed)
                ours, *theirs = (lambda side=side, made=made: made()[side]() for side in range(1 + len(peer_names)))
                prepare = [made, _start_workers] if _ALL_CORES in peer_names else [made]
                named = dict(zip(peer_names, theirs, strict=True))
                yield Benchmark(f"{work}, {model}", shape, ours, named, _target(work, shape, model), prepare)
