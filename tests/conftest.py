import os
import signal

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from forseti_dist import datasets
from forseti_dist.cli import app
from forseti_dist.data.download import data_folder
from forseti_dist.data.public import DATASETS

# Without it scikit-learn skips one of its estimator checks. SciPy reads it when first imported.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.fixture
def needs():
    """Skip unless a dataset's files are at hand. Tests never download them."""

    def check(name):
        absent = [file.name for file in DATASETS[name].files if not (data_folder() / file.name).exists()]
        if absent:
            pytest.skip(f"needs {' and '.join(absent)} in the folder that FORSETI_DATA names")

    return check


@pytest.fixture
def published():
    path = data_folder().parent / "published" / "synthetic-informative.csv"
    if not path.exists():
        pytest.skip("needs the thesis's results as published/synthetic-informative.csv beside FORSETI_DATA")
    return path


@pytest.fixture
def people():
    """X with number and text columns, y, and two sensitive attributes."""
    X, y, S, _ = datasets.make_synthetic(600, random_state=7)
    grade = (X["x1"] + X["x3"]).round().clip(0, 4).map(dict(enumerate("caebd")))
    return X.assign(grade=grade.astype(str)), y, S


@pytest.fixture
def job():
    return {
        "data": {"synthetic": {"rows": 300}},
        "repetitions": 6,
        "models": {
            "nb": {"kind": "naive_bayes"},
            "bn": {"kind": "fair_bn", "restarts": 1},
            "forest": {"kind": "fair_forest", "n_estimators": 10},
        },
        "hypotheses": [{"metric": "intersectional_parity", "better": "bn", "than": "nb"}],
    }


@pytest.fixture
def forseti(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    YAML().dump(job, tmp_path / "small.yaml")
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def loans():
    """A table as a user would bring it."""
    random = np.random.default_rng(5)
    rows = 240
    sex, income = random.choice(["Male", "Female"], rows), random.lognormal(8, 0.8, rows).round(2)
    merit = np.log(income) + 0.6 * (sex == "Male") + random.normal(0, 0.6, rows)
    return pd.DataFrame(
        {
            "income": np.where(random.random(rows) < 0.05, np.nan, income),
            "age": random.integers(18, 70, rows),
            "insurance": random.choice(["None", "NA", "Privé"], rows),
            "region": random.integers(1, 5, rows),
            "sex": sex,
            "approved": np.where(merit > 8.3, "yes", "no"),
        }
    )
