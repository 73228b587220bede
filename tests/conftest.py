import fnmatch
import gc
import os
import signal
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner
from undrawn import undrawn_figures, with_undrawn_figures

from forseti_dist import datasets
from forseti_dist.base.kernel_cache import PACKAGE
from forseti_dist.cli import app
from forseti_dist.data.download import data_folder
from forseti_dist.data.public import DATASETS
from forseti_dist.report import writing

# Without it scikit-learn skips one of its estimator checks. SciPy reads it when first imported.
os.environ["SCIPY_ARRAY_API"] = "1"
# Threads that spin while they wait would take the other test process's core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# So that the copies of the package that a cluster unpacks find the kernels compiled.
os.environ.setdefault("NUMBA_CACHE_DIR", str(PACKAGE / "__pycache__"))

# Started first, so that parallel workers finish together.
LONGEST_FILES = ["test_clusters.py", "test_report_programs.py", "test_ray.py", "test_report.py", "test_faults.py"]


def pytest_collection_modifyitems(items):
    places = {name: place - len(LONGEST_FILES) for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.name, 0))


def pytest_collection_finish():
    """Every full collection of garbage would otherwise look through all the libraries."""
    gc.freeze()


@pytest.fixture(autouse=True)
def undrawn_unless_marked(request):
    """Reports are written whole, but Matplotlib draws their charts only in tests that are marked `figures`.

    The mark's `only` is a pattern for the figures' names, and `pdf=False` leaves their PDF files empty.
    """
    # Not the tests' own `monkeypatch`, which some undo.
    with pytest.MonkeyPatch.context() as patch:
        if (mark := request.node.get_closest_marker("figures")) is None:
            patch.setattr(writing, "drawing", undrawn_figures.drawing)
            patch.setenv("PYTHONPATH", with_undrawn_figures())
        elif mark.kwargs:
            patch.setattr(writing, "drawing", partial(partly_drawn, **mark.kwargs))
        yield


@contextmanager
def partly_drawn(charts, only="*", pdf=True):
    from forseti_dist.report.drawing import to_files

    with undrawn_figures.drawing(charts) as undrawn:
        yield dict(undrawn) | {name: to_files(name, charts[name], pdf) for name in fnmatch.filter(charts, only)}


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
