"""The kernels of the series default, against slow versions in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from amiss.methods.series.forecast.forecast import Forecast
from amiss.numerics.block import Block
from amiss.numerics.kernels import forecast_errors, forecast_scores, prototype_distances
from tests.methods.signals import noise


def averaged(values, span, first):
    means = [first]
    for value in values:
        means.append(means[-1] + 2 / (span + 1) * (value - means[-1]))
    return np.array(means[1:])


def line_between_powers_of_two(values):
    fraction, exponent = np.frexp(values)
    return (exponent + 2 * fraction - 2) * np.log(2)


@pytest.fixture(scope="module", params=[3, 21])
def weighed(request):
    values = noise(700, request.param, 0.6) + noise(700, 1, 0.9, seed=1)
    method = Forecast().fit(values[:500])
    values[600, 0] = 1e3
    rows, evidence, measures, _ = method._weigh(Block.of(values[500:]), {})
    own = np.s_[..., : request.param]
    assert_allclose(rows[own], (values[500:] - values[:500].mean(axis=0)) / values[:500].std(axis=0), rtol=1e-5)
    return method, rows[own].astype(float), evidence[own], measures, own


def test_forecast_errors(weighed):
    method, rows, _, measures, own = weighed
    traits, weights = method.forecaster_.traits[own], method.forecaster_.weights[own]
    before = np.clip(np.r_[rows[:1], rows[:-1]], -traits[forecast_errors.BOUND], traits[forecast_errors.BOUND])
    errors = rows - before @ weights
    bounded = np.clip(errors, -traits[forecast_errors.ERROR_BOUND], traits[forecast_errors.ERROR_BOUND])
    white = bounded @ method.forecaster_.whitening[own]
    energy = averaged(bounded**2, 4, traits[forecast_errors.USUAL_ENERGY]) + traits[forecast_errors.LEAST_ENERGY]
    energy_change = (line_between_powers_of_two(energy) - traits[forecast_errors.ENERGY_CENTRE]) * traits[
        forecast_errors.ENERGY_GAIN
    ]
    lengths = np.sqrt((white**2).mean(axis=1))
    slow = {
        forecast_scores.MAHALANOBIS: averaged(lengths, 40, method.forecaster_.usual_mahalanobis),
        forecast_scores.ENERGY_CHANGE: np.sqrt((energy_change**2).mean(axis=1)),
        forecast_scores.MEAN_RESIDUAL: (np.abs(errors) * traits[forecast_errors.ERROR_GAIN]).mean(axis=1),
        forecast_scores.SPIKE: (np.abs(white) * traits[forecast_errors.WHITE_GAIN]).max(axis=1),
        forecast_scores.NOISE: averaged(np.minimum(np.abs(white), 5), 20, traits[forecast_errors.USUAL_NOISE]).max(
            axis=1
        ),
    }
    for measure, expected in slow.items():
        assert_allclose(measures[:, measure], expected, rtol=1e-3)


def test_strays(weighed):
    method, rows, evidence, measures, own = weighed
    traits, centres = method.prototypes_.traits[own], method.prototypes_.centres[own]
    values = np.clip(rows, -traits[prototype_distances.BOUND], traits[prototype_distances.BOUND])
    first = centres[np.abs(centres[:, 0] - values[0]).argmin(axis=0), :, np.arange(rows.shape[1])].T
    first[1] *= 1 - traits[prototype_distances.SHIFT_GAIN] ** 2 / 2
    level = np.r_[[first[1]], averaged(values[1:], 16, first[1])]
    activity = np.r_[[first[2]], averaged(3 * np.abs(np.diff(values, axis=0)), 8, first[2])]
    distances = np.linalg.norm(np.stack([values, level, activity], axis=1)[:, None] - centres, axis=2).min(axis=1)
    distances = averaged(
        line_between_powers_of_two(1 + distances * traits[prototype_distances.GAIN]),
        8,
        traits[prototype_distances.USUAL_DISTANCE],
    )
    assert_allclose(evidence[forecast_scores.PROTOTYPE_DISTANCE], distances, rtol=1e-3)
    assert_allclose(measures[:, forecast_scores.PROTOTYPE_DISTANCE], distances.mean(axis=1), rtol=1e-3)
    assert_allclose(measures[:, forecast_scores.WORST_DISTANCE], distances.max(axis=1), rtol=1e-3)
    assert_allclose(
        measures[:, forecast_scores.SHIFT],
        np.abs(level * traits[prototype_distances.SHIFT_GAIN]).max(axis=1),
        rtol=1e-3,
    )


def test_a_missing_value_becomes_its_conditional_mean(weighed):
    method, rows, _, _, own = weighed
    forecast, holed = method.forecaster_, np.zeros((2, method.forecaster_.weights.shape[1]), np.float32)
    holed[own], holed[1, :2] = rows[:2], np.nan
    forecast.impute(holed, np.array([True, False]), np.zeros((3, holed.shape[1]), np.float32))
    whitening, forecasted = forecast.whitening[own].astype(float), rows[0] @ forecast.weights[own]
    covariance = np.linalg.inv(whitening @ whitening.T)
    expected = forecasted[:2] + covariance[:2, 2:] @ np.linalg.solve(covariance[2:, 2:], (rows[1] - forecasted)[2:])
    assert_allclose(holed[1, :2], expected, atol=1e-3)


def test_each_next_centre_is_the_state_farthest_for_its_draw():
    rng = np.random.default_rng(0)
    states, draws = rng.normal(size=(50, 3, 32)).astype(np.float32), rng.random((6, 50))
    centres, squared = np.empty((6, 3, 32), np.float32), np.empty((50, 32), np.float32)
    prototype_distances.choose_states(states, draws, centres, squared)
    for j, own in enumerate(states.transpose(2, 0, 1)):
        chosen = [25]
        for draw in draws:
            nearest = ((own[:, None] - own[chosen]) ** 2).sum(axis=2).min(axis=1)
            chosen.append((nearest * draw).argmax())
        assert_allclose(centres[:, :, j], own[chosen[:-1]])
        assert_allclose(squared[:, j], nearest, rtol=1e-5)
