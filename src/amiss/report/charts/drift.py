"""Before and after, for each column that moved."""

from typing import Any

from amiss.report.charts.chart import ORANGE, PALE_BLUE, Chart, named_ticks, spec

_MOST_CHARTS = 40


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
