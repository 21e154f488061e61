import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN as Peer
from sklearn.metrics import adjusted_rand_score

import amiss
from tests.methods.blobs import blobs


def assert_same_clustering(ours, peer, rows):
    core = peer.core_sample_indices_
    assert_array_equal(ours.core_sample_indices_, core)
    assert_array_equal(ours.components_, peer.components_)
    assert_array_equal(ours.labels_[core], peer.labels_[core])
    assert_array_equal(ours.labels_ == -1, peer.labels_ == -1)
    if len(core):
        assert_array_equal(ours.anomaly_score(rows) > ours.eps_, peer.labels_ == -1)


@pytest.mark.parametrize("seed", range(30))
def test_core_rows_clusters_and_noise_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(1, 12)
    rows = 3 * rng.normal(size=(rng.integers(2, 1200), features))
    # Whole numbers give copies, and distances of exactly eps.
    rows = rows.round() if seed % 2 else rows
    settings = {"eps": float(rng.integers(1, features + 1)), "min_samples": int(rng.integers(1, 30))}
    assert_same_clustering(amiss.DBSCAN(**settings).fit(rows), Peer(**settings).fit(rows), rows)


def test_a_given_eps_clusters_all_rows_of_a_large_table():
    rows = np.random.default_rng(0).normal(size=(25_000, 2))
    assert_same_clustering(amiss.DBSCAN(0.03).fit(rows), Peer(0.03).fit(rows), rows)
    assert amiss.fit(rows, method=amiss.DBSCAN(0.03)).method.most_rows is None


def test_the_chosen_eps_finds_the_clusters():
    rows, cluster = blobs([500, 400, 300])
    ours = amiss.DBSCAN().fit(rows)
    assert_same_clustering(ours, Peer(ours.eps_, min_samples=ours.min_samples_).fit(rows), rows)
    assert adjusted_rand_score(ours.labels_, cluster) > 0.9


def test_the_score_is_the_distance_to_the_nearest_core_row():
    rows, new = blobs([300, 300])[0], 1.2 * blobs([50, 50], seed=1)[0]
    method = amiss.DBSCAN(eps=1.0).fit(rows)
    assert_allclose(method.anomaly_score(new), cdist(new, method.components_).min(axis=1))


def test_without_any_core_row_the_loneliest_still_ranks_first():
    rows = np.array([0.0, 1, 2, 10])
    method = amiss.DBSCAN(eps=0.1).fit(rows)
    assert method.labels_.tolist() == [-1] * 4
    assert method.anomaly_score(rows).tolist() == [1, 1, 1, 8]


def test_memory_is_linear_where_every_row_neighbours_every_other():
    rows = np.random.default_rng(0).random((60_000, 9))
    amiss.DBSCAN(eps=3.0).fit(rows[:100])
    tracemalloc.start()
    method = amiss.DBSCAN(eps=3.0).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not method.labels_.any()
    assert peak < 10 * rows.nbytes
