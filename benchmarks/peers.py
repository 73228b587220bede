"""The same work, put together from the libraries that a researcher would otherwise use."""

import logging
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyagrum
from fair_trees import FairRandomForestClassifier
from fairlearn.metrics import MetricFrame, selection_rate
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteEM
from scipy.stats import entropy
from sklearn import metrics
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import KBinsDiscretizer

from forseti_dist.datasets import Dataset

logging.getLogger("pgmpy").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pgmpy")
pyagrum.setNumberOfThreads(1)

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


def _index(codes: pd.DataFrame, family: list[str], fair: int) -> tuple[np.ndarray, ...]:
    return tuple(np.full(len(codes), fair) if name == "fair" else codes[name].to_numpy() for name in family)


def weighted_tables(codes: pd.DataFrame, parents: Parents, sizes: dict[str, int], belief: np.ndarray) -> Tables:
    tables = {}
    for name, above in parents.items():
        counts = np.ones([sizes[member] for member in (name, *above)])
        for fair, weights in enumerate((1 - belief, belief)):
            np.add.at(counts, _index(codes, [name, *above], fair), weights)
        tables[name] = counts / counts.sum(axis=0)
    return tables


def numpy_posterior(codes: pd.DataFrame, parents: Parents, tables: Tables) -> np.ndarray:
    nodes = [name for name in parents if name == "fair" or name in codes]
    zero, one = (np.prod([tables[n][_index(codes, [n, *parents[n]], fair)] for n in nodes], 0) for fair in (0, 1))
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


def report(y: np.ndarray, score: np.ndarray, S: pd.DataFrame) -> dict[str, float]:
    """The thesis's metrics from scikit-learn, Fairlearn and SciPy."""
    decision = (score >= 0.5).astype(int)
    found = {
        "accuracy": metrics.accuracy_score(y, decision),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decision),
        "f1": metrics.f1_score(y, decision),
        "specificity": metrics.recall_score(y, decision, pos_label=0),
        "auc": metrics.roc_auc_score(y, score),
    }
    for name, groups in {"intersectional": S, **dict(S.items())}.items():
        rates = MetricFrame(metrics=selection_rate, y_true=y, y_pred=decision, sensitive_features=groups).by_group
        found[f"parity_{name}"] = 1 - 2 * rates.std(ddof=0)
        if name in S:
            found[f"auc_{name}"] = max(0.5 + abs(metrics.roc_auc_score(groups == g, score) - 0.5) for g in rates.index)
            common = rates[groups.mode()[0]]
            found[f"kl_{name}"] = max(entropy([rate, 1 - rate], [common, 1 - common]) for rate in rates)
    return found


def repetition(data: Dataset, em: Callable[[pd.DataFrame, Parents, Tables, int], Tables], steps: int) -> list[dict]:
    """The six models of the `synthetic` job. The network is fitted once for both of its targets."""
    X, y, S = data.X, data.y.to_numpy(), data.sensitive_features
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=0)
    codes = binned(X, train).join(integer_codes(S))
    labelled = codes.assign(label=y)
    parents, start = latent_start(labelled, train, list(S))
    tables = em(labelled.iloc[train], parents, start, steps)
    fair = numpy_posterior(codes.iloc[test], parents, tables)
    given_fair = [tables["label"][1][_index(codes.iloc[test], parents["label"], value)] for value in (0, 1)]
    scores = [fair, (1 - fair) * given_fair[0] + fair * given_fair[1], y[test]]
    for columns in (codes[list(X)].to_numpy(), codes.to_numpy()):
        bayes = CategoricalNB(min_categories=columns.max(axis=0) + 1).fit(columns[train], y[train])
        scores.append(bayes.predict_proba(columns[test])[:, 1])
    forest = FairRandomForestClassifier(500, max_depth=5, theta=0.5, random_state=0)
    forest.fit(X.to_numpy()[train], y[train], Z=codes[list(S)].to_numpy()[train])
    scores.append(forest.predict_proba(X.to_numpy()[test])[:, 1])
    return [report(y[test], score, S.iloc[test]) for score in scores]
