"""One repetition of the thesis's study."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from fair_trees import FairRandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import CategoricalNB

from baselines.metrics import thesis_report
from baselines.networks import Parents, Tables, binned, family_index, integer_codes, latent_start, numpy_posterior
from forseti_dist.datasets import Dataset


def repetition(data: Dataset, em: Callable[[pd.DataFrame, Parents, Tables, int], Tables], steps: int) -> list[dict]:
    """The six models of the `synthetic` job. The network is fitted once for both of its targets."""
    X, y, S = data.X, data.y.to_numpy(), data.sensitive_features
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=0)
    codes = binned(X, train).join(integer_codes(S))
    labelled = codes.assign(label=y)
    parents, start = latent_start(labelled, train, list(S))
    tables = em(labelled.iloc[train], parents, start, steps)
    fair = numpy_posterior(codes.iloc[test], parents, tables)
    given_fair = [tables["label"][1][family_index(codes.iloc[test], parents["label"], value)] for value in (0, 1)]
    scores = [fair, (1 - fair) * given_fair[0] + fair * given_fair[1], y[test]]
    for columns in (codes[list(X)].to_numpy(), codes.to_numpy()):
        bayes = CategoricalNB(min_categories=columns.max(axis=0) + 1).fit(columns[train], y[train])
        scores.append(bayes.predict_proba(columns[test])[:, 1])
    forest = FairRandomForestClassifier(500, max_depth=5, theta=0.5, random_state=0)
    forest.fit(X.to_numpy()[train], y[train], Z=codes[list(S)].to_numpy()[train])
    scores.append(forest.predict_proba(X.to_numpy()[test])[:, 1])
    return [thesis_report(y[test], score, S.iloc[test]) for score in scores]
