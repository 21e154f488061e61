from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import amiss
from amiss import LSTMAutoencoder
from amiss.methods.neural.networks import Recurrent
from amiss.numerics.block import Block


def waves(rows, seed=0, noise=0.05):
    phases = 0.3 * np.arange(rows)[:, None] * [1, 1, 2, 1] + [0, 1, 2, 3]
    return np.sin(phases) + noise * np.random.default_rng(seed).normal(size=(rows, 4))


@cache
def model():
    return amiss.fit(waves(1500), method=LSTMAutoencoder(epochs=12, horizon=5))


def flags(rows):
    return model().scan(rows).rows["is_anomaly"].to_numpy()


def test_a_windows_error_belongs_to_its_last_row():
    method, rows = model().method, waves(60, seed=1)
    network, weights = Recurrent(4, 20, 32, 5), method.weights_
    windows = sliding_window_view((rows - method.mean_) / method.spread_, 20, axis=0).transpose(2, 0, 1)
    residuals = (windows - network.decode(weights, network.encode(weights, windows))) * method.spread_
    assert_allclose(method.column_errors(rows)[19:], (residuals**2).mean(axis=0), rtol=1e-3)


def test_the_forecast_continues_the_signal():
    clean = waves(105, noise=0) * np.sqrt(2)
    following = sliding_window_view(clean[20:], 5, axis=0).transpose(0, 2, 1)
    assert np.abs(model().method.forecast(clean)[19:100] - following).mean() < 0.1


def test_a_quieter_signal_is_flagged():
    rows = waves(900, seed=1)
    rows[500:] *= 0.4
    assert flags(rows)[:500].mean() < 0.03
    assert flags(rows)[580:].all()


def test_a_spike_is_flagged_from_its_own_row_and_named():
    rows = waves(400, seed=1)
    rows[300, 2] += 4
    assert flags(rows)[299:301].tolist() == [False, True]
    assert model().scan(rows).explain([300])["column"][0] == "x2"


def test_a_channel_that_drifted_in_training_may_drift_on_but_a_steady_one_may_not():
    rows = np.random.default_rng(0).normal(size=(1400, 4))
    rows[:, 0] = np.linspace(0, 3, 1400) + 0.05 * rows[:, 0]
    rows[1100:, 1] += 3
    found = amiss.scan(rows[700:], reference=rows[:700], method=LSTMAutoencoder(epochs=12, horizon=5))
    assert found.rows["is_anomaly"][:400].mean() < 0.1
    assert found.rows["is_anomaly"][420:].all()
    assert found.explain([600])["column"][0] == "x1"


def test_warnings_do_not_depend_on_blocks_or_on_rows_beyond_memory():
    method, block = model().method, Block.of(waves(500, seed=1))
    whole, state, parts = method.score_block(block, {}).extras["warning"], {}, []
    for start, stop in pairwise([0, 1, 7, 30, 31, 280, 500]):
        _, state, extras = method.score_block(block[start:stop], state)
        parts.append(extras["warning"])
    assert_allclose(np.concatenate(parts), whole, rtol=2e-4)
    recent = method.score_block(block[-method.memory - 1 :], {})
    assert recent.extras["warning"][-1] == pytest.approx(whole[-1], rel=2e-4)


@pytest.mark.parametrize("bad", [{"window": 1}, {"window": 100}, {"hidden": 0}, {"horizon": -1}])
def test_bad_parameters_are_clear_errors(bad):
    with pytest.raises(amiss.AmissError, match=next(iter(bad))):
        LSTMAutoencoder(**bad).fit(waves(100))
