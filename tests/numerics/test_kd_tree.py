import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from amiss.numerics.kernels.kd_tree import KdTree


@pytest.mark.parametrize("count", [2, 63, 64, 65, 128, 129, 700])
@pytest.mark.parametrize("features", [1, 3, 20])
def test_searches_equal_those_over_all_pairs(count, features):
    rng = np.random.default_rng(count)
    rows, points = rng.normal(size=(count, features)), rng.normal(size=(50, features))
    tree, distances = KdTree(rows), cdist(points, rows)
    radius = np.quantile(distances, 0.004) * 0.999

    found, squared = tree.nearest_two(points)
    assert_array_equal(found, distances.argsort(axis=1)[:, :2])
    assert_allclose(np.sqrt(squared), np.sort(distances)[:, :2])

    for n in (1, 3):
        assert_array_equal(tree.has_within(points, radius, n), (distances <= radius).sum(axis=1) >= n)

    assert_array_equal(tree.components(radius), connected_components(cdist(rows, rows) <= radius)[1])


def test_points_of_another_width_are_refused():
    with pytest.raises(ValueError, match="do not match"):
        KdTree(np.ones((5, 2))).nearest_two(np.ones((1, 3)))
