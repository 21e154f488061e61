import numpy as np
import pytest
from dtaidistance import dtw
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from amiss.numerics.kernels.graph_sweep import distance_matrix, sweep
from amiss.numerics.kernels.matrix_dbscan import dbscan
from amiss.numerics.kernels.rolling_pairs import SUMS_ROWS, correlation_distances, euclidean_distances, roll


@pytest.mark.parametrize(("series", "window", "band"), [(2, 30, 3), (16, 9, 0), (19, 25, 25), (35, 12, 1)])
def test_dtw_agrees_with_dtaidistance(series, window, band):
    rows = np.random.default_rng(series).normal(size=(window, series)).cumsum(axis=0)
    expected = dtw.distance_matrix_fast(rows.T.copy(), window=band + 1, parallel=False, use_pruning=False)
    assert_allclose(distance_matrix(rows, "dtw", band), expected, rtol=1e-12)


@pytest.mark.parametrize("stride", [1, 7, 45])
def test_rolled_sums_survive_offsets_huge_values_and_stuck_sensors(stride):
    values = np.random.default_rng(0).normal(size=(400, 5))
    values[:, 0] += 1.7e9
    values[100, 1] = 1e15
    values[200:300, 2] = 0.1
    sums, (products, matrix), before = np.zeros((SUMS_ROWS, 5)), np.zeros((2, 5, 5)), -1
    for end in range(29, 400, stride):
        rows = values[end - 29 : end + 1]
        roll(values, 30, before, end, sums, products)
        before = end
        with np.errstate(invalid="ignore"):
            expected = 1 - np.nan_to_num(np.corrcoef((rows - rows[0]).T))
        np.fill_diagonal(expected, 0)
        correlation_distances(30, sums, products, matrix)
        assert_allclose(matrix, expected, atol=1e-7)
        euclidean_distances(30, sums, products, matrix)
        assert_allclose(matrix, cdist(rows.T, rows.T), rtol=1e-7)


def test_dbscan_labels_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    for _ in range(150):
        points = rng.integers(0, 12, (rng.integers(2, 40), 2))
        matrix, eps, min_samples = cdist(points, points), float(rng.integers(1, 4)), int(rng.integers(1, 6))
        labels = np.zeros(len(points), np.int32)
        largest = dbscan(matrix, eps, min_samples, labels, np.zeros((2, len(points)), np.uint32))
        expected = DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit_predict(matrix)
        assert_array_equal(labels, expected)
        assert largest == (np.bincount(expected[expected >= 0]).argmax() if expected.max() >= 0 else -1)


@pytest.mark.parametrize(("ends", "partner"), [([8], 1), ([20], 1), ([9], 2), ([9], -1)])
def test_indexes_out_of_bounds_never_reach_the_kernel(ends, partner):
    ties = np.array([[partner], [0]]), np.ones((2, 1)), np.ones((2, 1))
    with pytest.raises(ValueError, match="do not agree"):
        sweep(np.zeros((20, 2)), np.array(ends), 10, "correlation", 1, 0.5, 2, *ties, 1.0)
