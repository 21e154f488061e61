"""What the correlation graph has to show."""

from typing import Any

import numpy as np

from amiss.methods.series.graph.graph import CorrelationGraph, Window
from amiss.methods.series.graph.relations import RELATED
from amiss.report.charts.chart import (
    BLUE,
    DISTINCT,
    FLAGGED,
    INK,
    ORANGE,
    PALE_BLUE,
    Chart,
    label,
    named_ticks,
    segments,
    spec,
    trace,
)
from amiss.report.charts.score_chart import BEHIND, along, shading
from amiss.report.views.gathering import ScanView

_MOST_NAMED = 80
_MOST_NODES_NAMED = 12
_EDGES_EACH = 4
_DASHES = ("solid", "dash", "dot", "dashdot")


def dendrogram_chart(graph: CorrelationGraph, names: list[str]) -> Chart:
    from scipy.cluster.hierarchy import leaves_list

    order, tree = leaves_list(graph.linkage_), graph.linkage_
    places, heights = order.argsort().astype(float).tolist(), np.r_[np.zeros(len(order)), tree[:, 2]]
    left, right = tree[:, :2].astype(int).T
    for one, other in zip(left, right, strict=True):
        places.append((places[one] + places[other]) / 2)
    at = np.array(places)
    x = 1 - segments(heights[left], tree[:, 2], tree[:, 2], heights[right])
    y = segments(at[left], at[left], at[right], at[right])
    data = [trace(x, y, "lines", line={"color": BLUE, "width": 1.3}, hoverinfo="skip")]
    caption = "Two branches join at their average correlation: the further left, the more closely they move together."
    if graph.groups is None:
        dashed = {"color": INK, "width": 1, "dash": "dash"}
        data.append(trace([RELATED] * 2, [-1, len(order)], "lines", line=dashed, hoverinfo="skip"))
        caption += " Those that join left of the dashed line are judged as one group."
    rows = named_ticks(names[j] for j in order) if len(order) <= _MOST_NAMED else {"visible": False}
    rows |= {"range": [len(order), -1], "tickfont": {"size": 10}}
    across = {"title": "Correlation", "range": [1, -0.02], "showgrid": True}
    return Chart(
        "Which signals move together", caption, spec(data, 90 + 12 * min(len(order), _MOST_NAMED), across, rows)
    )


def parting_charts(view: ScanView, parting: dict[str, Any]) -> dict[str, Chart]:
    names, leaver = parting["names"], parting["leaver"]
    normal, worst = (_network(parting, window) for window in parting["windows"])
    lines = [
        trace(parting["places"][view.axis], correlations.round(3), "lines", label(names[partner]), line=line)
        for partner, correlations, line in zip(
            parting["partners"],
            parting["correlations"].T,
            ({"color": color, "dash": dash, "width": 1.4} for color, dash in zip(DISTINCT, _DASHES, strict=False)),
            strict=False,
        )
    ]
    over_time = spec(
        [shading(view.events[0], view.axis), *lines], 280, along(view), {"title": "Correlation"}, yaxis2=BEHIND
    )
    return {
        "normal window": Chart("At a normal time", "A line joins two signals that are moving together.", normal),
        "anomalous window": Chart(
            "During event 1", "A signal that has left the cluster is drawn outside the ring.", worst
        ),
        "correlations": Chart(
            f"How closely {names[leaver]} follows its usual partners",
            "At 1 they move as one, at 0 they are unrelated, and at −1 they mirror each other.",
            over_time,
        ),
    }


def _network(parting: dict[str, Any], window: Window) -> dict[str, Any]:
    """The leaver's group on a ring, in the same order for every window, with the leaver at the top."""
    graph, names, leaver = parting["graph"], parting["names"], parting["leaver"]
    members = np.array([leaver, *graph.partners(leaver)])
    distances, clusters = window.distances[np.ix_(members, members)], window.clusters[members]
    inside = (clusters >= 0) & (clusters == np.bincount(clusters[clusters >= 0], minlength=1).argmax())
    angles = 2 * np.pi * np.arange(len(members)) / len(members)
    x, y = np.where(inside, 1, 1.35) * np.array([np.sin(angles), np.cos(angles)])
    nearest = np.argsort(distances + np.diag(np.full(len(members), np.inf)))[:, : min(_EDGES_EACH, len(members) - 1)]
    one, place = np.nonzero(np.take_along_axis(distances, nearest, 1) <= graph.eps_[graph.groups_[leaver]])
    other, data = nearest[one, place], []
    own = (one == 0) | (other == 0)
    for edges, line in ((~own, {"color": PALE_BLUE, "width": 0.8}), (own, {"color": ORANGE, "width": 1.6})):
        across, up = (segments(axis[one[edges]], axis[other[edges]]) for axis in (x, y))
        data.append(trace(across, up, "lines", line=line, hoverinfo="skip"))
    texts = [label(names[member], 18) for member in members]
    named = (len(members) <= _MOST_NODES_NAMED) | (~inside & ((~inside).sum() <= _MOST_NODES_NAMED))
    look = {"hoverinfo": "text", "cliponaxis": False}
    shown = [text * bool(name) for text, name in zip(texts, named, strict=True)]
    sides = ["top center" if height > 0 else "bottom center" for height in y]
    dots = {"marker": {"color": BLUE, "size": 8}, "textposition": sides[1:]}
    data.append(trace(x[1:], y[1:], "markers+text", text=shown[1:], hovertext=texts[1:], **dots, **look))
    diamond = {
        "marker": FLAGGED | {"size": 13},
        "textposition": "top center",
        "textfont": {"color": ORANGE, "weight": 700},
    }
    data.append(trace(x[:1], y[:1], "markers+text", text=texts[:1], **diamond, **look))
    square = {"visible": False, "range": [-1.55, 1.55]}
    return spec(data, 340, square, square | {"scaleanchor": "x"})
