import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import amiss
from amiss.methods.table.hierarchical import Dendrogram
from amiss.numerics.kernels.linkage import LINKAGES, merges
from tests.methods.blobs import blobs


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_tree_and_labels_equal_scikit_learns(linkage):
    rows = np.random.default_rng(0).normal(size=(400, 3))
    ours = amiss.Hierarchical(n_clusters=5, linkage=linkage).fit(rows)
    peer = AgglomerativeClustering(5, linkage=linkage, compute_distances=True).fit(rows)
    assert_array_equal(ours.children_, np.sort(peer.children_))
    assert_allclose(ours.distances_, peer.distances_)
    assert adjusted_rand_score(ours.labels_, peer.labels_) == 1


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_leaf_of_many_rows_merges_as_its_copies_would(linkage):
    rng = np.random.default_rng(0)
    leaves, sizes = rng.normal(size=(40, 3)), rng.integers(1, 6, 40)
    peer = AgglomerativeClustering(linkage=linkage, compute_distances=True).fit(np.repeat(leaves, sizes, axis=0))
    assert_allclose(merges(leaves, sizes, linkage)[1], peer.distances_[-39:])


@pytest.mark.parametrize("linkage", LINKAGES)
def test_tied_distances_give_a_valid_tree(linkage):
    for seed in range(10):
        rows = np.random.default_rng(seed).integers(4, size=(200, 4)) * 0.1
        children, heights = merges(rows, np.ones(200), linkage)
        assert is_valid_linkage(np.c_[children, heights, Dendrogram(children, heights, np.ones(200)).sizes[200:]])


def test_a_worked_example():
    """0, 1 and 3 form a branch at 2; 20 and 21 pair up, and join it only at 17."""
    rows = np.array([0.0, 1, 3, 20, 21])
    method = amiss.Hierarchical(linkage="single", min_branch_size=3).fit(rows, known_normal=False)
    assert_allclose(method.lateness_, [2, 2, 2, 17, 17])
    assert_allclose(method.anomaly_score([1, 5, 20]), [2, np.hypot(2, 2), 17])


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("size", [200, 3000])
def test_it_finds_the_clusters_by_itself(linkage, size):
    rows, cluster = blobs([size, size, size // 2])
    method = amiss.Hierarchical(linkage=linkage).fit(np.r_[rows, [[40, 0, 0, 0]]])
    assert adjusted_rand_score(method.labels_[:-1], cluster) == 1
    assert method.n_clusters_ == 3
    assert len(method.leaves_) <= 2000


def test_single_linkage_follows_curved_clusters():
    rows, moon = make_moons(600, noise=0.04, random_state=0)
    method = amiss.Hierarchical(linkage="single").fit(np.r_[rows, [[0, 0.72]]], known_normal=False)
    assert adjusted_rand_score(method.labels_[:-1], moon) == 1
    assert method.anomaly_score([[0, 0.72]]) > method.anomaly_score(rows).max()
