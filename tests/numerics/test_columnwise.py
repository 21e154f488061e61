import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from amiss.numerics import columnwise


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (63, 2), (65, 7), (9000, 5), (3001, 130)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_summary_agrees_with_numpy(shape, dtype):
    rng = np.random.default_rng(shape)
    rows = (100 + rng.standard_t(3, shape)).astype(dtype)
    exact, chosen = rows.astype(float), rng.permutation(len(rows))[: len(rows) // 2]
    centred = exact - exact.mean(axis=0)
    assert_array_equal(columnwise.transposed(rows, chosen), rows[chosen].T)
    assert_array_equal(columnwise.ranges(rows), [rows.min(axis=0), rows.max(axis=0)])
    assert_allclose(columnwise.quantiles(rows, [0, 0.37, 1]), np.quantile(exact, [0, 0.37, 1], axis=0), rtol=1e-6)
    assert_allclose(columnwise.medians(rows), np.median(exact, axis=0), rtol=1e-6)
    assert_allclose(columnwise.variances(rows), exact.var(axis=0))
    assert_allclose(columnwise.scatter(rows, columnwise.means(rows)), centred.T @ centred, atol=1e-6)


def test_the_ends_are_found_in_any_row():
    for row in range(150):
        rows = np.zeros((150, 2))
        rows[row] = 1, -1
        assert columnwise.ranges(rows).tolist() == [[0, -1], [1, 0]]
