from collections.abc import Iterator

import numpy as np
from sklearn.cluster import DBSCAN

from amiss import CorrelationGraph
from amiss.numerics.kernels.graph_sweep import distance_matrix
from amiss.samples import correlation_break
from benchmarks.race import Race
from benchmarks.size import scaled_rows

WINDOW, EPS, MIN_SAMPLES, BAND = 100, 0.6, 2, 10


def races() -> Iterator[Race]:
    values = correlation_break().drop("time").to_numpy(order="c")[: scaled_rows(4000)]
    method = CorrelationGraph(WINDOW, eps=EPS, min_samples=MIN_SAMPLES, groups=1).fit(values)
    windows = [values[start : start + WINDOW] for start in range(len(values) - WINDOW + 1)]

    def loop() -> np.ndarray:
        clustering = DBSCAN(EPS, min_samples=MIN_SAMPLES, metric="precomputed")
        return np.array([clustering.fit_predict(np.maximum(1 - np.corrcoef(rows.T), 0)) for rows in windows])

    yield Race(
        "graph: clusters of 50 series in every window",
        lambda: method.clusters(values),
        {"NumPy and scikit-learn": loop},
        target=300,
        agree=np.array_equal,
        rows=len(values),
    )

    apart = windows[::WINDOW]
    by_series = [rows.T.copy() for rows in apart]

    def by_dtaidistance() -> list[np.ndarray]:
        from dtaidistance import dtw

        return [dtw.distance_matrix_fast(series, window=BAND + 1, parallel=False) for series in by_series]

    yield Race(
        "graph: banded DTW between 50 series, one thread",
        lambda: [distance_matrix(rows, "dtw", BAND) for rows in apart],
        {"dtaidistance": by_dtaidistance},
        target=1,
        agree=np.allclose,
        warm_peers=True,
    )
