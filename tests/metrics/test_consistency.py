import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from forseti_dist.data.table import Column
from forseti_dist.metrics.consistency import consistency, permuted_consistency


def by_definition(numbers, categories, decisions):
    standard = scale(numbers)
    squared = ((standard[:, None] - standard) ** 2).sum(axis=2) + (categories[:, None] != categories).sum(axis=2)
    wanted, gaps = min(5, len(decisions) - 1), []
    for row, distances in enumerate(squared.round(9)):
        distances, others = np.delete(distances, row), np.delete(decisions, row)
        last = np.sort(distances)[wanted - 1]
        nearer = others[distances < last]
        mean = (nearer.sum() + (wanted - len(nearer)) * others[distances == last].mean()) / wanted
        gaps.append(abs(decisions[row] - mean))
    return 1 - np.mean(gaps)


def columns(numbers, categories=()):
    levels = tuple(map(str, range(50)))
    return [*(Column("n", v) for v in numbers.T), *(Column("c", v, levels) for v in np.transpose(categories))]


@pytest.mark.parametrize("seed", range(20))
def test_ties_share_their_place_in_any_row_order(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([2, 5, 40, 300, 700]))
    numbers = random.normal(size=(rows, random.integers(1, 4))).round(random.integers(0, 3))
    categories = random.integers(0, random.choice([2, 5, 50]), (rows, random.integers(0, 4)))
    accepted = numbers[:, 0] + random.normal(size=(3, rows)) > 0
    found = consistency(columns(numbers, categories), accepted)
    assert found == pytest.approx([by_definition(numbers, categories, each.astype(float)) for each in accepted])
    order = random.permutation(rows)
    assert (consistency(columns(numbers[order], categories[order]), accepted[:, order]) == found).all()


def test_it_agrees_with_scikit_learns_neighbours_and_a_sample_comes_close():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(12_000, 6)) * [1, 10, 100, 1, 1, 1]
    accepted = numbers[:, 0] + random.normal(size=(1, len(numbers))) > 0
    nearest = NearestNeighbors(n_neighbors=5).fit(scale(numbers)).kneighbors(return_distance=False)
    expected = 1 - np.abs(accepted[0] - accepted[0][nearest].mean(axis=1)).mean()
    assert consistency(columns(numbers), accepted) == pytest.approx([expected])
    sampled = {consistency(columns(numbers), accepted, 1000, threads).item() for threads in (1, 2, 7)}
    assert list(sampled) == pytest.approx([expected], abs=0.02)


def test_random_decisions_score_the_floor_whatever_the_gaps_and_infinities():
    random = np.random.default_rng(0)
    numbers = random.choice([np.nan, np.inf, -np.inf, 1e308, *random.normal(size=50)], (500, 3))
    accepted = np.array([random.permutation(500) < 150 for _ in range(200)])
    assert consistency(columns(numbers), accepted).mean() == pytest.approx(permuted_consistency(0.3, 500), abs=0.003)


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_that_single_precision_cannot_tell_apart_are_exact_on_any_threads(seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(30, 9)).repeat(80, axis=0) + random.normal(0, 1e-8, (2400, 9))
    accepted, standard = random.random((1, len(numbers))) < 0.5, scale(numbers)
    nearest = NearestNeighbors(n_neighbors=5, algorithm="kd_tree").fit(standard).kneighbors(return_distance=False)
    expected = 1 - np.abs(accepted[0] - accepted[0][nearest].mean(axis=1)).mean()
    one, three = (consistency(columns(numbers), accepted, threads=threads) for threads in (1, 3))
    assert one == three == pytest.approx([expected], abs=1e-12)
