"""The charts of drift, before against after, and of an evaluation, one method against another."""

from itertools import cycle
from typing import Any

from amiss.report.charts.chart import DISTINCT, MUTED, ORANGE, PALE_BLUE, Chart, Spec, label, named_ticks, spec, trace
from amiss.report.terminal import best_first

_MOST_CHARTS = 40
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def drift_charts(summary: dict[str, Any]) -> dict[str, Chart]:
    """By the column's name."""
    pictured = [moved for moved in summary["moved"] if "bins" in moved][:_MOST_CHARTS]
    return {moved["column"]: _before_and_after(moved) for moved in pictured}


def _before_and_after(moved: dict[str, Any]) -> Chart:
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": moved[key],
            "name": name,
            "marker": {"color": color},
            "hoverinfo": "x+name",
        }
        for key, name, color in (("before", "Normal data", PALE_BLUE), ("after", "This data", ORANGE))
    ]
    x = {"title": "Share of rows", "tickformat": ".0%", "hoverformat": ".1%", "showgrid": True, "nticks": 6}
    y = named_ticks(moved["bins"], 22) | {"autorange": "reversed", "ticklabelstandoff": 6}
    return Chart(moved["column"], moved["change"], spec(bars, 90 + 22 * len(moved["bins"]), x, y, bargap=0.25))


def evaluation_charts(summary: dict[str, Any]) -> dict[str, Chart]:
    data: list[Spec] = []
    for result, color, dash in zip(best_first(summary), cycle((ORANGE, *DISTINCT)), cycle(_DASHES)):
        recall, precision = result["curve"]["recall"], result["curve"]["precision"]
        line = {"color": color, "dash": dash, "shape": "vh", "width": 1.5 if data else 2.5}
        curve = ([0, *recall], [precision[0], *precision])
        data.append(trace(*curve, "lines", label(result["method"]), line=line, hoverinfo="x+y+name"))
    guessing = [summary["anomalies"] / summary["labelled"]] * 2
    data.append(trace([0, 1], guessing, "lines", "guessing", line={"color": MUTED, "width": 1, "dash": "dot"}))
    shares = {"tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.03]}
    x, y = (shares | {"title": title} for title in ("Anomalies found (recall)", "Flags that are right (precision)"))
    caption = (
        "Lowering the limit finds more anomalies and raises more false alarms. The nearer the top right, the better."
    )
    return {"curves": Chart("Finding more against being right", caption, spec(data, 460, x, y))}
