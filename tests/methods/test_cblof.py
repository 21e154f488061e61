import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyod.models.cblof import CBLOF as Peer

import amiss
from amiss.methods.table.cblof import mark_large_clusters
from tests.methods.blobs import blobs


def test_scores_equal_pyods():
    rows, new = blobs([400, 300, 250, 20])[0], 4 * blobs([20] * 4, seed=1)[0] / 5
    ours = amiss.CBLOF(n_clusters=4, alpha=0.9, beta=5).fit(rows)
    assert ours.is_large_.sum() == 3
    assert_allclose(ours.anomaly_score(new), Peer(n_clusters=4, random_state=0).fit(rows).decision_function(new))


@pytest.mark.parametrize(
    ("sizes", "beta", "large"),
    [
        ([5, 60, 31, 4], None, [0, 1, 1, 0]),
        ([5, 60, 34, 1], 5, [0, 1, 1, 0]),
        ([20, 600, 310, 69, 1], 5, [1, 1, 1, 1, 0]),
        ([85, 15], 5, [1, 0]),
        ([25, 25, 25, 25], 5, [1, 1, 1, 1]),
        ([7], 5, [1]),
    ],
)
def test_the_split_into_large_and_small(sizes, beta, large):
    assert mark_large_clusters(np.array(sizes), 0.9, beta).tolist() == large


@pytest.mark.parametrize("seed", range(10))
def test_uniform_data_always_has_large_clusters(seed):
    rows = np.random.default_rng(seed).random((1000, 3))
    method = amiss.CBLOF(n_clusters=8, alpha=0.9, beta=5, seed=seed).fit(rows)
    assert method.anomaly_score(rows).max() < method.anomaly_score([[2, 2, 2]])[0]
