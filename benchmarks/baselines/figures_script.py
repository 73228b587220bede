"""A study's stored results as figures like the report's, drawn with Matplotlib and saved as SVG and PDF.

python -m baselines.figures_script STUDY FIGURES OUT
"""

import sys
from itertools import cycle, islice
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

METRICS = ["accuracy", "sp", "eo"]


def boxes(figure: Figure, results: pd.DataFrame) -> None:
    for axes, metric in zip(figure.subplots(1, len(METRICS), sharey=True), METRICS, strict=True):
        values = results.pivot(index="repetition", columns="model", values=metric)
        axes.boxplot(values, tick_labels=values.columns, orientation="horizontal", showfliers=False)
        axes.set_title(metric)


def points(figure: Figure, results: pd.DataFrame) -> None:
    axes = figure.subplots()
    for model, rows in results.groupby("model"):
        axes.scatter(rows["accuracy"].mean(), rows["sp"].mean(), label=model)
    axes.set(xlabel="accuracy", ylabel="sp")
    axes.legend()


def heatmap(figure: Figure, results: pd.DataFrame) -> None:
    axes, cells = figure.subplots(), results[METRICS].corr("spearman")
    figure.colorbar(axes.pcolormesh(METRICS, METRICS, cells))


if __name__ == "__main__":
    results = pd.read_parquet(Path(sys.argv[1], "results.parquet"))
    for index, draw in enumerate(islice(cycle((boxes, points, heatmap)), int(sys.argv[2]))):
        draw(figure := Figure(figsize=(6.5, 3), layout="constrained"), results)
        for ending in ("svg", "pdf"):
            figure.savefig(Path(sys.argv[3], f"{index}.{ending}"))
