"""How trials are batched hangs on the workers, so no digit may hang on which models are measured together."""

import numpy as np
import pandas as pd
import pytest
from helpers import run_here, untimed


def people(rng, groups):
    a, b, x = rng.integers(0, groups, 900), rng.integers(0, 2, 900), rng.normal(size=900)
    y = x + b + rng.normal(size=900) > 0.5
    return pd.DataFrame(
        {"x": x, "a": a, "b": b, "y": y, "w": rng.lognormal(size=900), "home": rng.integers(0, 400, 900)}
    )


RESPLITS = {"data.generator": None, "data.frame": people(np.random.default_rng(0), 9)}


@pytest.mark.parametrize(
    "more", [{}, RESPLITS, RESPLITS | {"data.weight": "w"}, {"data.weight": "w", "split.group": "home"}]
)
def test_a_model_alone_gives_what_it_gives_among_others(tmp_path, more):
    data = {"generator": {"kind": people, "groups": [2, 9, 20]}, "label": "y", "sensitive": ["a", "b"], "features": "x"}
    job = {"data": data, "repetitions": 3, "models": {"nb": {"kind": "naive_bayes"}}, "reference": "nb"}
    alone = run_here(job, tmp_path / "alone", **more).results
    job["models"] |= {f"other_{size}": {"kind": "logistic", "C": size} for size in np.arange(1, 10).tolist()}
    together = run_here(job, tmp_path / "together", **more).results.query("model == 'nb'").reset_index(drop=True)
    differing = [name for name, values in untimed(alone).items() if not values.equals(together[name])]
    assert differing == []
