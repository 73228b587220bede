"""Counterfactuals by pymoo, DiCE and exhaustive search, to set beside ours."""

import contextlib
import io
from collections.abc import Callable
from itertools import combinations, product

import dice_ml
import numpy as np
import pandas as pd
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.optimize import minimize
from raiutils.exceptions import UserConfigValidationException
from scipy import stats
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from forseti_dist.data.table import Column, Table
from forseti_dist.explain.search.neighbours import Neighbours
from forseti_dist.models.estimator.base import Classifier

Scorer = Callable[[np.ndarray], np.ndarray]

DICE_METHODS = ("random", "genetic")


class Coded:
    """A reference as a matrix, with categories as their positions, and Gower distances to it."""

    def __init__(self, reference: pd.DataFrame, index: str) -> None:
        self.names = list(reference)
        texts = reference.select_dtypes(exclude="number")
        self.levels = {name: pd.Index(values.unique()) for name, values in texts.items()}
        self.is_text = np.isin(self.names, list(self.levels))
        self.is_whole = np.array([dtype.kind != "f" for dtype in reference.dtypes])
        self.matrix = self.encode(reference)
        self.low, self.high = self.matrix.min(axis=0), self.matrix.max(axis=0)
        self.span = np.where(self.is_text, 1, self.high - self.low)
        self.nearest = {"our index": self._our_index, "k-d tree": self._scipy_index, "full scan": self._scan}[index]()

    def _our_index(self) -> Scorer:
        index = Neighbours(np.ascontiguousarray(self.matrix.T), 1 / self.span)
        return lambda matrix: index.nearest(np.ascontiguousarray(matrix))[0]

    def _scipy_index(self) -> Scorer:
        def points(matrix: np.ndarray) -> np.ndarray:
            """Half a dummy per category, so that city-block distance is Gower's."""
            parts = zip(matrix.T[:, :, None], self.is_text, self.span, self.high, strict=True)
            return np.hstack([(v == np.arange(top + 1)) / 2 if text else v / span for v, text, span, top in parts])

        tree = KDTree(points(pd.DataFrame(self.matrix).drop_duplicates().to_numpy()), balanced_tree=False)
        return lambda matrix: tree.query(points(matrix), p=1)[0] / len(self.names)

    def _scan(self) -> Scorer:
        def parts(matrix: np.ndarray) -> list[np.ndarray]:
            return [np.compress(kind, matrix / self.span, axis=1) for kind in (~self.is_text, self.is_text)]

        def nearest(matrix: np.ndarray) -> np.ndarray:
            (numbers, texts), (all_numbers, all_texts) = parts(matrix), reference
            totals = cdist(numbers, all_numbers, "cityblock") + texts.shape[1] * cdist(texts, all_texts, "hamming")
            return totals.min(axis=1) / len(self.names)

        reference = parts(self.matrix)
        return nearest

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        columns = [self.levels[n].get_indexer(frame[n]) if n in self.levels else frame[n] for n in self.names]
        return np.column_stack(columns).astype(float)

    def frame(self, matrix: np.ndarray) -> pd.DataFrame:
        columns = zip(self.names, matrix.T, strict=True)
        return pd.DataFrame({n: self.levels[n].take(v.astype(int)) if n in self.levels else v for n, v in columns})

    def scorer(self, estimator: object) -> Scorer:
        """The peers too get our estimators' scores without a DataFrame in between."""
        if not isinstance(estimator, Classifier):
            return lambda matrix: estimator.predict_proba(self.frame(matrix))[:, 1]
        levels = [tuple(self.levels[name]) if name in self.levels else None for name in self.names]

        def score(matrix: np.ndarray) -> np.ndarray:
            parts = zip(self.names, matrix.T, levels, strict=True)
            columns = tuple(Column(name, v.astype(int) if known else v, known) for name, v, known in parts)
            features = len(estimator.layout_.features)
            return estimator.model_.score(Table(columns[:features], columns[features:], np.empty(0, np.uint8)))

        return score

    def objectives(self, matrix: np.ndarray, row: np.ndarray) -> np.ndarray:
        """o2, o3 and o4."""
        shares = np.minimum(np.abs(matrix - row) / self.span, 1)
        return np.column_stack([shares.mean(axis=1), (shares > 0).sum(axis=1), self.nearest(matrix)])


class _Recourse(Problem):
    def __init__(self, coded: Coded, score: Scorer, row: np.ndarray, constrained: bool) -> None:
        super().__init__(n_var=len(row), n_obj=4 - constrained, n_ieq_constr=int(constrained))
        self.coded, self.score, self.row = coded, score, row

    def _evaluate(self, matrix: np.ndarray, out: dict, *_: object, **__: object) -> None:
        miss, others = np.maximum(0.5 - self.score(matrix), 0), self.coded.objectives(matrix, self.row)
        out.update({"F": others, "G": miss} if self.n_ieq_constr else {"F": np.column_stack([miss, others])})


class _RedrawOrReset(Mutation):
    """Operators that suit counterfactuals. pymoo's stock ones change nearly every column."""

    def __init__(self, coded: Coded, row: np.ndarray, free: np.ndarray, seed: int) -> None:
        super().__init__()
        self.coded, self.row, self.free, self.random = coded, row, free, np.random.default_rng(seed)

    def vary(self, matrix: np.ndarray, rate: float) -> np.ndarray:
        coded, (choice, lot) = self.coded, self.random.random((2, *matrix.shape))
        real = np.take_along_axis(coded.matrix, self.random.integers(len(coded.matrix), size=matrix.shape), axis=0)
        stepped = matrix + self.random.normal(0, 0.05, matrix.shape) * coded.span
        stepped = np.clip(np.where(coded.is_whole, np.rint(stepped), stepped), coded.low, coded.high)
        new = np.where(coded.is_text | (choice < 0.5), real, stepped)
        return np.where(self.free & (lot < rate), new, np.where(lot > 0.9, self.row, matrix))

    def _do(self, _: Problem, matrix: np.ndarray, **__: object) -> np.ndarray:
        return self.vary(matrix, 0.15)


def pymoo_front(coded: Coded, score: Scorer, row: np.ndarray, fixed: list[str], constrained: bool) -> np.ndarray:
    """Population 100 and 50 generations, with o1 as a fourth objective or as a constraint."""
    mutation = _RedrawOrReset(coded, row, ~np.isin(coded.names, fixed), seed=0)
    start = mutation.vary(np.tile(row, (100, 1)), 0.5)
    algorithm = NSGA2(pop_size=100, sampling=start, crossover=UniformCrossover(), mutation=mutation)
    problem = _Recourse(coded, score, row, constrained)
    last = minimize(problem, algorithm, ("n_gen", 50), seed=0, copy_algorithm=False).pop.get("X")
    return last[score(last) >= 0.5]


def pymoo_fronts(coded: Coded, model: object, rows: pd.DataFrame, fixed: list[str]) -> list[np.ndarray]:
    """In its quicker form."""
    score = coded.scorer(model)
    return [pymoo_front(coded, score, row, fixed, constrained=True) for row in coded.encode(rows)]


def pymoo_audit(coded: Coded, model: object, rows: pd.DataFrame, sensitive: list[str]) -> None:
    """The rejected rows' fewest changes, and for each attribute their test and the rows' flips."""
    rejected = rows[model.predict(rows) == 0]
    fronts = zip(pymoo_fronts(coded, model, rejected, sensitive), coded.encode(rejected), strict=True)
    changes = pd.Series([(front != row).sum(axis=1).min(initial=len(row)) for front, row in fronts], rejected.index)
    for name in sensitive:
        model.predict(pd.concat([rows.assign(**{name: value}) for value in rows[name].unique()]))
        if len(groups := changes.groupby(rejected[name])) > 1:
            stats.kruskal(*(values for _, values in groups))


def dice_explainer(model: object, reference: pd.DataFrame, method: str) -> object:
    frame = reference.astype(dict.fromkeys(reference.select_dtypes(exclude="number"), object))
    numbers = list(reference.select_dtypes("number"))
    data = dice_ml.Data(dataframe=frame.assign(y=model.predict(frame)), continuous_features=numbers, outcome_name="y")
    return dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method=method)


def dice_changes(explainer: object, row: pd.DataFrame, fixed: list[str]) -> float:
    """The fewest among the four counterfactuals that it is asked for; NaN if it finds none."""
    row = row.astype(dict.fromkeys(row.select_dtypes(exclude="number"), object))
    free = [name for name in row if name not in fixed]
    try:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            result = explainer.generate_counterfactuals(row, total_CFs=4, desired_class=1, features_to_vary=free)
    except UserConfigValidationException:
        return np.nan
    found = result.cf_examples_list[0]
    frames = [frame[list(row)] for frame in (found.final_cfs_df, found.final_cfs_df_sparse) if frame is not None]
    return (pd.concat(frames).astype(row.dtypes).to_numpy() != row.to_numpy()).sum(axis=1).min()


def fewest_changes(coded: Coded, score: Scorer, row: np.ndarray, fixed: list[str], most: int = 3) -> float:
    """By trying every combination of categories; NaN if none of up to `most` changes works."""
    free = [position for position, name in enumerate(coded.names) if name not in fixed]
    for count in range(1, most + 1):
        for columns in combinations(free, count):
            values = np.array(list(product(*(range(int(coded.high[column]) + 1) for column in columns))))
            tried = np.tile(row, (len(values), 1))
            tried[:, columns] = values
            if (score(tried) >= 0.5).any():
                return count
    return np.nan
