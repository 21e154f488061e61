"""What every chart shares: its look, and the one way in which users' text enters it."""

import html
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from amiss.errors import AmissError, require_choice
from amiss.report.words import printable, short

Spec = dict[str, Any]

# Blue against orange, after Okabe and Ito. What is flagged also differs in shape, for print in grey.
INK, MUTED, GRID, BAND = "#1c2530", "#5b6775", "#e9edf1", "rgba(37,99,168,0.09)"
BLUE, PALE_BLUE, ORANGE, SHADE = "#2563a8", "#9db9da", "#c8500a", "rgba(230,140,40,0.2)"
DISTINCT = ("#2563a8", "#56b4e9", "#009e73", "#8c6bb1", "#7a8591", "#cc79a7", "#b8a514", "#17505c")
FLAGGED = {"color": ORANGE, "symbol": "diamond", "size": 8}
_FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif'
_AXIS = {
    "gridcolor": GRID,
    "linecolor": "#c5ccd4",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,
    "exponentformat": "power",
    "minexponent": 7,
    "separatethousands": True,
    "title": {"standoff": 8},
}


class Chart(NamedTuple):
    title: str
    caption: str
    """Both are plain text."""
    spec: Spec

    def figure(self) -> Any:
        import plotly.graph_objects as go

        layout = self.spec["layout"]
        title = {"text": label(self.title, 120), "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 12}}
        room = {"title": title, "margin": layout["margin"] | {"t": 80}, "height": layout["height"] + 60}
        return go.Figure(self.spec["data"], layout | room | {"template": "none"})


def chosen_figure(charts: dict[str, Chart], name: str | None) -> Any:
    """By default the first."""
    if not charts:
        raise AmissError("There is nothing to draw here. Print it instead, or plot the findings of a scan.")
    name = next(iter(charts)) if name is None else name
    require_choice("figure", name, charts)
    return charts[name].figure()


def label(text: object, most: int = 28) -> str:
    """Plotly reads tags in labels and tooltips, and TeX between dollar signs. This is not safe in a hovertemplate."""
    return html.escape(short(printable(text), most), quote=False).replace("$", "&#36;")


def plain(values: Any) -> list[Any]:
    """As JSON holds them; what is not finite becomes a gap."""
    if isinstance(values, pl.Series) and values.dtype.is_temporal():
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").to_list()
    numbers = np.asarray(values)
    return np.where(np.isfinite(numbers), numbers, None).tolist()  # type: ignore[call-overload]


def trace(x: Any, y: Any, mode: str, name: str | None = None, /, **rest: Any) -> Spec:
    """One without a name stays out of the legend."""
    named = {"showlegend": False} if name is None else {"name": name}
    return {"type": "scatter", "x": plain(x), "y": plain(y), "mode": mode, "hoverinfo": "x+y", **named, **rest}


def segments(*ends: Any) -> np.ndarray:
    """One coordinate of many separate lines, for a single trace."""
    return np.c_[(*ends, np.full(len(ends[0]), np.nan))].ravel()


def log_axis(title: str, ratio: float) -> Spec:
    """For values whose highest is `ratio` times their lowest."""
    step = "D2" if ratio < 300 else 1 + int(np.log10(ratio)) // 6
    return {"title": f"{title}, log scale", "type": "log", "dtick": step, "tickformat": ",.6~g"}


def named_ticks(names: Iterable[object], most: int = 28) -> Spec:
    """At 0, 1, 2 and so on: two names may be the same once shortened."""
    texts = [label(name, most) for name in names]
    return {"tickvals": list(range(len(texts))), "ticktext": texts, "showgrid": False}


def spec(data: list[Spec], height: int, x: Spec, y: Spec, **rest: Any) -> Spec:
    def axis(own: Spec) -> Spec:
        return _AXIS | own | {"title": _AXIS["title"] | {"text": own.get("title", "")}}  # type: ignore[operator]

    layout = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "font": {"family": _FONT, "size": 12, "color": MUTED},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": "closest",
        "showlegend": any("name" in own for own in data),
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": axis({"showgrid": False, "showline": True, **x}),
        "yaxis": axis(y),
    }
    return {"data": data, "layout": layout | rest}
