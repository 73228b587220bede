"""Charts drawn by Matplotlib, which only this package imports. It never uses pyplot, and restores `rcParams`."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from forseti_dist.report.charts import FAINT, INK, MUTED, Chart, Graph, Heatmap, PlaneChart, RowChart
from forseti_dist.report.drawing import graph, heatmap, planes, rows
from forseti_dist.report.drawing.text import TEXT_SIZE, font_families

_DRAWERS: dict[type, Callable[[Any], Figure]] = {
    PlaneChart: planes.draw, RowChart: rows.draw, Heatmap: heatmap.draw, Graph: graph.draw,
}  # fmt: skip
_STYLE = {
    "text.parse_math": False, "text.color": INK, "font.size": TEXT_SIZE, "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.edgecolor": MUTED, "axes.linewidth": 0.6, "axes.spines.top": False, "axes.spines.right": False,
    "axes.labelcolor": INK, "axes.titlesize": 7.5, "axes.titlelocation": "left", "axes.titley": 1.0,
    "grid.color": FAINT, "grid.linewidth": 0.5, "legend.frameon": False, "lines.markeredgewidth": 0.7,
    "svg.fonttype": "none", "pdf.fonttype": 42,  # text stays text, and journals refuse Type 3 fonts
}  # fmt: skip
_MISSING_LETTER = "Glyph "  # how Matplotlib's warning starts, of which it gives one for each


def to_figure(chart: Chart) -> Figure:
    with _styled():
        return _DRAWERS[type(chart)](chart)


def to_files(name: str, chart: Chart, with_pdf: bool = True) -> tuple[str, bytes, bool]:
    """The SVG, the PDF, and whether no font has some letter. The name keeps a page's SVG ids apart, and steady."""
    svg, pdf = io.StringIO(), io.BytesIO()
    with _styled({"svg.hashsalt": name}) as caught:
        figure = _DRAWERS[type(chart)](chart)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        if with_pdf:
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue(), any(str(each.message).startswith(_MISSING_LETTER) for each in caught)


@contextmanager
def _styled(more: dict[str, Any] | None = None) -> Iterator[list[warnings.WarningMessage]]:
    style = _STYLE | {"font.family": font_families()} | (more or {})
    with matplotlib.style.context(["default", style]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_LETTER)
        yield caught
