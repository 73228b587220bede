"""The numbers that each kind's method gives in its present version. Run this file to record a new kind or version."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forseti_dist.api.running import prepare
from forseti_dist.execution.trials.evaluate import Trials
from forseti_dist.job.document import JobDocument
from forseti_dist.job.plan import METHOD_VERSION
from forseti_dist.models.kinds import KINDS, model_settings
from forseti_dist.models.learner import FitCache

RECORD = Path(__file__).parents[1] / "tests/models/method_record.json"


def table() -> pd.DataFrame:
    """Numbers with gaps and ties, categories, and two attributes."""
    random, rows = np.random.RandomState(0), 400
    sex, race = random.choice(["f", "m"], rows), random.choice(["a", "b", "c"], rows)
    skill, work = random.normal(size=rows) + (sex == "m"), random.choice(["x", "y", "z"], rows)
    columns = {
        "skill": np.where(random.rand(rows) < 0.05, np.nan, skill),
        "years": random.poisson(4 + (race == "a")),
        "work": work,
        "approved": (skill + (work == "x") + 0.5 * (race == "a") + random.normal(size=rows) > 1).astype(int),
    }
    return pd.DataFrame(columns | {"sex": sex, "race": race})


def entry(settings: dict[str, Any]) -> dict[str, Any]:
    """All that a trial's numbers rest on: its scores, in brief, and the metrics that follow."""
    source = {"frame": table(), "label": "approved", "positive": 1, "sensitive": ["sex", "race"]}
    _, manifest, (data,), _ = prepare(JobDocument.read({"data": source, "models": {"it": settings}}))
    key, (train, test, _) = manifest.datasets[0].keys["it"], data.split(0)
    learner, (row,) = data.trials[key].learner, Trials().run(data, (key,), 0, nullcontext)
    score = learner.fit(FitCache(train), data.model_seed(key, 0)).score(test)
    numbers = {"mean_score": score.mean(), "weighted_score": np.average(score, weights=np.arange(len(score)))}
    numbers |= {name: row[name] for name in manifest.datasets[0].metrics}
    return {
        "versions": [METHOD_VERSION, learner.version],
        "settings": model_settings(learner),
        "numbers": {name: round(float(value), 8) for name, value in numbers.items()},
    }


if __name__ == "__main__":
    entries = json.loads(RECORD.read_text())
    for kind in KINDS:
        now = entry({"kind": kind})
        if entries.get(kind, {}).get("versions") != now["versions"]:  # other numbers need another version
            entries[kind] = now
    lines = (f"{json.dumps(kind)}: {json.dumps(entries[kind])}" for kind in KINDS)
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
