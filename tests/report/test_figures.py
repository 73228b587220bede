"""Figures as Matplotlib's objects, and the processes that draw them."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import run_here
from matplotlib.figure import Figure
from reports import AWKWARD_NAMES, compared, results_table, texts_of

import forseti_dist
from forseti_dist.report import figure_files
from forseti_dist.report.charts import (
    Axis,
    Heatmap,
    Mark,
    Panel,
    Plane,
    PlaneChart,
    Series,
    Style,
    model_styles,
    row_charts,
)
from forseti_dist.report.drawing import to_figure, to_files

pytestmark = pytest.mark.filterwarnings("error:The report")


def points_of(axes):
    """Of its markers."""
    points = np.concatenate([line.get_xydata() for line in axes.lines if line.get_marker()])
    return sorted(map(tuple, points[np.isfinite(points).all(axis=1)]))


def test_a_study_s_figures_show_its_numbers(job, tmp_path):
    run_here(job, tmp_path)
    study = forseti_dist.open_study(tmp_path, report=False)
    assert isinstance(study, forseti_dist.Study)
    assert all(isinstance(study.plot(name), Figure) for name in study.plot_names())
    (axes,) = study.plot("trade-off").axes
    np.testing.assert_allclose(
        points_of(axes), sorted(zip(study.verdicts["accuracy"], study.verdicts["gap"], strict=True))
    )
    axes = study.plot("performance", dataset="synthetic").axes[0]
    rows = [label.get_text().split()[0] for label in axes.get_yticklabels()]
    means = study.summary.query("metric == 'accuracy'").set_index("model")["mean"]
    assert {rows[round(y)]: x for x, y in points_of(axes)} == means.to_dict()


def test_among_several_datasets_a_mistake_lists_the_choices():
    study = compared(results_table(["a", "b"], datasets=list("wxyz")), None)
    assert study.plot_names()[:2] == ["overview-intersectional-parity", "overview-accuracy"]
    assert study.plot("fairness", dataset="z").axes[0].get_title("left") == "intersectional_parity"
    with pytest.raises(forseti_dist.InputError, match=r"Valid: overview-.* dataset= one of: w, x, y, z\."):
        study.plot("trade-off")
    with pytest.raises(forseti_dist.InputError, match=r"Did you mean 'trade-off'\? Valid: trade-off, effects"):
        study.plot("tradeoff", dataset="w")
    with pytest.raises(forseti_dist.InputError, match="Valid: w, x, y, z"):
        study.plot("trade-off", dataset="v")


def test_an_audit_without_a_folder_has_figures():
    table = pd.DataFrame({"y": [0, 0, 1, 1] * 25, "g": ["a", "b"] * 50, "p": np.linspace(0, 1, 100) ** 2})
    audit = forseti_dist.audit(table, label="y", positive=1, score="p", sensitive="g", draws=0)
    assert audit.plot_names() == ["groups", "fairness-higher-is-better", "fairness-lower-is-better"]
    assert [x for x, _ in points_of(audit.plot("groups").axes[1])] == sorted(audit.groups["positive_rate"])


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_figure_keeps_names_as_text_under_the_user_s_settings_and_leaves_those_alone():
    study = compared(results_table([*AWKWARD_NAMES, r"$\nonsense$"]), None)
    with matplotlib.rc_context({"font.size": 30, "svg.fonttype": "none"}):
        before = dict(dict.items(matplotlib.rcParams))
        for name in ("fairness", "trade-off"):
            study.plot(name).savefig(svg := io.StringIO(), format="svg")
            assert {*AWKWARD_NAMES, r"$\nonsense$"} <= set(texts_of(io.StringIO(svg.getvalue())))
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert study.plot("fairness")._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("values", [[0], [1, 1], [np.nan, np.inf, 0.3], [0.5, 0.5001], [1e-9, 1e9], [-3, 8]])
def test_any_values_get_ticks_that_tell_the_truth(values, log):
    marks = [Mark(0, value, interval=(-np.inf, np.inf)) for value in values]
    plane = Plane(Axis(log=log), Axis(), [Series(values, values, Style(), name="a")])
    for chart in (*row_charts(["a"], [Panel(Axis(log=log), marks)]), PlaneChart([plane], {})):
        (axes,) = to_figure(chart).axes
        axes.figure.draw_without_rendering()
        low, high = axes.get_xlim()
        ticks = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
        assert ticks
        assert [float(each.get_text().replace("−", "-")) for each in ticks] == pytest.approx(
            [each.get_position()[0] for each in ticks]
        )


@pytest.mark.parametrize("diverging", [False, True])
@pytest.mark.parametrize(
    ("value", "flagged", "shown"), [(0.0, False, "0.000"), (0.5, True, "(0.500)"), (np.nan, False, "b")]
)
def test_a_heatmap_needs_no_spread(value, flagged, shown, diverging):
    svg, _, _ = to_files("", Heatmap(["a"], ["b"], np.array([[value]]), "c", diverging, flagged))
    assert shown in texts_of(io.StringIO(svg))


def test_forty_models_all_look_different():
    assert len(set(model_styles(map(str, range(40)), set()).values())) == 40


def test_files_are_the_same_whichever_process_draws_them(monkeypatch):
    charts = {f"f{at}": row_charts(["a"], [Panel(Axis("x"), [Mark(0, at)])])[0] for at in range(3)}
    monkeypatch.setattr(figure_files, "_FIGURES_THAT_REPAY_A_PROCESS", 1)
    made = []
    for cores in (1, 2):
        monkeypatch.setattr(figure_files, "cores", lambda cores=cores: cores)
        with figure_files.drawing(charts) as drawn:
            made.append(dict(drawn))
    assert made[0] == made[1] == {name: to_files(name, chart) for name, chart in charts.items()}


@pytest.mark.figures
def test_a_script_without_a_guard_runs_once_and_only_figures_load_matplotlib(tmp_path):
    results_table(["a", "b"], datasets=list("xyz")).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "script.py").write_text(
        "import sys, forseti_dist, forseti_dist.execution.trials.evaluator\n"
        "from forseti_dist.cli import app\n"
        "app(['compare', 't.csv'], standalone_mode=False)\n"
        "print('LOADED', 'matplotlib' in sys.modules)\n"
        "forseti_dist.compare('t.csv', out='out')\n"
        "print('PYPLOT', 'matplotlib.pyplot' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.endswith("LOADED False\nPYPLOT False\n")
    assert (done.stdout.count("LOADED"), done.stderr) == (1, "")
    assert len(list(tmp_path.glob("out/figures/*.pdf"))) >= 10
