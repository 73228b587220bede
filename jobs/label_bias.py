"""People whose fair label is known, and whose recorded label is biased against one group."""

import numpy as np
import pandas as pd


def draw(rng: np.random.Generator, rows: int = 2000, bias: float = 0.3, proxy: float = 1.0) -> pd.DataFrame:
    """The fair label is as common in both groups. `bias` is the share of its 1s that the minority's records lose.

    Three features measure merit with noise. Two more tell the group, by `proxy` standard deviations.
    """
    is_minority, merit = rng.random(rows) < 0.4, rng.normal(size=rows)
    fair = merit + rng.normal(0, 0.3, rows) > 0
    is_denied = is_minority & (rng.random(rows) < bias)
    return pd.DataFrame(
        {
            **{f"test_{number}": merit + rng.normal(0, 0.8, rows) for number in (1, 2, 3)},
            **{f"proxy_{number}": rng.normal(proxy * is_minority) for number in (1, 2)},
            "group": np.where(is_minority, "minority", "majority"),
            "recorded": fair & ~is_denied,
            "fair": fair,
        }
    )
