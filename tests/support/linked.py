"""Tables whose columns depend on each other, and pgmpy's answers about them."""

import numpy as np
import pandas as pd
from pgmpy.inference import VariableElimination

SIZES = np.array([2, 3, 3, 2, 3])


def linked_codes(seed, rows=800):
    """Each column copies a mix of earlier ones, or is noise."""
    random = np.random.default_rng(seed)
    codes = random.integers(0, SIZES[:, None], (len(SIZES), rows))
    for node in range(1, len(SIZES)):
        mix = codes[random.integers(0, node)] + codes[random.integers(0, node)] // 2
        codes[node] = np.where(random.random(rows) < 0.55, mix % SIZES[node], codes[node])
    return codes.astype(np.uint8)


def linked_frames(seed):
    codes = linked_codes(seed)
    frame = pd.DataFrame(codes.T, columns=["sex", "race", "a", "b", "c"]).map("v{}".format)
    y = (codes[2] + codes[3] + codes[0] + np.random.default_rng(seed).normal(size=len(frame)) > 2).astype(int)
    return frame[["a", "b", "c"]], y, frame[["sex", "race"]]


def by_pgmpy(network, node, rows):
    inference = VariableElimination(network)
    known = [row.dropna().to_dict() for _, row in rows.iterrows()]
    return [inference.query([node], evidence, show_progress=False).values[1] for evidence in known]
