import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from amiss.calibration.p_values import Calibration

MAKERS = pytest.mark.parametrize("make", [Calibration.of, lambda scores: Calibration.of_simulated(scores, 10)])


def test_p_values_are_conformal_within_the_normal_scores():
    rng = np.random.default_rng(0)
    normal, scores = rng.normal(size=150).round(1), rng.uniform(-3, 1.5, 200).round(1)
    slow = ((normal >= scores[:, None]).sum(axis=1) + 1) / 151
    assert_allclose(Calibration.of(normal).p_values(scores), slow)


@pytest.mark.parametrize("truth", [stats.expon(), stats.pareto(4)])
@pytest.mark.parametrize("make", [Calibration.of, lambda scores: Calibration.of_simulated(scores, 1)])
def test_the_tail_is_of_the_right_order_beyond_the_scores(truth, make):
    found = [make(truth.rvs(5000, random_state=seed)).p_values(truth.isf([1e-5]))[0] for seed in range(15)]
    assert 3e-6 < np.median(found) < 1e-4


@MAKERS
def test_p_values_fall_and_the_limit_matches_them(make):
    calibration = make(np.random.default_rng(0).lognormal(size=2000))
    assert (np.diff(calibration.p_values(np.geomspace(1e-3, 1e300, 5000))) <= 0).all()
    for rate in (0.2, 0.01, 1e-3, 1e-6):
        below, above = calibration.p_values(calibration.limit(rate) * np.array([1 - 1e-9, 1 + 1e-9]))
        assert below > rate >= above


@MAKERS
@pytest.mark.parametrize("score", [0.0, 3.0, -1e9])
def test_equal_scores_flag_a_real_change_and_not_rounding(make, score):
    same, changed = make(np.full(2000, score)).p_values(np.array([score, score + abs(score) + 1]))
    assert same == 1
    assert changed < 1e-4


def test_caution_multiplies_p_values():
    scores = np.random.default_rng(0).exponential(size=2000)
    plain, careful = (Calibration.of_simulated(scores, k).p_values(np.array([0.1, 4, 20])) for k in (1, 10))
    assert_allclose(careful, np.minimum(10 * plain, 1))
