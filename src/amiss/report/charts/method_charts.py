"""What a method learned, where it has something to show."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from amiss.columns.schema import Column, Schema
from amiss.report.charts.chart import (
    BLUE,
    INK,
    ORANGE,
    PALE_BLUE,
    Chart,
    label,
    log_axis,
    named_ticks,
    plain,
    spec,
    trace,
)
from amiss.report.charts.graph_charts import dendrogram_chart
from amiss.report.phrases import rounded
from amiss.report.words import counted
from amiss.scoring.scorer import Scorer

_MOST_BARS = 60
_MOST_CENTRES, _MOST_CENTRE_COLUMNS = 24, 16
_BINS = 25
_NO_SCORES = np.zeros(0)


class Subject(NamedTuple):
    """What a chart of a fitted method can draw on."""

    method: Any
    names: list[str]
    """The column that each feature came from."""
    scorer: Scorer
    scores: np.ndarray
    """Those of some new rows, if there are any."""


def learned_charts(scorers: list[Scorer], schema: Schema, scores: np.ndarray = _NO_SCORES) -> dict[str, Chart]:
    """Of the last model, where there are several. `scores` are those of some new rows."""
    if not scorers:
        return {}
    scorer, charts = scorers[-1], {}
    method = scorer.own_method
    if method is scorer.method and "centres" in (facts := method.describe()):
        charts["centres"] = _centres(scorer, schema, facts)
    names = [schema.features[source].name for source in scorer.encoder.sources]
    learned = Subject(method, names, scorer, scores if len(scorers) == 1 else _NO_SCORES)
    drawn = {name: draw(learned) for name, (methods, draw) in CHARTS.items() if method.name in methods}
    return charts | {name: chart for name, chart in drawn.items() if chart is not None}


def _centres(scorer: Scorer, schema: Schema, facts: dict[str, Any]) -> Chart:
    sizes, encoder, columns = np.array(facts["sizes"]), scorer.encoder, schema.features
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CENTRES])
    centres = np.asarray(facts["centres"])[kept]
    apart = centres - np.average(centres, axis=0, weights=sizes[kept] + 1e-9)
    shown = np.argsort(-encoder.by_column(apart**2).sum(axis=0), kind="stable")[:_MOST_CENTRE_COLUMNS]
    shades = apart.T[encoder.first_feature[shown]] * [[columns[j].levels is None] for j in shown]
    cells = encoder.decode(centres)
    heat = {
        "type": "heatmap",
        "z": plain(shades / (np.abs(shades).max() or 1)),
        "text": [[_cell_text(columns[j], cell) for cell in cells[:, j]] for j in shown],
        "texttemplate": "%{text}",
        "textfont": {"color": INK} | ({"size": 12} if len(kept) < 5 else {}),
        "hoverinfo": "text",
        "colorscale": [[0, PALE_BLUE], [0.5, "#f5f6f8"], [1, "#f3b877"]],
        "showscale": False,
        **{"zmin": -1, "zmax": 1, "xgap": 2, "ygap": 2},
    }
    top = named_ticks(kept) | {"side": "top", "showline": False, "title": "Cluster and its number of rows"}
    top |= {"ticktext": [f"<b>{cluster}</b><br>{sizes[cluster]:,}" for cluster in kept], "tickangle": 0}
    rows = named_ticks((columns[j].name for j in shown), 18) | {"autorange": "reversed"}
    caption = "The rows fall into clusters. This is the typical row of each: blue where low, orange where high."
    if "wcss" in facts:
        caption += f" The within-cluster sum of squares (WCSS) is {facts['wcss']:,.7g}; lower means tighter clusters."
    return Chart("The centre of each cluster", caption, spec([heat], 80 + 28 * len(shown), top, rows))


def _cell_text(column: Column, cell: float) -> str:
    if np.isnan(cell):
        return ""
    return rounded(cell, 3) if column.levels is None else label(column.levels[int(cell)], 12)


def _variance(learned: Subject) -> Chart:
    shares = learned.method.explained_variance_ratio_
    drawn = shares[:_MOST_BARS]
    numbers = np.arange(len(drawn)) + 1
    bars = {"type": "bar", "x": plain(numbers), "y": plain(drawn), "name": "Each", "marker": {"color": PALE_BLUE}}
    total = trace(numbers, drawn.cumsum(), "lines+markers", "Together", line={"color": BLUE})
    caption = (
        f"The method (PCA) sums up normal rows as {counted(len(shares), 'pattern')}, covering {shares.sum():.1%} of "
        "how they vary. A row is unusual when the patterns describe it badly, or only in extreme amounts."
    )
    x = {"title": "Pattern (principal component)", "dtick": 1 + len(numbers) // 10, "tick0": 1}
    y = {"title": "Share of variance", "tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.05]}
    return Chart("How much each pattern explains", caption, spec([bars, total], 280, x, y))


def _som(learned: Subject) -> Chart:
    som = learned.method
    down, across = np.nonzero(som.hits_)
    hits = som.hits_[down, across]
    shades = {"colorscale": [[0, "#f7f9fb"], [1, BLUE]], "showscale": False}
    ridges = {"type": "heatmap", "z": plain(som.u_matrix_), "hoverinfo": "skip", **shades}
    sizes = 3 + 190 / max(som.hits_.shape) * np.sqrt(hits / hits.max())
    marker = {"size": plain(sizes), "color": "white", "opacity": 1, "line": {"color": INK, "width": 1}}
    texts = [counted(count, "row") for count in hits]
    dots = trace(across, down, "markers", marker=marker, hovertext=texts, hoverinfo="text")
    caption = "Each square is one kind of row; the larger its dot, the commoner. Dark ridges part kinds that differ."
    hidden = {"visible": False}
    return Chart("The self-organising map", caption, spec([ridges, dots], 380, hidden, hidden | {"scaleanchor": "x"}))


def _training(learned: Subject) -> Chart:
    curves = [
        ("Rows learned from", learned.method.history_["loss"], {"color": BLUE}),
        ("Rows held back", learned.method.history_["held_out_loss"], {"color": ORANGE, "dash": "dot"}),
    ]
    data = [trace(np.arange(len(c)) + 1, c, "lines", name, line=line) for name, c, line in curves if len(c)]
    caption = (
        "The network learns to redraw normal data from a short summary of it. Its error should fall and level off."
    )
    y = log_axis("Error", np.nanmax(curves[0][1]) / max(np.nanmin(curves[0][1]), 1e-30) + 1)
    return Chart("How training went", caption, spec(data, 260, {"title": "Pass over the data (epoch)"}, y))


def _error_histograms(learned: Subject) -> Chart | None:
    scorer, scores = learned.scorer, learned.scores
    if not len(scores):
        return None
    normal = np.array([scorer.calibration.limit(p) for p in np.linspace(0.999, 0.001, 500)])
    least = max(np.quantile(normal, 0.01), np.median(normal) / 100, 1e-12)
    edges = np.geomspace(least, max(normal.max(), np.quantile(scores, 0.995), 2 * least), _BINS + 1)
    data = []
    for name, values, line in (
        ("Normal data", normal, {"color": BLUE}),
        ("This data", scores, {"color": ORANGE, "dash": "dot"}),
    ):
        shares = np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / len(values)
        data.append(trace(edges, np.r_[shares, 0], "lines", name, line=line | {"shape": "hv"}))
    caption = "The network redraws normal data well. Where this data reaches further right, it holds something new."
    x, y = log_axis("Error", edges[-1] / edges[0]), {"title": "Share of rows", "tickformat": ".0%"}
    return Chart("The error on normal data and on this data", caption, spec(data, 260, x, y))


CHARTS: dict[str, tuple[tuple[str, ...], Callable[[Subject], Chart | None]]] = {
    "variance": (("pca",), _variance),
    "som": (("som",), _som),
    "dendrogram": (("graph",), lambda learned: dendrogram_chart(learned.method, learned.names)),
    "training": (("autoencoder", "lstm"), _training),
    "errors": (("autoencoder", "lstm"), _error_histograms),
}
"""By name: the methods that have this chart, and what draws it. Reports and `plot` show whatever is listed here."""
