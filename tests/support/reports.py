"""Studies to draw, made up rather than run, and the means to read a report."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import forseti_dist
from forseti_dist.report.writing import write_report
from forseti_dist.store import open_store

AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    r"$x^2$ & 50% #1_{a}\input~",
    "=1+1",
    "[a]*--../b",
    '(é) "Łódź"',
    "公平 θ",
]


def results_table(models, repetitions=12, datasets=("table",)):
    """Each model is a little fairer and less accurate than the one before."""
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([datasets, range(repetitions), models], names=["dataset", "repetition", "model"])
    table = index.to_frame(index=False)
    place = table["model"].map({name: at / len(models) for at, name in enumerate(models)})
    means = {
        "accuracy": 0.9 - 0.2 * place,
        "balanced_accuracy": 0.88 - 0.2 * place,
        "positive_rate": 0.4 + 0 * place,
        "intersectional_parity": 0.5 + 0.4 * place,
    }
    return table.assign(**{name: mean + random.normal(0, 0.01, len(table)) for name, mean in means.items()})


def compared(table, out, **options):
    return forseti_dist.compare(table, {"design": "independent"}, out, **options)


def with_explanations(study, columns=("x1", "x2", "gender")):
    random, dataset = np.random.default_rng(0), study.blueprint.datasets[0].name
    tables = {name: [] for name in ("importance", "ice", "counterfactuals", "recourse", "rules")}
    for arm in study.blueprint.arms[:3]:
        made = {
            "importance": _importance(random, columns),
            "ice": _ice(random, columns),
            "counterfactuals": _counterfactuals(columns),
            "recourse": _recourse(random),
            "rules": pd.DataFrame({"rule": [f"{columns[0]} <= 2", f"{columns[0]} > 2"], "rows": [40, 60]}).assign(
                positive_rate=[0.125, 0.75]
            ),
        }
        for name, table in made.items():
            tables[name].append(table.assign(dataset=dataset, model=arm.model, setting=arm.setting))
    found = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
    found["label_correlations"] = pd.DataFrame(
        {"dataset": dataset, "column": columns, "correlation": np.linspace(0.5, -0.3, len(columns))}
    )
    return replace(study, explanations=found)


def drawn(study, folder):
    with open_store(folder, "study") as store:
        write_report(study, store)
    return folder


def page_of(folder):
    return (folder / "report.html").read_text("utf-8")


def texts_of(svg):
    return [each.text for each in ElementTree.parse(svg).iterfind(".//{*}text")]


def _importance(random, columns):
    ways = [("permutation", "balanced_accuracy", repeat) for repeat in range(5)] + [("kl", "", 0), ("tree", None, 0)]
    rows = [(*way, name, 0.2 / (1 + at) + random.normal(0, 0.01)) for way in ways for at, name in enumerate(columns)]
    return pd.DataFrame(rows, columns=["method", "metric", "repeat", "column", "importance"])


def _ice(random, columns):
    points = [(columns[0], str(x), x, x) for x in np.linspace(-2, 2, 9)]
    points += [(columns[-1], "female", np.nan, -0.5), (columns[-1], "male", np.nan, 0.5)]
    rows = [
        (column, row, value, position, 1 / (1 + np.exp(offset - effect)))
        for row, offset in enumerate(random.normal(size=60))
        for column, value, position, effect in points
    ]
    return pd.DataFrame(rows, columns=["column", "row", "value", "position", "score"])


def _counterfactuals(columns):
    """Candidate k changes every other column from k on, and none changes the last."""
    rows = [
        (row, candidate, name, f"old{at}", f"{'new' if changed else 'old'}{at}", changed)
        for row in (7, 19)
        for candidate in range(2)
        for at, name in enumerate(columns)
        for changed in [at % 2 == candidate and name != columns[-1]]
    ]
    table = pd.DataFrame(rows, columns=["row", "candidate", "column", "original", "value", "changed"])
    return table.assign(score=0.625, o1=0.0, o2=0.25, o3=1, o4=0.125)


def _recourse(random):
    table = pd.DataFrame({"attribute": "gender", "group": ["female", "male"], "rows": [120, 25]})
    measures = ("share_with_counterfactual", "mean_changes", "mean_distance", "flip_rate")
    return table.assign(**{name: random.random(2) for name in measures}, p_share=0.03, p_changes=np.nan)
