"""One pass over a series' windows: each one's distances, its clusters, and how far each series has strayed."""

from typing import NamedTuple

import numpy as np

from amiss.numerics.compiling import kernel
from amiss.numerics.kernels.dtw import dtw_distances
from amiss.numerics.kernels.matrix_dbscan import NOISE, dbscan
from amiss.numerics.kernels.rolling_pairs import SUMS_ROWS, correlation_distances, euclidean_distances, roll

SIMILARITIES = ("correlation", "euclidean", "dtw")
_CORRELATION, _EUCLIDEAN, _DTW = range(3)


class Swept(NamedTuple):
    """Each is windows × series."""

    labels: np.ndarray
    departures: np.ndarray


def distance_matrix(rows: np.ndarray, similarity: str, band: int) -> np.ndarray:
    """Between the columns of one window."""
    rows, count = np.array(rows, np.float64, order="C"), rows.shape[1]
    if not len(rows) or band < 0:
        raise ValueError(f"a window of {len(rows)} rows with a band of {band}")
    sums, (products, matrix) = np.zeros((SUMS_ROWS, count)), np.zeros((2, count, count))
    _window_distances(rows, len(rows), SIMILARITIES.index(similarity), band, -1, len(rows) - 1, sums, products, matrix)
    return matrix


def sweep(
    values: np.ndarray,
    ends: np.ndarray,
    window: int,
    similarity: str,
    band: int,
    eps: float,
    min_samples: int,
    partners: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    departed_weight: float,
) -> Swept:
    """For the windows whose last rows are `ends`.

    `partners`, their `weights` and the `usual` distances to them are series × places.
    A partner outside the main cluster has its weight multiplied by `departed_weight`.
    """
    count = values.shape[1]
    sound = (
        partners.shape == weights.shape == usual.shape == (count, partners.shape[-1])
        and 0 <= partners.min() <= partners.max() < count
        and 0 < window <= ends.min() + 1 <= ends.max() + 1 <= len(values)
        and band >= 0
        and eps >= 0
    )
    if not sound:
        raise ValueError("the correlation graph's tables do not agree with its windows")
    swept = Swept(np.empty((len(ends), count), np.int32), np.empty((len(ends), count)))
    numbers = (int(window), SIMILARITIES.index(similarity), int(min(band, window)), float(eps), int(min_samples))
    ties = (partners.astype(np.uint32), np.array(weights, np.float64), np.array(usual, np.float64))
    _sweep(
        np.ascontiguousarray(values, np.float64), ends.astype(np.intp), *numbers, *ties, float(departed_weight), *swept
    )
    return swept


@kernel
def _window_distances(
    values: np.ndarray,
    window: int,
    similarity: int,
    band: int,
    before: int,
    end: int,
    sums: np.ndarray,
    products: np.ndarray,
    matrix: np.ndarray,
) -> None:
    if similarity == _DTW:
        dtw_distances(values[end + 1 - window : end + 1], band, matrix)
        return
    roll(values, window, before, end, sums, products)
    if similarity == _CORRELATION:
        correlation_distances(window, sums, products, matrix)
    else:
        euclidean_distances(window, sums, products, matrix)


@kernel
def _sweep(
    values: np.ndarray,
    ends: np.ndarray,
    window: int,
    similarity: int,
    band: int,
    eps: float,
    min_samples: int,
    partners: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    departed_weight: float,
    labels: np.ndarray,
    departures: np.ndarray,
) -> None:
    count, places = partners.shape
    sums, products, matrix = np.zeros((SUMS_ROWS, count)), np.zeros((count, count)), np.zeros((count, count))
    lists = np.zeros((2, count), np.uint32)
    for at in range(len(ends)):
        _window_distances(
            values, window, similarity, band, ends[at - 1] if at else -1, ends[at], sums, products, matrix
        )
        main = dbscan(matrix, eps, min_samples, labels[at], lists)
        for i in range(count):
            further = total = 0.0
            for place in range(places):
                j = partners[i, place]
                weight = weights[i, place] * (1.0 if labels[at, j] == main else departed_weight)
                further += weight * (matrix[i, j] - usual[i, place])
                total += weight
            departures[at, i] = further / total
            if labels[at, i] != main or main == NOISE:
                gap = np.inf
                for other in range(count):
                    if other != i and labels[at, other] == main:
                        gap = min(gap, matrix[i, other])
                departures[at, i] += max(0.0, gap - eps)
