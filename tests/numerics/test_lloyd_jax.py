"""The GPU path is JAX, so it is tested here on the processor."""

import math
import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

import amiss
from amiss.numerics import clustering
from amiss.numerics.kernels import lloyd_jax
from amiss.numerics.kernels.nearest import nearest
from amiss.runtime.devices import jax_device

ROWS = make_blobs(3000, 5, centers=4, cluster_std=3, random_state=0)[0] + 1e9


def test_it_finds_the_same_clusters_and_the_model_loads_without_it(monkeypatch, tmp_path):
    expected = amiss.KMeans(4, n_trials=3).fit(ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(clustering, "jax_device", lambda name: jax_device("cpu"))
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


def test_close_centres_are_told_apart_far_from_the_other_centres():
    """No one origin is near both halves, so a product in single precision would lose these distances."""
    rng = np.random.default_rng(0)
    centres = 10 * rng.normal(size=(20, 8)) + 1e5 * rng.choice([-1, 1], (20, 1))
    labels = rng.integers(20, size=2000)
    rows = centres[labels] + rng.normal(size=(2000, 8))
    for ours, theirs in zip(
        lloyd_jax.nearest_on(jax_device("cpu"), rows, centres), nearest(rows, centres), strict=True
    ):
        assert_allclose(ours, theirs, rtol=0.03)
    step = lloyd_jax.DeviceLloydStep(rows, centres[None], jax_device("cpu"))
    step.assign(centres[None], np.arange(1))
    assert_array_equal(step.labels(0), labels)


@pytest.mark.parametrize("function", [lloyd_jax._assign_on_device, lloyd_jax._nearest_two_on_device])
def test_nothing_is_larger_than_rows_by_centres_and_no_product_is_rounded(function):
    rows, centres = (jax.ShapeDtypeStruct((count, 128), np.float32) for count in (1_000_000, 256))
    with jax.enable_x64():
        program = function.lower(rows, centres).as_text()
    sizes = [math.prod(map(int, shape.split("x"))) for shape in re.findall(r"tensor<([\dx]+)x[a-z]", program)]
    assert max(sizes) == 1_000_000 * 256
    products = re.findall(r"dot_general.*", program)
    assert products and all("HIGHEST" in product for product in products)
