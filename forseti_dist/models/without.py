"""Any model, with some of the features kept from it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import Field

from forseti_dist.data.recipe import Names
from forseti_dist.data.spelling import spelled_as
from forseti_dist.data.table import Floats, Table
from forseti_dist.models.learner import FitCache, Fitted, Learner, Wrapper

WITHOUT = "without"


@dataclass(frozen=True)
class FittedWithout:
    base: Fitted
    without: tuple[str, ...]

    def score(self, table: Table, threads: int = 1) -> Floats:
        return self.base.score(less(table, self.without), threads)

    def __getattr__(self, name: str) -> Any:
        """Whatever else the base offers, such as its graph or its posterior."""
        if name.startswith("_") or name == "base":  # as pickle asks, before there is one
            raise AttributeError(name)
        return partial(self._call, found) if callable(found := getattr(self.base, name)) else found

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return method(*(less(each, self.without) if isinstance(each, Table) else each for each in arguments))


class Without(Wrapper):
    without: Names = Field(description="features to keep from this model. A list of lists is a sweep")

    @property
    def predicts_from_sensitive(self) -> bool:
        return self.base.predicts_from_sensitive

    @property
    def trains_on_sensitive(self) -> bool:
        return self.base.trains_on_sensitive

    @property
    def is_unconstrained(self) -> bool:
        return self.base.is_unconstrained

    @property
    def only_attribute(self) -> str | None:
        return self.base.only_attribute

    @property
    def has_posterior(self) -> bool:  # type: ignore[override]
        return self.base.has_posterior

    @property
    def seeded_as(self) -> Learner:
        return self.model_copy(update={"base": self.base.seeded_as})

    @property
    def shared_fits(self) -> Hashable:
        return self.base.shared_fits and (self.without, self.base.shared_fits)

    def check(self, sensitive: Sequence[str]) -> None:
        self.base.check(sensitive)

    def fit(self, train: FitCache, seed: int, threads: int = 1) -> FittedWithout:
        rest = train.derive((WITHOUT, self.without), lambda: train.altered(less(train.table, self.without)))
        return FittedWithout(self.base.fit(rest, seed, threads), self.without)


def columns_withheld(learner: Learner) -> Iterator[tuple[str, ...]]:
    """Of it and of its bases."""
    if isinstance(learner, Without):
        yield learner.without
    if isinstance(base := getattr(learner, "base", None), Learner):
        yield from columns_withheld(base)


def less(table: Table, names: Sequence[str]) -> Table:
    return replace(table, features=tuple(each for each in table.features if spelled_as(each.name, names) is None))
