"""K-means from the same start, for the same number of steps, to the same sum of squares."""

import numpy as np
from sklearn.cluster import KMeans

import amiss
from benchmarks.race import Race
from benchmarks.size import scaled_rows


def blobs(rows, columns, k, separation):
    rng = np.random.default_rng(columns)
    return rng.normal(size=(rows, columns)) + separation * rng.normal(size=(k, columns))[rng.integers(k, size=rows)]


def by_faiss(rows, start, steps):
    import faiss

    means = faiss.Kmeans(rows.shape[1], len(start), niter=steps, max_points_per_centroid=len(rows))
    means.train(rows, init_centroids=start)
    return means.obj[-1]


def by_intel(rows, start):
    from sklearnex.cluster import KMeans

    return KMeans(len(start), init=start, n_init=1).fit(rows).inertia_


def to_convergence(name, rows, k):
    # faiss has only single precision, so everyone gets it. It has no test of convergence, so it is told when to stop.
    rows = rows.astype(np.float32)
    start = rows[:k].copy()
    steps = amiss.KMeans(k, init=start).fit(rows).n_iter_
    peers = {
        "scikit-learn": lambda: KMeans(k, init=start, n_init=1).fit(rows).inertia_,
        "scikit-learn-intelex": lambda: by_intel(rows, start),
        "faiss": lambda: by_faiss(rows, start, steps),
    }
    return Race(
        f"k-means, {len(rows):,} × {rows.shape[1]}, k = {k}, {name}",
        lambda: amiss.KMeans(k, init=start).fit(rows).inertia_,
        peers,
        3 if rows.shape[1] <= 40 else 2,
        lambda ours, theirs: abs(theirs / ours - 1) < 0.01,
        warm_peers=True,
    )


def races():
    count = scaled_rows(1e6)
    for columns, k in [(8, 8), (20, 8), (40, 16)]:
        yield to_convergence("overlapping clusters", blobs(count, columns, k, 1), k)
    yield to_convergence("no clusters", blobs(count, 20, 8, 0), 8)
    yield to_convergence("overlapping clusters", blobs(scaled_rows(250_000), 128, 64, 0.5), 64)
    for columns in (8, 40):
        rows = blobs(count, columns, 8, 1)
        yield Race(
            f"k-means, {count:,} × {columns}, k = 8, double precision",
            lambda rows=rows: amiss.KMeans(8, init=rows[:8]).fit(rows).inertia_,
            {"scikit-learn": lambda rows=rows: KMeans(8, init=rows[:8], n_init=1).fit(rows).inertia_},
            2,
            np.isclose,
        )
    small = np.random.default_rng(0).uniform(-1, 1, (200, 6))
    yield Race(
        "k-means, 618 trials on 200 × 6",
        lambda: amiss.KMeans(3, init="random-partition", n_trials=618).fit(small).inertia_,
        {"scikit-learn": lambda: KMeans(3, init="random", n_init=618).fit(small).inertia_},
        10,
        lambda ours, theirs: abs(theirs / ours - 1) < 0.01,
    )
