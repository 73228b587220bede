"""How many independent rows a weighted figure is worth. Nothing here changes if all weights are scaled alike."""

import numpy as np

from forseti_dist.data.table import Floats

_ROUNDING = 1e-9


def divisor(values: Floats) -> Floats:
    """For a numerator that is 0 wherever these are."""
    return np.where(values > 0, values, 1)


def effective_size(total: Floats, squares: Floats) -> Floats:
    """Kish's (1965), from the sums of the weights and of their squares. Rounded, so that one row is worth just 1."""
    return np.round(total**2 / divisor(squares), 9)


def effective_terms(
    part: Floats, whole: Floats, part_squares: Floats, squares: Floats, heaviest: Floats | None = None
) -> tuple[Floats, Floats]:
    """A weighted rate as the counts of independent rows that would vary as much (after Korn and Graubard 1998).

    Kish's size is too large where the rarer outcome has the heavier rows, so each outcome goes by its own weights.
    Each is lent a row of the usual weight, since a few rows may all agree. A small group that happens to lack its heavy
    rows is both off and too sure, so intervals and tests lend a row of the `heaviest` kind, and stop at Kish's size.
    """
    usual, value = divisor(squares) / divisor(whole), part / divisor(whole)
    lent = usual if heaviest is None else np.maximum(heaviest, usual)
    yes = (part_squares + lent**2) / (part + lent)
    no = (squares - part_squares + lent**2) / (whole - part + lent)
    rows = np.round(whole / np.maximum(yes * (1 - value) + no * value, 0 if heaviest is None else usual), 9)
    return value * rows, rows


def heaviest_kind(cells: Floats, squares: Floats, axis: int) -> Floats:
    """The largest of the cells' usual weights. One that holds nothing but rounding has none."""
    is_filled = cells > _ROUNDING * cells.sum(axis=axis, keepdims=True)
    return (is_filled * squares / divisor(cells)).max(axis=axis)


def whole_rows(rows: Floats) -> np.ndarray:
    """Effective sizes, for drawing from."""
    return np.maximum(np.rint(rows), rows > 0).astype(np.int64)
