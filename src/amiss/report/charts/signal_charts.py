"""A series' columns: all of them over time, and the responsible ones around each event."""

import numpy as np

from amiss.report.charts.chart import BAND, INK, Chart, Spec, label, named_ticks, plain, spec, trace
from amiss.report.charts.score_chart import BEHIND, along, shading
from amiss.report.views.close_ups import Signal
from amiss.report.views.gathering import ScanView

_FEWEST_COLUMNS, _MOST_COLUMNS = 10, 24
_PANEL, _HEADING = 120, 26  # pixels
_HEAT = [[0, "#f7f9fb"], [0.2, "#eef2f6"], [1 / 3, "#fbd9a5"], [0.6, "#ec8f3c"], [1, "#7d2d04"]]


def heat_chart(view: ScanView) -> Chart:
    parts, names = view.heat["parts"].to_numpy(), [column.name for column in view.schema.features]
    count = np.clip((parts.max(axis=0) >= 1).sum(), _FEWEST_COLUMNS, _MOST_COLUMNS)
    shown = np.argsort(-(parts**4).sum(axis=0), kind="stable")[:count]
    places = view.heat[view.axis].fill_null(strategy="forward").fill_null(strategy="backward")
    scale = {"tickvals": [0.1, 1, 2.4], "ticktext": ["ordinary", "limit", "far beyond"], "outlinewidth": 0}
    above = {"orientation": "h", "thickness": 8, "len": 240, "lenmode": "pixels", "x": 1, "xanchor": "right", "y": 1}
    heat = {
        "type": "heatmap",
        "x": plain(places),
        "z": plain(parts[:, shown].T.round(2)),
        "hovertext": [[label(names[j], 60)] * len(parts) for j in shown],
        "hoverinfo": "x+text",
        "colorscale": _HEAT,
        "colorbar": scale | above | {"yanchor": "bottom"},
        "zmin": 0,
        "zmax": 3,
        "ygap": 2,
    }
    rows = named_ticks((names[j] for j in shown), 20) | {"autorange": "reversed"}
    caption = "The darker a cell, the more that column raised the score at that time."
    caption += f" These are the {len(shown)} most involved of {len(names):,}." * (len(names) > len(shown))
    return Chart("Which columns, and when", caption, spec([heat], 110 + 18 * len(shown), along(view), rows))


def event_chart(view: ScanView, place: int) -> Chart:
    """One panel for each signal, on a shared x axis. A lone signal's gap from what was expected gets one too."""
    signals = view.close_up(view.shown[place])
    first = signals[0]
    axis = "time" if view.axis == "time" or _runs_forward(first) else "row"
    panels = [(label(signal.column.name, 44), signal.column.levels, _lines(signal, axis)) for signal in signals]
    if len(signals) == 1 and first.column.levels is None and first.expected["gap"].is_finite().any():
        gap = trace(first.expected[axis], first.expected["gap"], "lines", line={"color": INK, "width": 1})
        panels.append(("Observed minus expected", None, [gap]))
    x, room, named = along(view, axis) | {"anchor": "free", "position": 0}, _PANEL * len(panels), set()
    figure = spec([shading(view.events[place], axis)], 70 + room, x, {"visible": False}, yaxis2=BEHIND, showlegend=True)
    layout = figure["layout"]
    layout |= {"annotations": [], "plot_bgcolor": "rgba(0,0,0,0)"}
    for number, (heading, levels, lines) in enumerate(panels):
        bottom, top = 1 - (number + 1) / len(panels), 1 - (number * _PANEL + _HEADING) / room
        ticks = {"nticks": 5} if levels is None else named_ticks(levels[:12], 14)
        layout[f"yaxis{number + 3}"] = layout["yaxis"] | ticks | {"domain": [bottom, top], "visible": True}
        for line in lines:
            name = line.get("name")
            legend = {"legendgroup": name, "showlegend": name not in named} if name else {}
            figure["data"].append(line | legend | {"yaxis": f"y{number + 3}"})
            named.add(name)
        corner = {"x": 0, "y": top, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        font = {"color": INK, "size": 12, "weight": 600}
        layout["annotations"].append(corner | {"text": heading, "font": font, "showarrow": False})
    return Chart(f"Event {place + 1}", "", figure)


def _runs_forward(signal: Signal) -> bool:
    return "time" in signal.observed.columns and signal.observed["time"].is_sorted()


def _lines(signal: Signal, axis: str) -> list[Spec]:
    shape = {"shape": "linear" if signal.column.levels is None else "hv"}
    lines = [
        trace(points[axis], points["value"], "lines", name, line=line | shape, legendrank=rank)
        for name, points, line, rank in [
            ("Expected", signal.expected, {"color": "#7fa8d8", "width": 2.4}, 2),
            ("Observed", signal.observed, {"color": "#a83e04", "width": 1.2}, 1),
        ]
        if points["value"].is_finite().any()
    ]
    if signal.normal is None:
        return lines
    corners, look = (
        signal.observed[axis].gather([0, -1, -1, 0]),
        {"fill": "toself", "fillcolor": BAND, "hoverinfo": "skip"},
    )
    return [trace(corners, np.repeat(signal.normal, 2), "none", "Usual", **look), *lines]
