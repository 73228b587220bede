import os

import pytest

from forseti_dist import datasets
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
