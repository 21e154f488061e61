"""Precision against recall, for each method compared."""

from itertools import cycle
from typing import Any

from amiss.report.charts.chart import DISTINCT, MUTED, ORANGE, Chart, Spec, label, spec, trace
from amiss.report.text.evaluation import best_first

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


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
