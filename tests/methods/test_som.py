import numpy as np
from minisom import MiniSom
from numpy.testing import assert_allclose, assert_array_equal

import amiss
from amiss.methods.table.som import batch_step
from tests.methods.blobs import blobs


def peer_with(weights, **settings):
    peer = MiniSom(*weights.shape, **settings)
    peer.get_weights()[:] = weights
    return peer


def test_a_batch_step_equals_minisoms():
    rows = blobs([60, 60])[0]
    method = amiss.SOM(grid=(5, 4), epochs=1).fit(rows)
    peer = peer_with(method.weights_, sigma=1.5, learning_rate=1.0)
    peer.train_batch_offline(rows, 1)
    assert_allclose(batch_step(method.weights_, rows, method.labels_, 1.5), peer.get_weights())


def test_scores_and_hits_equal_minisoms_on_the_same_map():
    rows = blobs([200, 100])[0]
    method = amiss.SOM(grid=(7, 5)).fit(rows)
    peer = peer_with(method.weights_)
    assert_allclose(method.anomaly_score(rows), np.linalg.norm(rows - peer.quantization(rows), axis=1))
    assert_array_equal(method.hits_, peer.activation_response(rows))


def test_the_map_is_ordered():
    rows = np.random.default_rng(0).random((3000, 2)) * [2, 1]
    method = amiss.SOM(grid=(12, 6)).fit(rows)
    assert peer_with(method.weights_).topographic_error(rows) < 0.02
    assert method.anomaly_score(rows).mean() < 0.075  # 0.064 on a perfect square grid


def test_the_u_matrix_is_the_mean_step_to_the_neighbours():
    method = amiss.SOM(grid=(2, 3)).fit(np.arange(10.0))
    method.weights_ = np.array([[0.0, 1, 5], [2, 1, 9]])[:, :, None]
    assert_allclose(method.u_matrix_, [[3 / 2, 5 / 3, 4], [3 / 2, 3, 6]])


def test_the_summary_has_the_map_for_plots():
    learned = amiss.scan(blobs([100])[0], method=amiss.SOM(grid=(4, 3))).summary()["method"]["learned"]
    assert np.shape(learned["u_matrix"]) == np.shape(learned["hits"]) == (4, 3)
    assert np.sum(learned["hits"]) == 100
