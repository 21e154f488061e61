"""Each table method, fitted on some rows and scoring them, beside its counterpart."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from minisom import MiniSom
from pyod.models.cblof import CBLOF
from pyod.models.cd import CD
from pyod.models.gmm import GMM
from pyod.models.hdbscan import HDBSCAN
from pyod.models.pca import PCA
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import PolynomialFeatures

import amiss
from benchmarks.race import Race

METHODS = ("pca", "cblof", "gmm", "hierarchical", "dbscan", "som", "regression")


def clustered(rows: float, columns: int = 20) -> np.ndarray:
    """Four overlapping clusters."""
    rng, count = np.random.default_rng(0), max(300, int(rows))
    return rng.normal(size=(count, columns)) + 1.5 * rng.normal(size=(4, columns))[rng.integers(4, size=count)]


def ours(method, rows):
    return method.fit(rows).anomaly_score(rows)


def pyod(detector, rows):
    return detector.fit(rows).decision_scores_


def minisom(rows):
    """A map of our size, trained for one pass over at most as many rows as ours samples."""
    som = MiniSom(20, 20, rows.shape[1], random_seed=0)
    som.random_weights_init(rows)
    som.train(rows, min(len(rows), 20_000), random_order=True)
    return np.linalg.norm(rows - som.quantization(rows), axis=1)


def mixture_by_bic(rows):
    fits = (GaussianMixture(components, random_state=0).fit(rows) for components in range(1, 7))
    return -min(fits, key=lambda fit: fit.bic(rows)).score_samples(rows)


def ridge_for_each_column(rows):
    squares = np.zeros(len(rows))
    for j, column in enumerate(rows.T):
        terms = PolynomialFeatures(include_bias=False).fit_transform(np.delete(rows, j, axis=1))
        residuals = column - Ridge().fit(terms, column).predict(terms)
        squares += residuals**2 / residuals.var()
    return np.sqrt(squares)


def clustering(estimator, rows):
    return estimator.fit(rows).labels_


def races(size: float) -> Iterator[Race]:
    def race(name, method, rows, peers, run=ours, agree=None):
        title = f"{name}: {len(rows):,} × {rows.shape[1]}"
        peers = {peer: partial(work, rows) for peer, work in peers.items()}
        return Race(title, partial(run, method, rows), peers, target=2, agree=agree, rows=len(rows))

    large, medium, small = clustered(1e6 * size), clustered(1e5 * size), clustered(2e4 * size)
    yield race("pca", amiss.PCA(), large, {"PyOD PCA": partial(pyod, PCA())})
    yield race("cblof", amiss.CBLOF(), large, {"PyOD CBLOF": partial(pyod, CBLOF(random_state=0))})
    yield race("gmm, defaults", amiss.GaussianMixture(), large, {"PyOD GMM, one component": partial(pyod, GMM())})
    yield race("gmm, components by BIC", amiss.GaussianMixture(), medium, {"scikit-learn": mixture_by_bic})
    average = AgglomerativeClustering(4, linkage="average")
    yield race(
        "hierarchical", amiss.Hierarchical(4), small, {"scikit-learn, labels only": partial(clustering, average)}
    )
    yield race("dbscan, defaults", amiss.DBSCAN(), small, {"PyOD HDBSCAN": partial(pyod, HDBSCAN())})
    yield race(
        "dbscan, labels at a given eps",
        amiss.DBSCAN(eps=2.0),
        clustered(5e4 * size, 9),
        {"scikit-learn": partial(clustering, DBSCAN(eps=2.0, n_jobs=-1))},
        run=clustering,
        agree=lambda mine, theirs: np.array_equal(mine == -1, theirs == -1),
    )
    yield race("som", amiss.SOM(), medium, {"MiniSom": minisom})
    regressions = {"scikit-learn": ridge_for_each_column, "PyOD CD": partial(pyod, CD())}
    yield race("regression", amiss.QuadraticRegression(), medium, regressions)

    for method in METHODS:
        scan = partial(amiss.scan, large, method=method)
        yield Race(f"{method}: a whole scan of {len(large):,} × 20", scan, {}, rows=len(large))
    dense = clustered(18e4 * size, 9)
    title = f"dbscan: {len(dense):,} × 9, most of a cluster within eps"
    yield Race(title, partial(ours, amiss.DBSCAN(eps=5.0), dense), {}, rows=len(dense))
