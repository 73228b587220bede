"""The SCAFF tree and forest."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field, PlainValidator

from forseti_dist.base.spec import Number, Whole
from forseti_dist.data.binning import MOST_BINS, Bins, NumberBins, encode, tree_bins
from forseti_dist.data.table import Bytes, Floats, Table, intersect
from forseti_dist.models.learner import FitCache, Weighted

if TYPE_CHECKING:
    from forseti_dist.models.forest.core.forest import Forest

_FEWEST_ROWS_TO_PRUNE = 10_000
_FEATURE_RULES = {"sqrt": math.sqrt, "log2": math.log2}


def _feature_rule(given: object) -> str | int | float | None:
    if given is None or (isinstance(given, str) and given in _FEATURE_RULES):
        return given
    if isinstance(given, Integral) and not isinstance(given, bool) and int(given) >= 1:
        return int(given)
    if isinstance(given, Real) and not isinstance(given, Integral) and 0 < float(given) <= 1:
        return float(given)
    raise ValueError("should be sqrt, log2, a count, a share above 0 and up to 1, or null for all")


FeatureRule = Annotated[str | int | float | None, PlainValidator(_feature_rule)]
_FEATURES_TRIED = "features tried per split: sqrt, log2, a count, a share, or null for all"


@dataclass(frozen=True)
class FittedForest:
    bins: list[Bins]
    forest: "Forest"

    def score(self, table: Table, threads: int = 1) -> Floats:
        is_long = bool(table.features) and table.features[0].rows >= _FEWEST_ROWS_TO_PRUNE
        bins, forest = self._pruned if is_long else (self.bins, self.forest)
        return forest.score(encode(bins, table.features, threads), threads)

    @cached_property
    def _pruned(self) -> tuple[list[Bins], "Forest"]:
        """The same model without the edges that no split uses, each of which costs a pass over its column."""
        if len(self.forest.nodes) > sum(rule.size for rule in self.bins):
            return self.bins, self.forest
        bins, nodes = self.bins.copy(), self.forest.nodes.copy()
        last_left = nodes["cut"].astype(int) - nodes["missing_left"]
        is_split = nodes["left"] != np.concatenate([np.arange(size) for size in self.forest.sizes])
        for feature, rule in enumerate(bins):
            if isinstance(rule, NumberBins):
                own = is_split & (nodes["feature"] == feature) & (last_left >= 0)
                used = np.unique(last_left[own & (last_left < len(rule.edges))])
                nodes["cut"][own] = used.searchsorted(last_left[own]) + nodes["missing_left"][own]
                bins[feature] = NumberBins(rule.edges[used])
        return bins, replace(self.forest, nodes=nodes)


class FairTree(Weighted):
    """One tree whose splits trade AUC for the label against AUC for the sensitive attributes."""

    slow_imports: ClassVar = ("forseti_dist.models.forest.core.forest",)

    theta: Number = Field(0.5, ge=0, le=1, description="weight of fairness, from 0 to 1")
    max_depth: Whole | None = Field(5, ge=1, description="most splits on a path, or null for no limit")
    min_samples_leaf: Whole = Field(1, ge=1, description="fewest training rows in a leaf")
    max_features: FeatureRule = Field(None, description=_FEATURES_TRIED)
    max_bins: Whole = Field(32, ge=2, le=MOST_BINS, description="bins per number column")
    intersectional: bool = Field(False, description="guard the attributes' intersections, not each alone")

    @property
    def trains_on_sensitive(self) -> bool:
        return self.theta > 0

    @property
    def is_unconstrained(self) -> bool:
        return self.theta == 0

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedForest:
        return self._grow(train, seed, threads, trees=1, bootstrap=False)

    def _grow(self, train: FitCache, seed: int, threads: int, trees: int, bootstrap: bool) -> FittedForest:
        from forseti_dist.models.forest.core.forest import grow_forest

        table = train.table

        def bin_columns() -> tuple[list[Bins], Bytes]:
            bins = tree_bins(table, self.max_bins, threads)
            return bins, encode(bins, table.features, threads)

        bins, codes = train.derive(("tree", self.max_bins), bin_columns)
        group, levels = intersect(table.sensitive if self.trains_on_sensitive else (), len(table.label))
        forest = grow_forest(
            codes,
            [rule.size for rule in bins],
            table.label,
            group,
            np.arange(len(levels))[:, None] if self.intersectional else levels,
            np.random.PCG64(seed).random_raw(trees),
            theta=self.theta,
            max_depth=self.max_depth,
            max_features=self._features_tried(len(bins)),
            min_samples_leaf=self.min_samples_leaf,
            bootstrap=bootstrap,
            weight=table.weight,
            threads=threads,
        )
        return FittedForest(bins, forest)

    def _features_tried(self, features: int) -> int:
        rule = self.max_features
        if isinstance(rule, str):
            return max(1, int(_FEATURE_RULES[rule](features)))
        if isinstance(rule, float):
            return max(1, int(rule * features))
        return min(rule or features, features)


class FairForest(FairTree):
    """A random forest of fair trees."""

    max_features: FeatureRule = Field("sqrt", description=_FEATURES_TRIED)
    n_estimators: Whole = Field(100, ge=1, le=1_000_000, description="trees")
    bootstrap: bool = Field(True, description="draw each tree's rows with replacement")

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedForest:
        return self._grow(train, seed, threads, self.n_estimators, self.bootstrap)
