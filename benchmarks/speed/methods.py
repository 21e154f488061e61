"""Methods alone on 20 columns, beside PyOD's defaults, and at sizes that their slowest counterparts can still take."""

from functools import partial

import numpy as np
from sklearn.cluster import DBSCAN

import amiss
from benchmarks.counterparts import COUNTERPARTS, pyod
from benchmarks.race import Race
from benchmarks.size import scaled_rows


def clustered(rows, columns=20):
    """Four overlapping clusters."""
    rng, count = np.random.default_rng(0), scaled_rows(rows)
    return rng.normal(size=(count, columns)) + 1.5 * rng.normal(size=(4, columns))[rng.integers(4, size=count)]


def race(name, method, rows, peer, theirs):
    title = f"{name}: {len(rows):,} × {rows.shape[1]}"
    return Race(title, lambda: method.fit(rows).anomaly_score(rows), {peer: partial(theirs, rows)}, 2, warm_peers=True)


def races():
    large, small = clustered(1e6), clustered(2e4)
    for name, method, detector, seeded in [
        ("pca", amiss.PCA(), "PCA", {}),
        ("cblof", amiss.CBLOF(), "CBLOF", {"random_state": 0}),
        ("gmm", amiss.GaussianMixture(), "GMM", {}),
    ]:
        yield race(name, method, large, f"PyOD {detector}, defaults", partial(pyod, name, detector, **seeded))
    for name, method in [
        ("hierarchical", amiss.Hierarchical(4)),
        ("dbscan", amiss.DBSCAN()),
        ("regression", amiss.QuadraticRegression()),
        ("autoencoder", amiss.Autoencoder()),
    ]:
        yield race(name, method, small, *COUNTERPARTS[name][:2])

    rows = clustered(5e4, 9)
    yield Race(
        f"dbscan, labels at a given eps: {len(rows):,} × 9",
        lambda: amiss.DBSCAN(eps=2.0).fit(rows).labels_,
        {"scikit-learn": lambda: DBSCAN(eps=2.0, n_jobs=-1).fit(rows).labels_},
        2,
        lambda ours, theirs: np.array_equal(ours == -1, theirs == -1),
    )
    dense = clustered(18e4, 9)
    title = f"dbscan: {len(dense):,} × 9, most of a cluster within eps"
    yield Race(title, lambda: amiss.DBSCAN(eps=5.0).fit(dense).anomaly_score(dense), {}, rows=len(dense))
