from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import amiss
from amiss import Autoencoder
from amiss.runtime import progress
from tests.methods.registered import related_columns


def test_it_rebuilds_a_curve_that_one_principal_component_cannot():
    t = np.random.default_rng(0).uniform(-1, 1, 1000)
    rows = 500 + 40 * np.c_[t, t**2, t**3]
    method = Autoencoder(layers=(32, 1, 32)).fit(rows)
    linear = np.linalg.eigvalsh(np.cov(rows.T))[:2].sum() / 3
    assert method.reconstruction_errors(rows).mean() < 0.05 * linear


def test_the_halves_work_apart_and_are_relu_layers_with_a_linear_output():
    rows = related_columns(200)
    method = Autoencoder(layers=(8, 2, 5), epochs=5).fit(rows)
    signal = (rows - method.mean_) / method.spread_
    for matrix, bias in zip(method.weights_[:6:2], method.weights_[1::2], strict=False):
        signal = np.maximum(signal @ matrix + bias, 0)
    expected = (signal @ method.weights_[6] + method.weights_[7]) * method.spread_ + method.mean_
    assert method.encode(rows).shape == (200, 2)
    assert_allclose(method.decode(method.encode(rows)), expected, atol=1e-4)
    assert_allclose(method.column_errors(rows), (rows - expected) ** 2, atol=1e-4)
    with pytest.raises(amiss.AmissError, match="3 columns"):
        method.decode(np.ones((4, 3)))


def test_the_code_is_as_wide_as_the_data_needs():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 3)) @ np.linalg.qr(rng.normal(size=(12, 3)))[0].T
    assert Autoencoder(epochs=1).fit(rows).layers_ == (32, 3, 32)


@pytest.mark.parametrize("folds", [None, 3])
def test_overfitting_stops_training_at_the_best_epoch(folds):
    noise = np.random.default_rng(0).normal(size=(60, 20))
    method = Autoencoder(layers=(64, 2, 64), epochs=300, patience=5, folds=folds).fit(noise)
    held_out = method.history_["held_out_loss"]
    assert method.best_epoch_ == held_out.argmin() + 1 == len(held_out) - 5 < 100
    if folds is None:
        # Holding out is the first use of the seed, so it can be repeated here.
        errors = method.reconstruction_errors(noise)
        held = np.flatnonzero(np.random.default_rng(0).permutation(60) % 10 == 0)
        assert errors[held].mean() == pytest.approx(held_out.min(), rel=1e-4)


def test_without_patience_every_epoch_runs_and_is_shown():
    shown = []

    @contextmanager
    def display(description, total):
        yield shown.append

    rows = 10 * related_columns(256)
    with progress.shown_by(display):
        method = Autoencoder(epochs=40, patience=None).fit(rows)
    assert sum(shown) == len(method.history_["loss"]) == 40
    assert not len(method.history_["held_out_loss"])
    assert method.history_["loss"][-1] == pytest.approx(method.reconstruction_errors(rows).mean(), rel=0.02)


def test_the_seed_decides_the_weights():
    first, again, other = (Autoencoder(epochs=2, seed=seed).fit(related_columns(100)).weights_[0] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_row_far_out_along_the_usual_direction_is_flagged():
    model = amiss.fit(related_columns(800), method=Autoencoder(epochs=30))
    assert model.scan(np.full((1, 6), 8.0)).rows["is_anomaly"][0]


def test_without_a_reference_a_cluster_of_faults_is_not_learned():
    rows = related_columns(1000)
    rows[:40] += [4, -4, 4, -4, 4, -4]
    assert (amiss.scan(rows, method=Autoencoder(epochs=30)).top(40)["row"] < 40).all()


@pytest.mark.parametrize("rate", [1e3, 1e20])
def test_divergence_is_an_error(rate):
    with pytest.raises(amiss.AmissError, match="diverged"):
        Autoencoder(learning_rate=rate).fit(related_columns(100))


@pytest.mark.parametrize(
    "bad",
    [
        {"layers": ()},
        {"layers": (4, 0, 4)},
        {"layers": "wide"},
        {"layers": (4, (2, 2))},
        {"epochs": 0},
        {"batch_size": 2.5},
        {"patience": -1},
        {"folds": 1},
        {"folds": 500},
        {"learning_rate": 0},
    ],
)
def test_bad_parameters_are_clear_errors(bad):
    with pytest.raises(amiss.AmissError, match=next(iter(bad))):
        Autoencoder(**bad).fit(related_columns(100))
