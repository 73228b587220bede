"""The interpretable baseline: scikit-learn's CART (Breiman, Friedman, Olshen and Stone 1984) on dummy columns."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forseti_dist.data.table import Column, Floats, Table
from forseti_dist.explain.core.tables import columns_of

DEPTH = 5
_MOST_DUMMIES = 100  # per column, so that a column of names cannot fill the memory
_LARGEST = float(np.finfo(np.float32).max) / 2**32  # scikit-learn sums a column in float32


class Dummy(NamedTuple):
    column: str
    category: str | None  # None for a column of numbers


class Rule(NamedTuple):
    text: str
    rows: int  # each counted once, whatever its weight
    positive_rate: float


class TreeSummary(NamedTuple):
    importances: dict[Dummy, float]  # shares of the fall in entropy, largest first; unused dummies are left out
    rules: list[Rule]  # one per leaf


class _Turn(NamedTuple):
    dummy: Dummy
    threshold: float
    is_above: bool
    takes_missing: bool


def summarise_tree(table: Table, seed: int, max_depth: int = DEPTH, fewest: int = 1) -> TreeSummary:
    """No rule is about fewer than `fewest` rows, or names a category of fewer."""
    from sklearn.tree import DecisionTreeClassifier

    dummies, values = zip(
        *(pair for column in columns_of(table) for pair in _dummies(column, table.weight)), strict=True
    )
    matrix = np.array(values, np.float32)
    model = DecisionTreeClassifier(
        criterion="entropy", max_depth=max_depth, min_samples_leaf=fewest, random_state=seed % 2**32
    )
    model.fit(matrix.T, table.label, table.weight)
    shares = model.feature_importances_
    importances = {dummies[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable") if shares[i] > 0}
    has_gaps = [bool(np.isnan(column).any()) for column in matrix]
    rules = [
        Rule(_text(path), int(model.tree_.n_node_samples[leaf]), float(model.tree_.value[leaf, 0] @ model.classes_))
        for leaf, path in _paths(model.tree_, dummies, has_gaps)
    ]
    return TreeSummary(importances, rules)


def _dummies(column: Column, weight: Floats | None) -> Iterator[tuple[Dummy, NDArray]]:
    if column.levels is None:
        yield Dummy(column.name, None), np.clip(column.values, -_LARGEST, _LARGEST)
        return
    groups = column.as_groups()
    values = groups.values
    counts = np.bincount(values, weight)
    commonest = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_DUMMIES, np.count_nonzero(counts))])
    # Two categories' dummies say the same, and would share their importance at random.
    for level in commonest[-1:] if len(commonest) == 2 else commonest:
        yield Dummy(column.name, (groups.levels or ())[level]), values == level


def _paths(tree: Any, dummies: tuple[Dummy, ...], has_gaps: list[bool]) -> Iterator[tuple[int, list[_Turn]]]:
    open_paths: list[tuple[int, list[_Turn]]] = [(0, [])]
    while open_paths:
        node, path = open_paths.pop()
        if tree.children_left[node] < 0:
            yield node, path
            continue
        feature = tree.feature[node]
        for child, is_above in ((tree.children_right[node], True), (tree.children_left[node], False)):
            takes_missing = has_gaps[feature] and tree.missing_go_to_left[node] != is_above
            open_paths.append((child, [*path, _Turn(dummies[feature], tree.threshold[node], is_above, takes_missing)]))


def _text(path: list[_Turn]) -> str:
    """One condition per column."""
    by_column: dict[str, list[_Turn]] = {}
    for turn in path:
        by_column.setdefault(turn.dummy.column, []).append(turn)
    conditions = [
        _range_text(name, turns) if turns[0].dummy.category is None else _category_text(name, turns)
        for name, turns in by_column.items()
    ]
    return " and ".join(conditions) or "always"


def _category_text(name: str, turns: list[_Turn]) -> str:
    if held := [turn.dummy.category for turn in turns if turn.is_above]:
        return f"{name} is {held[0]}"
    excluded = [str(turn.dummy.category) for turn in turns]
    return f"{name} is not {excluded[0]}" if len(excluded) == 1 else f"{name} is none of ({', '.join(excluded)})"


def _range_text(name: str, turns: list[_Turn]) -> str:
    low = max((turn.threshold for turn in turns if turn.is_above), default=-np.inf)
    high = min((turn.threshold for turn in turns if not turn.is_above), default=np.inf)
    if low == np.inf:  # scikit-learn's split of the missing values from all others
        return f"{name} is missing"
    if low == -np.inf:
        text = f"{name} is not missing" if high == np.inf else f"{name} <= {high:.8g}"
    else:
        text = f"{name} > {low:.8g}" if high == np.inf else f"{low:.8g} < {name} <= {high:.8g}"
    return f"({text} or missing)" if all(turn.takes_missing for turn in turns) else text
