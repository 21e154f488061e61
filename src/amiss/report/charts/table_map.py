"""A table's rows on a flat map."""

import polars as pl

from amiss.explaining.views.flat_map import flat_map
from amiss.explaining.views.gathering import ScanView
from amiss.report.charts.chart import DISTINCT, FLAGGED, INK, Chart, Spec, label, spec, trace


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
