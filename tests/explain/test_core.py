"""The explainers' kernels against slow, obvious versions, and the core as a study would call it."""

import pickle
import subprocess
import sys
from itertools import combinations, product

import numpy as np
import pytest

from forseti_dist import InputError, datasets
from forseti_dist.base.seeds import random_stream
from forseti_dist.data import frames
from forseti_dist.data.binning import encode, network_bins
from forseti_dist.data.synthetic import Synthetic
from forseti_dist.data.table import Column, Table
from forseti_dist.explain.core.answers import Answers
from forseti_dist.explain.core.importance import permutation_importance
from forseti_dist.explain.core.settings import FAVOURABLE, SearchSettings
from forseti_dist.explain.core.tables import as_matrix, columns_of, from_matrix
from forseti_dist.explain.core.variations import Variations
from forseti_dist.explain.search.fronts import merge
from forseti_dist.explain.search.neighbours import Neighbours
from forseti_dist.explain.search.ranking import best_first
from forseti_dist.explain.search.recourse import flips
from forseti_dist.explain.search.searcher import Searcher, Start
from forseti_dist.models.forest.learner import FairForest
from forseti_dist.models.learner import FitCache
from forseti_dist.models.networks.learner import FairNetwork, NaiveBayes


def gower(points, queries, weights):
    a, b = queries[:, None], points[None]
    with np.errstate(invalid="ignore"):
        shares = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.fmin(np.abs(a - b) * weights, 1))
    return shares[..., weights > 0].mean(axis=-1)


@pytest.mark.parametrize("rows", [1, 33, 3000])
@pytest.mark.parametrize("kind", ["mixed", "copies", "skewed"])
def test_the_nearest_row_is_exact(rows, kind):
    random = np.random.default_rng(rows)

    def draw(count):
        if kind == "copies":
            return (random.random((count, 5)) < 0.02).astype(float)
        numbers = random.normal(size=(count, 3)) if kind == "mixed" else np.exp(20 * random.normal(size=(count, 3)))
        numbers[random.random(numbers.shape) < 0.1] = np.nan
        numbers[random.random(numbers.shape) < 0.01] = np.inf
        return np.hstack([numbers, random.integers(-1, 6, (count, 2))])

    points, queries, weights = draw(rows), draw(200), np.array([0.2, 0.5, 0, 1, 1])
    if kind == "skewed":
        weights[:2] = [
            1 / np.max(column[np.isfinite(column)], initial=1) for column in np.vstack([points, queries]).T[:2]
        ]
    distances, nearest = Neighbours(points.T.copy(), weights).nearest(queries)
    expected = gower(points, queries, weights)
    np.testing.assert_allclose(distances, expected.min(axis=1), atol=1e-12)
    np.testing.assert_allclose(distances, expected[np.arange(200), nearest], atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_fronts_are_those_of_repeated_peeling(seed):
    random = np.random.default_rng(seed)
    objectives = random.integers(0, 7, (150, 4)) / [10, 10, 1, 10]
    objectives[:110, 0] = 0
    order, fronts = best_first(objectives)
    left, front = np.flatnonzero(objectives[:, 0] == 0), 0
    reach = len(left)
    while len(left):
        a, b = objectives[left, None], objectives[None, left]
        dominated = ((a <= b).all(axis=2) & (a < b).any(axis=2)).any(axis=0)
        assert (fronts[left[~dominated]] == front).all()
        left, front = left[dominated], front + 1
    assert (np.diff(fronts[order]) >= 0).all()
    assert (np.diff(objectives[order, 0]) >= 0).all()
    assert objectives[order[0], 2] == objectives[order[:reach], 2].min()


def test_the_crowded_go_last():
    distances = np.array([0.0, 0.5, 0.51, 0.52, 1.0])
    objectives = np.column_stack([np.zeros(5), distances, np.ones(5), 1 - distances])
    order = best_first(objectives)[0].tolist()
    assert (order[:2], order[-1]) == ([0, 4], 2)


@pytest.fixture(scope="module")
def study():
    table = Synthetic(rows=600).draw(random_stream(1))
    train, test = table.take(np.arange(420)), table.take(np.arange(420, 600))
    return FairNetwork().fit(FitCache(train), 0), train, test


def same(one, other):
    return all(np.array_equal(a, b) for a, b in zip(one, other, strict=True))


def test_a_search_depends_on_its_row_and_seed_alone(study):
    model, train, test = study
    searcher = Searcher(model.score, train, SearchSettings(fixed=("gender", "race"), generations=5))
    values = searcher.values_of(test)
    starts = [Start(row) for row in values[~searcher.has_outcome(values)][:40]]
    together = searcher.search(starts, 3)
    assert all(len(front.scores) for front in together)
    assert all(map(same, together, searcher.search(starts[::-1], 3)[::-1], strict=False))
    assert same(together[7], pickle.loads(pickle.dumps(searcher)).search(starts[7:8], 3)[0])
    assert not same(together[7], searcher.search(starts[7:8], 4)[0])
    np.testing.assert_array_equal(model.score(searcher.table_of(together[0].values)), together[0].scores)


def test_populations_merge_into_one_front_in_any_order(study):
    model, train, test = study
    searcher = Searcher(model.score, train, SearchSettings(generations=3, population=10))
    values = searcher.values_of(test)
    fronts = searcher.search([Start(values[searcher.scores(values).argmin()], n) for n in range(4)], 0)
    merged = merge(fronts)
    assert not same(fronts[0], fronts[1])
    assert same(merged, merge([merge(fronts[2:]), *fronts[::-1]]))
    for front in fronts:
        assert (merged.objectives[:, None] <= front.objectives).all(axis=2).any(axis=0).all()


def test_rows_of_another_table_are_refused(study):
    model, train, test = study
    with pytest.raises(InputError, match="same columns"):
        Searcher(model.score, train, SearchSettings()).values_of(test.select(["x1"], []))


@pytest.mark.parametrize("learner", [NaiveBayes(), FairNetwork(), FairForest(n_estimators=5)])
@pytest.mark.parametrize("knows_unread", [False, True])
def test_variations_are_the_scores_of_the_varied_tables(study, learner, knows_unread):
    _, train, test = study
    model = learner.fit(FitCache(train), 0)
    unread = ("gender", "race") if knows_unread and not learner.predicts_from_sensitive else ()
    variations = Variations(model.score, test, unread)
    np.testing.assert_array_equal(variations.own_scores, model.score(test))
    shuffles = np.array([random_stream(seed).permutation(len(test.label)) for seed in range(3)])
    for position, column in enumerate(columns_of(test)):
        for shuffle, scores in zip(shuffles, variations.scores(position, column, shuffles), strict=True):
            matrix = as_matrix(test)
            matrix[position] = matrix[position, shuffle]
            np.testing.assert_array_equal(scores, model.score(from_matrix(test, matrix)))


def test_flips_do_not_depend_on_the_memory_limit(study, monkeypatch):
    model, _, test = study
    whole = flips(Answers.alike(model.score), test, "race", FAVOURABLE)
    monkeypatch.setattr("forseti_dist.explain.search.recourse.MOST_SCORES_AT_ONCE", 100)
    assert whole.flipped.any()
    assert same(whole, flips(Answers.alike(model.score), test, "race", FAVOURABLE))


def test_importance_does_not_depend_on_the_other_columns_or_the_memory_limit(study, monkeypatch):
    model, _, test = study
    every = permutation_importance(Answers.alike(model.score), test, ["auc", "kl_gender"], 5, 0)
    monkeypatch.setattr("forseti_dist.explain.core.importance.MOST_SCORES_AT_ONCE", 2 * len(test.label))
    monkeypatch.setattr("forseti_dist.explain.core.importance._MOST_SETS_KEPT", 3)
    some = permutation_importance(
        Answers.alike(model.score), test, ["auc", "kl_gender"], 5, 0, columns=["gender", "x2"]
    )
    np.testing.assert_array_equal(some.importance, every.importance[:, [4, 1]])


def binned(table):
    bins = network_bins(table, 5, equal_width=True)
    coded = zip(columns_of(table), bins, encode(bins, columns_of(table)), strict=True)
    columns = [Column(column.name, codes.astype(np.int32), tuple(rule.names())) for column, rule, codes in coded]
    return Table(tuple(columns[:-2]), tuple(columns[-2:]), table.label)


def fewest_changes(searcher, table, row):
    for count in (1, 2, 3):
        for columns in combinations(range(len(table.features)), count):
            values = list(product(*(np.unique(table.features[column].values) for column in columns)))
            tried = np.tile(row, (len(values), 1))
            tried[:, columns] = values
            if searcher.has_outcome(tried).any():
                return count
    return None


@pytest.mark.parametrize("dataset", ["adult", "compas"])
@pytest.mark.parametrize("learner", [FairNetwork(), FairForest(n_estimators=20, theta=0.3)])
def test_the_sparsest_is_that_of_exhaustive_search(needs, dataset, learner):
    needs(dataset)
    X, y, S, positive = datasets.load(dataset)
    features = tuple(frames.feature_column(name, values) for name, values in X.items())
    table = binned(Table(features, frames.group_columns(S), frames.favourable(y, positive)[0]))
    train, test = table.take(np.arange(4000)), table.take(np.arange(4000, 7000))
    searcher = Searcher(learner.fit(FitCache(train), 0).score, train, SearchSettings(fixed=tuple(S), generations=5))
    values = searcher.values_of(test)
    rows = values[~searcher.has_outcome(values)][:200]
    fronts = searcher.search([Start(row) for row in rows], 0)
    pairs = [(fewest_changes(searcher, train, row), front) for row, front in zip(rows, fronts, strict=True)]
    matches = [front.objectives[:, 2].min(initial=np.inf) == fewest for fewest, front in pairs if fewest]
    assert len(matches) > 50
    assert np.mean(matches) >= 0.99


def test_the_core_loads_neither_pandas_nor_scikit_learn():
    modules = ", ".join(
        f"forseti_dist.explain.{name}"
        for name in ("search.searcher", "search.recourse", "core.importance", "core.tree", "core.weights")
    )
    code = f"import sys, {modules}; assert not {{'pandas', 'sklearn', 'ray'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
