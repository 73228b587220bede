"""One pass over the rows, for the rule that does not read the group."""

import numpy as np
from numpy.typing import NDArray

from forseti_dist.base.compiled import FLOAT, INT, array, kernel


@kernel(
    array(np.float32, 2),
    array(np.float64),
    array(np.int64),
    array(np.float64),
    array(np.bool_),
    array(np.float64),
    FLOAT,
    INT,
)
def smoothed_sums(
    membership: NDArray,
    chance: NDArray,
    cell: NDArray,
    weight: NDArray,
    kept: NDArray,
    values: NDArray,
    width: float,
    stride: int,
) -> tuple[float, NDArray, NDArray, NDArray]:
    """The smoothed worth of those accepted; their mass by cell, as expected and as found; and the first's curvature.

    `kept` rows are accepted whatever they are worth. Curvature costs the square of the cells, so it is taken from
    every `stride`th row.
    """
    cells = len(values)
    total, expected, found = 0.0, np.zeros(cells), np.zeros(cells)
    curvature, joint = np.zeros((cells, cells)), np.empty(cells)
    for row in range(len(cell)):
        if_no = if_yes = 0.0
        for at in range(0, cells, 2):
            if_no += membership[row, at] * values[at]
            if_yes += membership[row, at + 1] * values[at + 1]
        yes, mass = chance[row], weight[row]
        worth = if_no + yes * (if_yes - if_no)
        if kept[row] or worth >= width:
            total += mass * worth
        elif worth <= -width:
            continue
        else:
            if row % stride == 0:
                for at in range(cells):
                    joint[at] = membership[row, at] * (yes if at % 2 else 1 - yes)
                for at in range(cells):
                    factor = joint[at] * mass * stride / (2 * width)
                    for other in range(cells):
                        curvature[at, other] += factor * joint[other]
            share = 0.5 + worth / (2 * width)
            total += mass * width * share * share
            mass *= share
        found[cell[row]] += mass
        for at in range(0, cells, 2):
            expected[at] += mass * (1 - yes) * membership[row, at]
            expected[at + 1] += mass * yes * membership[row, at + 1]
    return total, expected, found, curvature
