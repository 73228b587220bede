"""The networks that the models learned."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from forseti_dist.models.networks.learner import FAIR_NODE, LABEL_NODE
from forseti_dist.report.document import Figure, first_of
from forseti_dist.report.drawing.graph import Edge, graph_chart
from forseti_dist.report.drawing.scene import INK, MUTED
from forseti_dist.report.drawing.styles import Style
from forseti_dist.report.sections.view import View

_HUBS = (FAIR_NODE, LABEL_NODE)
_MOST_NODES, _MOST_GRAPHS = 36, 4
_FIXED = "#bdbdbd"


def networks(view: View) -> Iterator[Figure]:
    """Each distinct graph once, the richest first. That of naive Bayes, which is given, only if there is no other."""
    edges = view.shown_part(view.study.networks)
    alike: dict[frozenset, list[pd.DataFrame]] = {}
    for _, own in edges[edges["in_first"].astype(bool)].groupby("label", sort=False):
        alike.setdefault(frozenset(zip(own["parent"], own["child"], strict=True)), []).append(own)
    learned = [graph for graph in alike if any(parent not in _HUBS for parent, _ in graph)] or list(alike)[:1]
    for index, graph in enumerate(sorted(learned, key=len, reverse=True)[:_MOST_GRAPHS]):
        yield _figure(view, alike[graph][0], folded=index > 0)


def _figure(view: View, edges: pd.DataFrame, folded: bool) -> Figure:
    label = edges["label"].iloc[0]
    order = _order(edges, view.dataset.sensitive)
    kept, colour = order[:_MOST_NODES], view.style(label).colour
    kinds = {"feature": Style(MUTED), "sensitive": Style(INK, 1, hollow=True), "label": Style(INK, 3)}
    nodes = {
        node: kinds["label" if node in _HUBS else "sensitive" if node in view.dataset.sensitive else "feature"]
        for node in kept
    }
    arrows = [
        Edge(row.parent, row.child, _FIXED, 0.5)
        if row.parent in _HUBS
        else Edge(row.parent, row.child, colour, 0.3 + 1.1 * row.share, 0.35)
        for row in edges.sort_values("parent", key=lambda parents: ~parents.isin(_HUBS), kind="stable").itertuples()
        if row.parent in nodes and row.child in nodes
    ]
    caption = (
        f"The network of {label} on {view.name}, in the first repetition. Grey edges come from the label or the "
        "fair label; "
        "of the others, a thicker one was there in more of the first "
        f"repetitions.{first_of(len(kept), len(order), 'nodes')}"
    )
    legend = {name: style for name, style in kinds.items() if style in nodes.values()}
    return Figure(f"{view.name}-network-{label}", caption, graph_chart(nodes, arrows, legend), folded)


def _order(edges: pd.DataFrame, sensitive: list[str]) -> list[str]:
    """The hubs, then depth first from the sensitive attributes, which keeps linked nodes near each other."""
    pairs = list(zip(edges["parent"], edges["child"], strict=True))
    degrees = Counter(node for pair in pairs for node in pair)
    order = [hub for hub in _HUBS if hub in degrees]
    waiting = sorted(degrees, key=lambda node: (node in sensitive, degrees[node]))
    while waiting:
        if (node := waiting.pop()) not in order:
            order.append(node)
            waiting += [other for pair in pairs if node in pair for other in pair]
    return order
