"""The methods by name. None is imported until it is used, so that listing them is instant."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from amiss.errors import require_choice, require_count

if TYPE_CHECKING:
    from amiss.methods.contract import Method

TABLE_METHODS = {
    "auto": "auto.TableAuto",
    "distance": "table.distance.distance.Distance",
    "cells": "table.cells.cells.Cells",
    "kmeans": "table.kmeans.KMeans",
    "pca": "table.pca.PCA",
    "cblof": "table.cblof.CBLOF",
    "gmm": "table.gmm.GaussianMixture",
    "hierarchical": "table.hierarchical.Hierarchical",
    "dbscan": "table.dbscan.DBSCAN",
    "som": "table.som.SOM",
    "regression": "table.regression.QuadraticRegression",
    "autoencoder": "neural.autoencoder.Autoencoder",
}

SERIES_METHODS = {
    "auto": "auto.SeriesAuto",
    "baseline": "series.panel.panel.Baseline",
    "shape": "series.panel.panel.Shape",
    "forecast": "series.forecast.forecast.Forecast",
    "var": "series.var.VAR",
    "graph": "series.graph.graph.CorrelationGraph",
    "lstm": "neural.lstm.LSTMAutoencoder",
}

METHOD_NAMES = tuple(TABLE_METHODS | SERIES_METHODS)
METHOD_PATHS = (*TABLE_METHODS.values(), *SERIES_METHODS.values())


def method_class(path: str) -> "type[Method]":
    module, name = path.rsplit(".", 1)
    return getattr(import_module(f"amiss.methods.{module}"), name)


def needs_series(method: "str | Method") -> bool:
    if hasattr(method, "for_series"):
        return method.for_series
    require_choice("method", method, METHOD_NAMES)
    return method not in TABLE_METHODS


def new_method(method: "str | Method", parameters: Mapping[str, Any], *, series: bool, seed: int) -> "Method":
    """An unfitted method; an instance is copied, and keeps its own seed unless another is asked for."""
    if hasattr(method, "unfitted"):
        chosen = method.unfitted()
    else:
        require_choice("method", method, METHOD_NAMES)
        paths = TABLE_METHODS | SERIES_METHODS if series else SERIES_METHODS | TABLE_METHODS
        chosen = method_class(paths[method])()
    chosen.set_params(**{"seed": seed or chosen.seed, **parameters})
    require_count("seed", chosen.seed, least=0)
    return chosen
