"""Bayesian networks from pyAgrum, pgmpy and plain NumPy."""

import logging
import warnings
from typing import Self

import numpy as np
import pandas as pd
import pyagrum
from pgmpy.estimators import TreeSearch
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteEM
from pyagrum.skbn import createBNClassifier
from sklearn.preprocessing import KBinsDiscretizer

from baselines.encoding import binner

logging.getLogger("pgmpy").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pgmpy")

Parents = dict[str, list[str]]
Tables = dict[str, np.ndarray]  # axes: the node, then its parents


def integer_codes(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.apply(lambda column: pd.factorize(column, use_na_sentinel=False)[0])


def binned(X: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
    numbers = X.select_dtypes("number").columns
    bins = KBinsDiscretizer(5, encode="ordinal", strategy="uniform").fit(X.iloc[train][numbers])
    return integer_codes(X.assign(**dict(zip(numbers, bins.transform(X[numbers]).T, strict=True))))


def latent_structure(codes: pd.DataFrame, sensitive: list[str]) -> Parents:
    """pyAgrum's hill climb, then the edges of the fair and the observed label."""
    learner = pyagrum.BNLearner(codes)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    for name in sensitive:
        learner.addNoParentNode(name)
    graph = learner.learnDAG()
    parents = {name: [learner.nameFromId(p) for p in graph.parents(learner.idFromName(name))] for name in codes}
    under_fair = {name: ["fair", *above] for name, above in parents.items() if name not in sensitive}
    return parents | under_fair | {"label": ["fair", *sensitive], "fair": []}


def family_index(codes: pd.DataFrame, family: list[str], fair: int) -> tuple[np.ndarray, ...]:
    return tuple(np.full(len(codes), fair) if name == "fair" else codes[name].to_numpy() for name in family)


def weighted_tables(codes: pd.DataFrame, parents: Parents, sizes: dict[str, int], belief: np.ndarray) -> Tables:
    tables = {}
    for name, above in parents.items():
        counts = np.ones([sizes[member] for member in (name, *above)])
        for fair, weights in enumerate((1 - belief, belief)):
            np.add.at(counts, family_index(codes, [name, *above], fair), weights)
        tables[name] = counts / counts.sum(axis=0)
    return tables


def numpy_posterior(codes: pd.DataFrame, parents: Parents, tables: Tables) -> np.ndarray:
    nodes = [name for name in parents if name == "fair" or name in codes]
    zero, one = (np.prod([tables[n][family_index(codes, [n, *parents[n]], fair)] for n in nodes], 0) for fair in (0, 1))
    return one / (zero + one)


def numpy_em(codes: pd.DataFrame, parents: Parents, start: Tables, steps: int) -> Tables:
    tables, sizes = start, {name: len(table) for name, table in start.items()}
    for _ in range(steps):
        tables = weighted_tables(codes, parents, sizes, numpy_posterior(codes, parents, tables))
    return tables


def pgmpy_em(codes: pd.DataFrame, parents: Parents, start: Tables, steps: int) -> Tables:
    network = DiscreteBayesianNetwork([(p, name) for name, above in parents.items() for p in above], latents={"fair"})
    cpds = {
        name: TabularCPD(
            name, len(table), table.reshape(len(table), -1), parents[name] or None, table.shape[1:] or None
        )
        for name, table in start.items()
    }
    states = {name: list(range(len(table))) for name, table in start.items()}
    em = DiscreteEM(state_names=states, init_cpds=cpds, max_iter=steps, atol=0, show_progress=False)
    return {
        cpd.variable: 1e-9
        + cpd.values.transpose([cpd.variables.index(n) for n in (cpd.variable, *parents[cpd.variable])])
        for cpd in em.fit(network, codes).parameters_
    }


def latent_start(codes: pd.DataFrame, train: np.ndarray, sensitive: list[str]) -> tuple[Parents, Tables]:
    """`codes` includes the label."""
    rows = codes.iloc[train]
    parents = latent_structure(rows.drop(columns="label"), sensitive)
    sizes = {"fair": 2, **(codes.max() + 1).to_dict()}
    return parents, weighted_tables(rows, parents, sizes, 0.1 + 0.8 * rows["label"].to_numpy())


class LatentNetwork:
    """pyAgrum's hill climb and then EM in NumPy, for as many steps as ours takes."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def fit(self, X: pd.DataFrame, y: np.ndarray, S: pd.DataFrame) -> Self:
        self.encoder = binner(X.join(S)).set_output(transform="pandas")
        codes = self.encoder.fit_transform(X.join(S)).astype(int).assign(label=y)
        self.parents, start = latent_start(codes, np.arange(len(y)), list(S))
        self.tables = numpy_em(codes, self.parents, start, self.steps)
        return self

    def score(self, X: pd.DataFrame, S: pd.DataFrame) -> np.ndarray:
        return numpy_posterior(self.encoder.transform(X.join(S)).astype(int), self.parents, self.tables)


def pgmpy_tan(codes: pd.DataFrame) -> DiscreteBayesianNetwork:
    """`codes` includes the label."""
    tree = TreeSearch(codes, root_node=codes.columns[0], n_jobs=1).estimate("tan", "label", show_progress=False)
    return DiscreteBayesianNetwork(tree.edges()).fit(codes, DiscreteBayesianEstimator(prior_type="K2"))


class AgrumTan:
    def fit(self, X: pd.DataFrame, y: np.ndarray, S: pd.DataFrame) -> Self:
        self.model = createBNClassifier(learningMethod="TAN", prior="Smoothing", priorWeight=1.0)
        self.model.fit(X.join(S), y)
        return self

    def score(self, X: pd.DataFrame, S: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(X.join(S))
