import numpy as np
import pandas as pd
import pytest
from scipy import stats

from forseti_dist import InputError, datasets
from forseti_dist.base.seeds import random_stream
from forseti_dist.data.binning import MOST_BINS, UNKNOWN, network_bins, tree_bins
from forseti_dist.data.download import data_folder
from forseti_dist.data.splits import holdout
from forseti_dist.data.table import Column, Table, intersect


def test_the_generator_follows_algorithm_3_2():
    X, y, S, _ = datasets.make_synthetic(200_000, separability=1.5, random_state=1)
    assert (S["gender"] == "male").mean() == pytest.approx(0.5, abs=0.01)
    assert (y == (X.sum(axis=1) >= X.sum(axis=1).median())).all()
    assert X[["x1", "x2"]].groupby(S["gender"]).mean().to_numpy() == pytest.approx(
        np.array([[1, 1], [2.5, 2.5]]), abs=0.02
    )
    by_race = X[["x3", "x4"]].groupby(S["race"])
    assert (by_race.mean() - 1).abs().to_numpy() == pytest.approx(np.outer(1.5 * np.arange(5), [1, 1]), abs=0.06)
    assert by_race.std().to_numpy() == pytest.approx(1, abs=0.05)


def test_race_shares_and_signs_are_drawn_anew():
    drawn = [datasets.make_synthetic(2000, random_state=seed) for seed in range(40)]
    shares = [(data.sensitive_features["race"] == "e").mean() for data in drawn]
    signs = {tuple(np.sign(data.X[data.sensitive_features["race"] == "e"][["x3", "x4"]].mean() - 1)) for data in drawn}
    assert np.mean(shares) == pytest.approx(0.2, abs=0.06)
    assert np.std(shares) > 0.08
    assert signs >= {(1, 1), (1, -1), (-1, 1), (-1, -1)}


@pytest.mark.parametrize("informative", [True, False])
def test_only_informative_labels_depend_on_the_groups(informative):
    _, y, S, _ = datasets.make_synthetic(20_000, informative=informative, random_state=2)
    for name in S:
        assert (stats.chi2_contingency(pd.crosstab(S[name], y)).pvalue < 0.001) == informative


def table_of(column, label=None):
    return Table((column,), (), np.zeros(len(column.values), np.uint8) if label is None else label)


@pytest.mark.parametrize("seed", range(10))
def test_a_split_is_a_stratified_partition(seed):
    random = np.random.default_rng(seed)
    rows, share = random.integers(50, 500), random.uniform(0.1, 0.9)
    label = (random.random(rows) < 0.3).astype(np.uint8)
    held = holdout(label, None, share, random_stream(seed))
    assert held.sum() == round(share * rows)
    assert abs(label[held].sum() - share * label.sum()) <= 0.5


@pytest.mark.parametrize("levels", [3, 1000])
def test_intersections_agree_with_pandas(levels):
    codes = np.random.default_rng(0).integers(0, levels, (4, 200))
    group, members = intersect([Column("s", values, tuple(map(str, range(levels)))) for values in codes], 200)
    assert (group == pd.DataFrame(codes.T).groupby([0, 1, 2, 3]).ngroup()).all()
    assert (members[group] == codes.T).all()


@pytest.mark.parametrize("seed", range(30))
def test_quantile_bins_keep_order_and_none_is_empty(seed):
    random = np.random.default_rng(seed)
    values = (random.pareto(1, random.integers(2, 500)) * random.choice([0.2, 3, 100])).round()
    most, column = int(random.integers(2, 40)), Column("x", values)
    (rule,) = tree_bins(table_of(column), most)
    codes = rule.encode(column)
    assert len(np.unique(codes)) == rule.size <= most
    assert rule.size == len(np.unique(values)) or rule.size > most / 2
    assert (np.diff(codes[np.argsort(values)].astype(int)) >= 0).all()


def test_a_common_value_takes_one_bin_and_the_rest_share_the_others():
    column = Column("gain", np.concatenate([np.zeros(920), np.arange(1.0, 81)]))
    (rule,) = network_bins(table_of(column), 5, equal_width=False)
    assert np.bincount(rule.encode(column)).tolist() == [920, 20, 20, 20, 20]


def test_neighbouring_floats_get_their_own_bins():
    column = Column("x", np.array([1.0, np.nextafter(1.0, 2)]))
    assert tree_bins(table_of(column), 5)[0].encode(column).tolist() == [0, 1]


def test_categories_are_learned_from_the_training_rows_and_the_rarest_are_pooled():
    levels = tuple(f"c{index:04}" for index in range(1000))
    training = Column("c", np.concatenate([np.arange(999), np.full(5, 998)]), levels)
    (rule,) = network_bins(table_of(training), 5, equal_width=False)
    assert rule.size == MOST_BINS
    assert rule.encode(Column("c", np.array([998, 997, 996, 999, -1]), levels)).tolist() == [
        0,
        253,
        253,
        UNKNOWN,
        UNKNOWN,
    ]


def test_adult_has_its_published_counts(needs):
    needs("adult")
    X, y, S, positive = datasets.load("adult")
    assert X.shape == (48_842, 8)
    assert (y == positive).sum() == 11_687
    assert S["sex"].value_counts().to_dict() == {"Male": 32_650, "Female": 16_192}
    assert X["workclass"].isna().sum() == 2_799


def test_compas_has_its_published_counts_and_not_reoffending_is_favourable(needs):
    needs("compas")
    X, y, S, positive = datasets.load("compas")
    assert X.shape == (7_214, 6)
    assert (y != positive).sum() == 3_251
    assert (S["race"] == "African-American").sum() == 3_696


@pytest.fixture
def edited_compas(needs, tmp_path, monkeypatch):
    needs("compas")
    name = "compas-scores-two-years.csv"
    text = (data_folder() / name).read_text("utf-8")

    def load(edit):
        (tmp_path / name).write_bytes(edit(text))
        monkeypatch.setenv("FORSETI_DATA", str(tmp_path))
        return datasets.load("compas")

    return load


@pytest.mark.parametrize("content", [b"<html>Not found</html>", b"", b"age,two_year_recid\n1,0\n"])
def test_another_file_under_the_name_is_refused(edited_compas, content):
    with pytest.raises(InputError, match=r"no rows|unknown column|is HTML"):
        edited_compas(lambda _: content)


def test_a_shortened_file_is_used_and_pointed_out(edited_compas):
    with pytest.warns(UserWarning, match="99 rows, and not the published 7,214"):
        assert len(edited_compas(lambda text: "\n".join(text.splitlines()[:100]).encode()).y) == 99


def test_a_file_that_went_through_a_spreadsheet_reads_the_same(edited_compas):
    clean = edited_compas(str.encode)
    saved = edited_compas(lambda text: text.replace("Male,", "Male ,", 9).replace(",", ";").encode("utf-16"))
    assert all(ours.equals(theirs) for ours, theirs in zip(clean[:3], saved[:3], strict=True))
