import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.methods.neural import running
from amiss.runtime.devices import jax_device
from tests.methods.registered import fitted, related_columns

PATHS = ["neural.autoencoder.Autoencoder", "neural.lstm.LSTMAutoencoder"]


def test_an_absent_or_unknown_device_is_a_clear_error():
    with pytest.raises(amiss.AmissError, match="no device 'tpu'"):
        amiss.Autoencoder(device="tpu").fit(related_columns(50))
    if jax_device("auto").platform == "gpu":
        pytest.skip("there is a GPU")
    with pytest.raises(amiss.AmissError, match="no GPU"):
        amiss.LSTMAutoencoder(device="gpu").fit(related_columns(50))


@pytest.mark.parametrize("path", PATHS)
def test_a_model_meant_for_a_gpu_scores_anywhere_compiled_and_as_numpy_does(path, monkeypatch):
    method, rows = fitted(path).method, related_columns(1500, seed=1)
    on_numpy = method.anomaly_score(rows)
    monkeypatch.setattr(method, "device", "gpu")
    monkeypatch.setattr(running, "jax_device", lambda name: asked.append(name) or jax_device(name))
    asked = []
    assert_allclose(method.anomaly_score(rows), on_numpy, rtol=2e-4)
    assert asked == ["auto"]


def test_a_saved_model_scores_a_small_file_without_jax(tmp_path):
    fitted(PATHS[1]).save(tmp_path / "model.amiss")
    code = (
        "import sys, amiss, numpy; amiss.load('model.amiss').scan(numpy.ones((50, 6))).rows; exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_scores_but_refuses_to_train(monkeypatch):
    method, rows = fitted(PATHS[0]).method, related_columns(100)
    expected = method.anomaly_score(rows)
    monkeypatch.setattr(running, "PRODUCTS_WORTH_COMPILING", 0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(method.anomaly_score, (rows,)).get(60), expected)
        with pytest.raises(amiss.AmissError, match="spawn"):
            pool.apply_async(amiss.Autoencoder().fit, (rows,)).get(60)
