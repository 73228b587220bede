"""References that models are read against."""

from forseti_dist.data.table import Floats, Table
from forseti_dist.learners.base import Learner, Rows


class Labels(Learner):
    """The test labels themselves: how fair the data is."""

    def fit(self, train: Rows, seed: int, threads: int = 1) -> "Labels":
        return self

    def score(self, table: Table, threads: int = 1) -> Floats:
        return table.label.astype(float)
