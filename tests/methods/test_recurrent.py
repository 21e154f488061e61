from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from amiss.methods.neural.networks import Recurrent
from amiss.runtime.devices import jax_device

NETWORK = Recurrent(features=3, window=5, hidden=4, horizon=2)
RNG = np.random.default_rng(0)
WEIGHTS = [array + 0.1 * RNG.normal(size=array.shape) for array in NETWORK.initial_weights(RNG)]
VALUES, ROWS, DRAWS = RNG.normal(size=(30, 3)), np.array([6, 11, 29]), RNG.normal(size=3)


def textbook_lstm(rows, matrix, bias, recurrent):
    hidden = cell = np.zeros(len(recurrent))
    for row in rows:
        i, f, g, o = np.split(row @ matrix + hidden @ recurrent + bias, 4)
        cell = expit(2 * f) * cell + expit(2 * i) * np.tanh(g)
        hidden = expit(2 * o) * np.tanh(cell)
        yield hidden


def test_the_loss_is_that_of_a_textbook_encoder_and_decoder():
    window, following = VALUES[5:10], VALUES[10:12]
    *_, code = textbook_lstm(window, *WEIGHTS[:3])
    rebuilt = np.array(list(textbook_lstm([code] * 5, *WEIGHTS[3:6]))) @ WEIGHTS[6] + WEIGHTS[7]
    forecast = (code @ WEIGHTS[8] + WEIGHTS[9]).reshape(2, 3)
    expected = np.mean(np.r_[rebuilt[::-1] - window, forecast - following] ** 2)
    assert NETWORK.losses(WEIGHTS, VALUES, ROWS, np.zeros(3))[1] == pytest.approx(expected)


@pytest.mark.parametrize("unroll", [1, 5])
def test_the_written_gradient_matches_finite_differences(unroll):
    network = replace(NETWORK, unroll=unroll)
    gradient = jax.jit(jax.grad(lambda weights, values: network.losses(weights, values, ROWS, DRAWS).sum()))
    for number, slope in enumerate(gradient(*jax.device_put((WEIGHTS, VALUES), jax_device("cpu")))):
        nudge = 1e-6 * np.random.default_rng(number).normal(size=slope.shape)
        up, down = (
            network.losses([*WEIGHTS[:number], WEIGHTS[number] + step, *WEIGHTS[number + 1 :]], VALUES, ROWS, DRAWS)
            for step in (nudge, -nudge)
        )
        assert_allclose((np.asarray(slope) * nudge).sum(), (up - down).sum() / 2, rtol=1e-3)
