import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from amiss.numerics.kernels.nearest import nearest, pairwise_squared


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(12))
def test_it_agrees_with_all_pairwise_distances(seed, dtype):
    rng = np.random.default_rng(seed)
    rows, centres = (rng.normal(size=(rng.integers(2, most), seed + 1)).astype(dtype) for most in (70, 14))
    squared, found = cdist(rows, centres, "sqeuclidean"), nearest(rows, centres)
    assert_array_equal(found.centre, squared.argmin(axis=1))
    assert_allclose(np.c_[found.squared, found.runner_up_squared], np.sort(squared)[:, :2], rtol=1e-4)


def test_a_tie_goes_to_the_first_centre_and_one_centre_has_no_runner_up():
    assert nearest(np.ones((1, 2)), np.zeros((6, 2))).centre[0] == 0
    assert nearest(np.ones((1, 2)), np.zeros((1, 2))).runner_up_squared[0] == np.inf


def test_mismatched_shapes_never_reach_the_kernel():
    with pytest.raises(ValueError, match="do not match"):
        nearest(np.ones((3, 2)), np.ones((2, 5)))


@pytest.mark.parametrize("seed", range(6))
def test_all_pairs_agree_with_scipy_however_far_from_zero(seed):
    rng = np.random.default_rng(seed)
    rows, others = (1e9 + rng.normal(size=(rng.integers(1, 150), seed + 1)) for _ in range(2))
    assert_allclose(pairwise_squared(rows, others), cdist(rows, others, "sqeuclidean"))
    assert_array_equal(pairwise_squared(rows, rows), pairwise_squared(rows, rows).T)
