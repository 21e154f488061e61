"""Every chart of a scan, by name."""

import polars as pl

from amiss.report.charts.chart import DISTINCT, FLAGGED, INK, Chart, Spec, label, spec, trace
from amiss.report.charts.graph_charts import parting_charts
from amiss.report.charts.method_charts import learned_charts
from amiss.report.charts.score_chart import score_chart
from amiss.report.charts.signal_charts import event_chart, heat_chart
from amiss.report.views.flat_map import flat_map
from amiss.report.views.gathering import ScanView


def scan_charts(view: ScanView) -> dict[str, Chart]:
    charts = {"scores": score_chart(view)}
    if not view.schema.series:
        charts |= {"map": flat} if (flat := map_chart(view)) else {}
    elif len(view.schema.features) > 1:
        charts["columns"] = heat_chart(view)
    charts |= {f"event {at + 1}": event_chart(view, at) for at, event in enumerate(view.shown) if view.close_up(event)}
    if view.parting is not None:
        charts |= parting_charts(view, view.parting)
    scores = view.points.filter("spaced", "judged")["score"].to_numpy()
    return charts | learned_charts(view.scorers, view.schema, scores)


def map_chart(view: ScanView) -> Chart | None:
    found = flat_map(view.points, view.scorers, view.schema.features) if view.scorers else None
    if found is None:
        return None
    points, centres = found["points"], found["centres"]

    def dots(rows: pl.DataFrame, name: str | None, marker: Spec) -> Spec:
        hover = {"customdata": rows["row"].to_list(), "hovertemplate": "Row %{customdata:,}<extra></extra>"}
        return trace(rows["x"].round(4), rows["y"].round(4), "markers", name, marker=marker, **hover)

    ordinary = points.filter(~pl.col("flagged"))
    data = [
        dots(rows, None if at else "Row", {"color": DISTINCT[cluster % len(DISTINCT)], "size": 5, "opacity": 0.4})
        for at, ((cluster,), rows) in enumerate(ordinary.sort("cluster").group_by("cluster", maintain_order=True))
    ]
    flagged = points.filter("flagged")
    outlined = {"size": 10 if len(flagged) < 60 else 7, "line": {"color": "white", "width": 0.7}}
    data.append(dots(flagged, "Flagged", FLAGGED | outlined))
    caption = "Rows that are alike lie close. A flat map cannot show every column, so a flagged row may lie in a crowd."
    if len(centres):
        ring = {"color": "white", "size": 20, "line": {"color": INK, "width": 1.5}}
        look = {"marker": ring, "text": list(map(str, range(len(centres)))), "textfont": {"color": INK}}
        data.append(
            trace(centres[:, 0], centres[:, 1], "markers+text", "Centre of a cluster", hoverinfo="skip", **look)
        )
    caption += " A sample is drawn." * (len(points) < view.summary["rows"])
    x, y = (
        {
            "title": "Mostly " + " and ".join(label(name, 36) for name in names[: 1 + (len("".join(names)) < 30)]),
            "showticklabels": False,
            "showgrid": False,
        }
        for names in found["axes"]
    )
    return Chart("A map of the rows", caption, spec([own for own in data if own["x"]], 400, x, y | {"showline": True}))
