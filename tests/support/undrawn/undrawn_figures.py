"""Stands in for `report.figure_files`. Matplotlib takes most of a small study's time, and few tests look at figures."""

from contextlib import nullcontext
from html import escape


def drawing(charts):
    """Each SVG holds its chart's texts, for the tests that search a study's files."""
    svgs = {name: "".join(f"<text>{escape(text)}</text>" for text in _texts(chart)) for name, chart in charts.items()}
    return nullcontext((name, (f'<svg display="none">{svg}</svg>', b"", False)) for name, svg in svgs.items())


def _texts(part):
    if isinstance(part, str):
        yield part
    elif isinstance(part, dict):
        yield from _texts(list(part.items()))
    elif isinstance(part, (list, tuple)):
        for each in part:
            yield from _texts(each)
