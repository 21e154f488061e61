"""For each method, what a user would run without amiss: a function from a numeric array to a score for each row.

Each imports its library when called, so that a script pays only for the one that it uses.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np


class Counterpart(NamedTuple):
    name: str
    scores: Callable[[np.ndarray], np.ndarray]
    most_rows: float = np.inf
    most_cells: float = np.inf
    most_columns: float = np.inf
    """Beyond any of these it would take minutes, or more memory than there is."""

    def can_take(self, rows, columns):
        return rows <= self.most_rows and columns <= self.most_columns and rows * columns <= self.most_cells


def pyod(module, detector, rows, **parameters):
    return getattr(import_module(f"pyod.models.{module}"), detector)(**parameters).fit(rows).decision_scores_


def forest(rows, n_jobs=-1):
    from pyod.models.iforest import IForest

    return IForest(n_jobs=n_jobs, random_state=0).fit(rows)


def k_means(rows):
    """With the number of clusters that fits the simplified silhouette of a sample best, as amiss chooses it."""
    from sklearn.cluster import KMeans

    sample = rows[:: 1 + len(rows) // 3000]

    def silhouette(fitted):
        own, other = np.sort(fitted.transform(sample))[:, :2].T
        return -np.mean(own / np.maximum(other, 1e-12))

    best = max((KMeans(k, n_init=3, tol=1e-3, random_state=0).fit(sample) for k in range(2, 13)), key=silhouette)
    return KMeans(best.n_clusters, init=best.cluster_centers_).fit_transform(rows).min(axis=1)


def mixture(rows):
    """With the number of components that has the lowest BIC on a sample, as amiss chooses it."""
    from sklearn.mixture import GaussianMixture

    sample, best = rows[:: 1 + len(rows) // 2000], (np.inf, 1)
    for k in range(1, min(10, len(sample) // (2 * rows.shape[1] + 5)) + 1):
        if k <= best[1] + 2:
            best = min(best, (GaussianMixture(k, reg_covar=1e-3, random_state=0).fit(sample).bic(sample), k))
    return pyod("gmm", "GMM", rows, n_components=best[1], reg_covar=1e-3, random_state=0)


def agglomerative(rows):
    from sklearn.cluster import AgglomerativeClustering

    labels = AgglomerativeClustering(4, linkage="average").fit_predict(rows)
    return 1 / np.bincount(labels)[labels]


def minisom(rows):
    """A map of our size, trained for one pass over at most as many rows as ours samples."""
    from minisom import MiniSom

    side = min(20, round((5 * len(rows) ** 0.5) ** 0.5))
    som = MiniSom(side, side, rows.shape[1], random_seed=0)
    som.random_weights_init(rows)
    som.train(rows, min(len(rows), 20_000), random_order=True)
    parts = np.array_split(rows, 1 + len(rows) // 20_000)
    return np.concatenate([np.linalg.norm(part - som.quantization(part), axis=1) for part in parts])


def autoregression(rows):
    """Of the order that forecasts the last quarter of a stretch best, as amiss chooses it."""
    from sklearn.linear_model import Ridge

    def errors(values, order, share):
        past = np.hstack([values[order - lag : len(values) - lag] for lag in range(1, order + 1)])
        fitted = min(int(share * len(past)), 30_000)
        return values[order:] - Ridge().fit(past[:fitted], values[order:][:fitted]).predict(past)

    stretch, orders = rows[:30_000], range(1, max(1, min(12, 600 // rows.shape[1])) + 1)
    order = min(orders, key=lambda order: np.square(errors(stretch, order, 0.75)[-len(stretch) // 4 :]).mean())
    return np.r_[np.zeros(order), np.linalg.norm(errors(rows, order, 1), axis=1)]


def graph(rows, window=30):
    from sklearn.cluster import DBSCAN

    def alone(end):
        distances = np.maximum(1 - np.nan_to_num(np.corrcoef(rows[end - window : end].T)), 0)
        return (DBSCAN(0.6, min_samples=2, metric="precomputed").fit_predict(distances) < 0).sum()

    return np.r_[np.zeros(window - 1), [alone(end) for end in range(window, len(rows) + 1)]]


_FOREST = Counterpart("PyOD IForest", partial(pyod, "iforest", "IForest", n_jobs=-1, random_state=0))
_LSTM = {"window_size": 20, "hidden_size": 32, "n_layers": 1, "epochs": 30}

COUNTERPARTS = {
    "auto": _FOREST,
    "kmeans": Counterpart("scikit-learn KMeans", k_means),
    "pca": Counterpart("PyOD PCA", partial(pyod, "pca", "PCA")),
    "cblof": Counterpart("PyOD CBLOF", partial(pyod, "cblof", "CBLOF", n_clusters=16, alpha=0.8, random_state=0)),
    "gmm": Counterpart("PyOD GMM", mixture, most_cells=2e7),
    "hierarchical": Counterpart("scikit-learn AgglomerativeClustering", agglomerative, 20_000),
    "dbscan": Counterpart("PyOD HDBSCAN", partial(pyod, "hdbscan", "HDBSCAN", n_jobs=-1), 20_000),
    "som": Counterpart("MiniSom", minisom, 100_000),
    "regression": Counterpart("PyOD CD", partial(pyod, "cd", "CD"), most_cells=5e6, most_columns=60),
    "autoencoder": Counterpart("PyOD AutoEncoder", partial(pyod, "auto_encoder", "AutoEncoder", verbose=0), 20_000),
    "series auto": _FOREST,
    "var": Counterpart("scikit-learn Ridge", autoregression),
    "graph": Counterpart("NumPy and scikit-learn", graph, 20_000),
    "lstm": Counterpart("PyOD LSTMAD", partial(pyod, "ts_lstm", "LSTMAD", **_LSTM), 2000),
}
