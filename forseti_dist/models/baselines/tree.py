"""The decision tree."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from forseti_dist.base.spec import Whole
from forseti_dist.data.matrix import Design
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import FitCache, Unconstrained, inputs

if TYPE_CHECKING:
    from forseti_dist.models.baselines.cart import Tree


@dataclass(frozen=True)
class FittedTree:
    design: Design
    use_sensitive: bool
    tree: "Tree"

    def score(self, table: Table, threads: int = 1) -> Floats:
        blocks = self.design.compact_blocks(inputs(table, self.use_sensitive))
        return np.concatenate([self.tree.score(block.numbers, block.cells) for block in blocks])


class DecisionTree(Unconstrained):
    """A CART tree: the interpretable baseline."""

    version: ClassVar[int] = 2
    compiled_cores: ClassVar = ("forseti_dist.data.compact", "forseti_dist.models.baselines.cart")

    criterion: Literal["entropy", "gini"] = Field("entropy", description="what a split reduces")
    max_depth: Whole | None = Field(5, ge=1, description="most splits on a path, or null for no limit")
    min_samples_leaf: Whole = Field(1, ge=1, description="fewest training rows in a leaf")

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedTree:
        from forseti_dist.models.baselines.cart import grow_tree

        columns = inputs(train.table, self.use_sensitive)
        design = Design(columns, standardise=False)
        blocks = ((block.numbers, block.cells) for block in design.compact_blocks(columns))
        limits = self.criterion == "entropy", self.max_depth, self.min_samples_leaf
        return FittedTree(
            design, self.use_sensitive, grow_tree(blocks, len(design.names) + 1, train.table.label, *limits)
        )
