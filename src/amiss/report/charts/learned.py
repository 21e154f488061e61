"""What a method learned, where it has something to show."""

from typing import Any

import numpy as np

from amiss.columns.schema import Schema
from amiss.methods.windowed import Windowed
from amiss.report.charts.chart import BLUE, INK, ORANGE, PALE_BLUE, Chart, Spec, label, named_ticks, plain, spec, trace
from amiss.scoring.scorer import Scorer

_MOST_BARS = 40
_MOST_CENTRES, _MOST_CENTRE_COLUMNS = 24, 16
_BINS = 40


def learned_charts(scorers: list[Scorer], schema: Schema, scores: np.ndarray | None = None) -> dict[str, Chart]:
    """Of the last model, where there are several. `scores` are those of some new rows."""
    if not scorers:
        return {}
    scorer, charts = scorers[-1], {}
    method: Any = scorer.method.method if isinstance(scorer.method, Windowed) else scorer.method
    names = [schema.features[source].name for source in scorer.encoder.sources]
    if method is scorer.method and "centres" in (facts := method.describe()):
        charts["centres"] = _centres(scorer, schema, facts)
    if method.name == "pca":
        charts["variance"] = _variance(method.explained_variance_ratio_)
    if method.name == "som":
        charts["som"] = _som(method)
    if method.name == "graph":
        from amiss.report.charts.graph import dendrogram_chart

        charts["dendrogram"] = dendrogram_chart(method, names)
    if method.name in ("autoencoder", "lstm"):
        charts["training"] = _training(method)
        if scores is not None and len(scores) and len(scorers) == 1:
            charts["errors"] = _errors(scorer, scores)
    return charts


def _centres(scorer: Scorer, schema: Schema, facts: dict[str, Any]) -> Chart:
    sizes = np.array(facts["sizes"])
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CENTRES])
    centres, columns = np.asarray(facts["centres"])[kept], schema.features
    apart = centres - np.average(centres, axis=0, weights=sizes[kept] + 1e-9)
    shown = np.argsort(-scorer.encoder.by_column(apart**2).sum(axis=0), kind="stable")[:_MOST_CENTRE_COLUMNS]
    cells, texts, shades = scorer.encoder.decode(centres), [], []
    for j in shown:
        levels, own = columns[j].levels, apart[:, scorer.encoder.first_feature[j]]
        texts.append(
            [
                "" if c != c else label(levels[int(c)], 10) if levels else f"{float(f'{c:.3g}'):,.10g}"
                for c in cells[:, j]
            ]
        )
        shades.append(own * (levels is None))
    heat = {
        "type": "heatmap",
        "z": plain(shades / (np.abs(shades).max() or np.float64(1))),
        "text": texts,
        "texttemplate": "%{text}",
        "hoverinfo": "text",
    }
    heat |= {
        "colorscale": [[0, PALE_BLUE], [0.5, "#f5f6f8"], [1, "#f3b877"]],
        "zmin": -1,
        "zmax": 1,
        "showscale": False,
    }
    heat |= {"xgap": 2, "ygap": 2, "textfont": {"color": INK} | ({"size": 12} if len(kept) < 5 else {})}
    top = named_ticks(kept) | {
        "side": "top",
        "showline": False,
        "title": "Cluster and its number of rows",
        "tickangle": 0,
    }
    top["ticktext"] = [f"<b>{cluster}</b><br>{sizes[cluster]:,}" for cluster in kept]
    rows = named_ticks((columns[j].name for j in shown), 18) | {"autorange": "reversed"}
    caption = (
        "The rows fall into clusters. This is the typical row of each: blue where it is low, orange where it is high."
    )
    if "wcss" in facts:
        caption += f" The within-cluster sum of squares (WCSS) is {facts['wcss']:,.7g}; lower means tighter clusters."
    return Chart("The centre of each cluster", caption, spec([heat], 80 + 28 * len(shown), top, rows))


def _variance(shares: np.ndarray) -> Chart:
    numbers = np.arange(1, len(shares) + 1)[:_MOST_BARS]
    bars = {
        "type": "bar",
        "x": plain(numbers),
        "y": plain(shares[:_MOST_BARS]),
        "name": "Each",
        "marker": {"color": PALE_BLUE},
    }
    total = trace(numbers, shares.cumsum()[:_MOST_BARS], "lines+markers", "Together", line={"color": BLUE})
    caption = (
        f"The method (PCA) sums up normal rows as {len(shares):,} patterns, which cover {shares.sum():.1%} of how they vary. "
        "A row is unusual when the patterns describe it badly, or only in extreme amounts."
    )
    x = {"title": "Pattern (principal component)", "dtick": 1 + len(numbers) // 10, "tick0": 1}
    y = {"title": "Share of variance", "tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.05]}
    return Chart("How much each pattern explains", caption, spec([bars, total], 280, x, y))


def _som(som: Any) -> Chart:
    down, across = np.nonzero(som.hits_)
    hits = som.hits_[down, across]
    ridges: Spec = {"type": "heatmap", "z": plain(som.u_matrix_), "hoverinfo": "skip", "showscale": False}
    ridges["colorscale"] = [[0, "#f7f9fb"], [1, BLUE]]
    marker = {
        "size": plain(3 + 0.8 * 300 / max(som.hits_.shape) * np.sqrt(hits / hits.max()) * 0.8),
        "color": "white",
        "line": {"color": INK, "width": 1},
    }
    dots = trace(
        across, down, "markers", marker=marker, hovertext=[f"{count:,} rows" for count in hits], hoverinfo="text"
    )
    caption = "Each square stands for one kind of row, and the size of its dot for how many there are. Dark ridges part kinds that differ."
    hidden = {"visible": False}
    return Chart("The self-organising map", caption, spec([ridges, dots], 380, hidden, hidden | {"scaleanchor": "x"}))


def _training(network: Any) -> Chart:
    curves = [
        ("Rows learned from", network.history_["loss"], {"color": BLUE}),
        ("Rows held back", network.history_["held_out_loss"], {"color": ORANGE, "dash": "dot"}),
    ]
    data = [trace(np.arange(len(c)) + 1, c, "lines", name, line=line) for name, c, line in curves if len(c)]
    caption = (
        "The network learns to redraw normal data from a short summary of it. Its error should fall and level off."
    )
    y = {"title": "Error, log scale", "type": "log", "dtick": "D2"}
    return Chart("How training went", caption, spec(data, 260, {"title": "Pass over the data (epoch)"}, y))


def _errors(scorer: Scorer, scores: np.ndarray) -> Chart:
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
    x, y = {"title": "Error, log scale", "type": "log", "dtick": 1}, {"title": "Share of rows", "tickformat": ".0%"}
    return Chart("The error on normal data and on this data", caption, spec(data, 260, x, y))
