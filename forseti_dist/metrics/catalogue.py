"""What the columns of a table of results are: each metric's declaration, by name."""

from collections.abc import Collection, Iterable

from forseti_dist.metrics.definitions import (
    INDIVIDUAL,
    PER_ATTRIBUTE,
    PERFORMANCE,
    TIMINGS,
    Metric,
    metric_names,
    metrics_between,
)

_UNDECLARED = Metric(None, None, "")
_SECONDS = Metric(None, "lower", "seconds")
# These follow from the counts that every stored trial has.
_DERIVED = PERFORMANCE["precision"], PER_ATTRIBUTE["fpr"], PER_ATTRIBUTE["pp"]


class Catalogue(dict[str, Metric]):
    def __missing__(self, name: str) -> Metric:
        """A column from elsewhere has no direction, and is not about fairness."""
        return _UNDECLARED

    def among(self, names: Iterable[str]) -> Catalogue:
        return Catalogue({name: self[name] for name in names})


def catalogue_for(attributes: Iterable[str]) -> Catalogue:
    """All that a trial gives on data with these sensitive attributes."""
    attributes = tuple(attributes)
    between = {name: each.metric for name, each in metrics_between(attributes).items()}
    declared = Catalogue(PERFORMANCE | between | INDIVIDUAL | dict.fromkeys(TIMINGS, _SECONDS))
    return declared.among([*metric_names(attributes), *INDIVIDUAL, *TIMINGS]) if attributes else declared


def required(metrics: Catalogue, asked: Collection[str]) -> list[str]:
    """Those without which a stored trial runs again, when a job asks about some of them."""
    spared = {*derived(metrics), *(name for name in metrics if metrics[name].needs_probabilities and name not in asked)}
    return [name for name in metrics if name not in spared]


def derived(metrics: Catalogue) -> list[str]:
    """Those that 0.2.0 did not store, but that follow from its counts."""
    return [name for name, metric in metrics.items() if metric in _DERIVED]


def recognised(names: Iterable[str]) -> Catalogue:
    """For names that a user brings without the attributes, such as a table's headers: nothing else tells."""
    ours = catalogue_for(())

    def declared(name: str) -> Metric:
        families = [family for family in PER_ATTRIBUTE if f"{name}_".startswith(f"{family}_")]
        if name not in ours and families:
            return PER_ATTRIBUTE[max(families, key=len)]
        return _SECONDS if name.endswith("_seconds") else ours[name]

    return Catalogue({name: declared(name) for name in names})
