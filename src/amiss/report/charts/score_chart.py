"""The scores along the rows, with the limit and the events."""

import polars as pl

from amiss.report.charts.chart import (
    BLUE,
    FLAGGED,
    INK,
    ORANGE,
    PALE_BLUE,
    SHADE,
    Chart,
    Spec,
    label,
    log_axis,
    plain,
    spec,
    trace,
)
from amiss.report.views.gathering import ScanView
from amiss.report.views.points import peaks, run_size

_MOST_SHADED = 500
_MOST_MARKERS = 3000
_LOG_BEYOND = 12  # times the limit

BEHIND = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
"""The second y axis, on which `shading` spans the whole height."""


def along(view: ScanView, axis: str | None = None) -> Spec:
    """The x axis that a series' charts share."""
    if (axis or view.axis) == "row":
        return {"title": "Row", "fixedrange": False, "tickformat": ",d"}
    if view.points["time"].dtype.is_temporal():
        return {"type": "date", "fixedrange": False}
    name = view.schema.with_role("time")[0].name
    return {"title": label(name), "fixedrange": False, "separatethousands": False}


def shading(events: pl.DataFrame, axis: str, name: str | None = None) -> Spec:
    starts, ends = (plain(events[edge + "_row" * (axis == "row")]) for edge in ("start", "end"))
    x = [corner for start, end in zip(starts, ends, strict=True) for corner in (start, start, end, end, start, None)]
    look = {"fill": "toself", "fillcolor": SHADE, "line": {"color": SHADE, "width": 1}, "hoverinfo": "skip"}
    return trace([], [], "lines", name, yaxis="y2", **look) | {"x": x, "y": [0, 1, 1, 0, 0, None] * len(starts)}


def score_chart(view: ScanView) -> Chart:
    series, axis, grouped = view.schema.series, view.axis, view.schema.by is not None
    points = view.points.with_columns(score="height", limit=1.0) if grouped else view.points
    points = points.with_columns(pl.col("limit").fill_nan(None), score=pl.when("judged").then("score"))
    limit, highest = points["limit"].min(), points["score"].max()
    scale: Spec = {"title": "Score (1 = limit)" if grouped else "Score", "nticks": 6}
    if isinstance(limit, float) and isinstance(highest, float) and 0 < _LOG_BEYOND * limit < highest:
        points = points.with_columns(pl.col("score").clip(limit / 30))
        scale = log_axis(scale["title"], 30 * highest / limit)

    def drawn(rows: pl.DataFrame, mode: str, name: str | None, **look: object) -> Spec:
        groups = {"hovertext": [label(group) for group in rows["group"]], "hoverinfo": "x+y+text"} if grouped else {}
        return trace(rows[axis], rows["score"], mode, name, **groups, **look)

    flagged = points.filter("flagged")
    steps = points.filter(pl.col("limit").ne_missing(pl.col("limit").shift()))
    steps = pl.concat([steps, points.tail(1)])
    if series and not grouped:
        data = [drawn(points, "lines", "Score", line={"color": BLUE, "width": 1.2})]
        # The line passes through every point, so it can do without some of the markers.
        flagged = flagged[peaks(flagged["height"].to_numpy(), run_size(len(flagged), _MOST_MARKERS))]
    else:
        data = [drawn(points.filter(~pl.col("flagged")), "markers", "Row", marker={"color": PALE_BLUE, "size": 4})]
    data.append(drawn(flagged, "markers", "Flagged", marker=FLAGGED | {"size": 8 if len(flagged) < 60 else 4}))
    dashed = {"color": INK, "width": 1.2, "dash": "dash", "shape": "hv"}
    data.append(trace(steps[axis], steps["limit"], "lines", "Limit", line=dashed, hoverinfo="y"))
    if not series:
        caption = "The higher a row, the less it resembles the normal ones. Rows above the dashed limit are flagged."
        return Chart("Every row's score", caption + _thinned(view), spec(data, 300, along(view), scale))
    warned = points.filter("warning")
    triangles = {"color": INK, "symbol": "triangle-up", "size": 6}
    data.append(
        trace(warned[axis], [0.02] * len(warned), "markers", "Warning", marker=triangles, yaxis="y2", hoverinfo="x")
    )
    data.insert(0, shading(view.events.head(_MOST_SHADED), axis, "Event"))
    data.append(_event_numbers(view, points, axis))
    caption = (
        "The higher the score, the less the signals resemble normal running. Above the dashed limit they are flagged."
    )
    figure = spec([own for own in data if own["x"]], 320, along(view), scale, yaxis2=BEHIND)
    return Chart("The score over time", caption + _thinned(view), figure)


def _event_numbers(view: ScanView, points: pl.DataFrame, axis: str) -> Spec:
    """Each listed event's number, above its peak."""
    listed = view.events.head(len(view.shown)).select(row="peak_row")
    tops = listed.join(points, "row", maintain_order="left")
    look = {"textposition": "top center", "textfont": {"color": ORANGE, "size": 13, "weight": 700}, "cliponaxis": False}
    numbers = [str(place + 1) for place in range(len(tops))]
    return trace(tops[axis], tops["score"], "markers+text", text=numbers, marker=FLAGGED, **look)


def _thinned(view: ScanView) -> str:
    thinned = len(view.points) < view.summary["rows"]
    return f" Of {view.summary['rows']:,} rows, the highest in each short stretch is always drawn." * thinned
