"""The GPU path is JAX, so it is tested here on the processor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

import amiss
from amiss import accelerating
from amiss.kernels import lloyd_jax
from amiss.kernels.nearest import nearest
from amiss.neural.devices import jax_device

ROWS = make_blobs(3000, 5, centers=4, cluster_std=3, random_state=0)[0] + 1e9


def test_it_finds_the_same_clusters_and_the_model_loads_without_it(monkeypatch, tmp_path):
    expected = amiss.KMeans(4, n_trials=3).fit(ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(accelerating, "jax_device", lambda name: jax_device("cpu"))
        patch.setattr(lloyd_jax, "_PAIRS_PER_PIECE", 5000)
        found = amiss.KMeans(4, n_trials=3, device="gpu").fit(ROWS)
        model = amiss.fit(ROWS, method=found)
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-5)
    assert_allclose(
        np.sort(found.cluster_centers_, axis=0), np.sort(expected.cluster_centers_, axis=0), atol=1e-2, rtol=0
    )
    assert_array_equal(found.labels_, found.predict(ROWS))
    model.save(tmp_path / "gpu.amiss")
    assert amiss.load(tmp_path / "gpu.amiss").scan(ROWS).rows.equals(model.scan(ROWS).rows)


def test_nearest_centres_agree():
    for ours, theirs in zip(
        lloyd_jax.nearest_on(jax_device("cpu"), ROWS, ROWS[:7]), nearest(ROWS, ROWS[:7]), strict=True
    ):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "kmeans", "autoencoder"])
def test_asking_for_an_absent_gpu_is_a_clear_error(method):
    if jax_device("auto").platform == "gpu":
        pytest.skip("this machine has a GPU")
    with pytest.raises(amiss.AmissError, match="finds no GPU"):
        amiss.fit(ROWS, method=method, device="gpu")
