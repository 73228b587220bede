"""Gaussian naive Bayes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from forseti_dist.base.odds import sigmoid
from forseti_dist.base.spec import Number
from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, inputs

if TYPE_CHECKING:
    from forseti_dist.data.compact import Compact


@dataclass(frozen=True)
class _Normals:
    means: Floats  # [class, column]
    variances: Floats

    def log_ratios(self, columns: slice | np.ndarray, values: Floats) -> Floats:
        """Of each row of `values[column, row]`."""
        from forseti_dist.data.compact import weighted_squares

        means, variances = (np.ascontiguousarray(each[:, columns]) for each in (self.means, self.variances))
        return (
            weighted_squares(values, means, [[1], [-1]] / variances) + np.log(variances[0] / variances[1]).sum()
        ) / 2


@dataclass(frozen=True)
class FittedGaussian:
    design: Design
    use_sensitive: bool
    prior_log_odds: float
    normals: _Normals
    by_category: list[Floats]  # for each text column: the log ratio of each indicator, and then of none

    def score(self, table: Table, threads: int = 1) -> Floats:
        blocks = self.design.compact_blocks(inputs(table, self.use_sensitive))
        return sigmoid(np.concatenate([self._log_odds(block) for block in blocks]))

    def _log_odds(self, block: "Compact") -> Floats:
        log_odds = self.prior_log_odds + self.normals.log_ratios(block.number_columns[:-1], block.numbers[:-1])
        for cells, span, ratios in zip(block.cells, self.design.text_spans, self.by_category, strict=True):
            log_odds += ratios.take(cells - span.start, mode="clip")
        return log_odds


class GaussianNaiveBayes(Unconstrained):
    """Gaussian naive Bayes on standardised numbers and indicators of categories."""

    version: ClassVar[int] = 2
    compiled_cores: ClassVar = ("forseti_dist.data.compact",)

    var_smoothing: Number = Field(1e-9, ge=1e-20, le=1e10, description="share of the largest variance added to all")

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedGaussian:
        from forseti_dist.data.compact import by_block

        columns, label = inputs(train.table, self.use_sensitive), train.table.label
        design = Design(columns)
        blocks = list(design.compact_blocks(columns))
        parts, rows = list(zip(blocks, by_block(blocks, label), strict=True)), np.bincount(label)[:, None]
        means = np.sum([block.group_sums(part, 2) for block, part in parts], axis=0) / rows
        variances, held = means * (1 - means), blocks[0].number_columns
        variances[:, held] = np.sum([_squares(b.numbers, means[:, held], part) for b, part in parts], axis=0) / rows

        shares = rows[:, 0] / len(label)
        overall = shares @ variances + shares.prod() * (means[1] - means[0]) ** 2
        normals = _Normals(means, variances + (self.var_smoothing * overall.max() or 1))
        sizes = (span.stop - span.start for span in design.text_spans)
        by_category = [normals.log_ratios(s, np.eye(n, n + 1)) for s, n in zip(design.text_spans, sizes, strict=True)]
        return FittedGaussian(design, self.use_sensitive, np.log(shares[1] / shares[0]), normals, by_category)


def _squares(numbers: Floats, means: Floats, label: np.ndarray) -> Floats:
    """[class, column]: the sums of squares about the classes' means."""
    members = np.array([label == 0, label == 1], float)
    return np.transpose(
        [members @ np.square(line - own.take(label)) for line, own in zip(numbers, means.T, strict=True)]
    )
