import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from amiss.calibration.p_values import Calibration
from amiss.numerics.block import Block
from amiss.numerics.score_tail import ScoreTail


def by_own_tail(scores):
    return Calibration.of_tail(ScoreTail.of(scores, Block.of(scores)), len(scores))


MAKERS = pytest.mark.parametrize("make", [Calibration.of, by_own_tail])


def test_p_values_are_conformal_within_the_normal_scores():
    rng = np.random.default_rng(0)
    normal, scores = rng.normal(size=150).round(1), rng.uniform(-3, 1.5, 200).round(1)
    slow = ((normal >= scores[:, None]).sum(axis=1) + 1) / 151
    assert_allclose(Calibration.of(normal).p_values(scores), slow)


@pytest.mark.parametrize("truth", [stats.expon(), stats.pareto(4)])
def test_the_tail_is_of_the_right_order_beyond_the_scores(truth):
    found = [Calibration.of(truth.rvs(5000, random_state=seed)).p_values(truth.isf([1e-5]))[0] for seed in range(15)]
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


@pytest.mark.parametrize("truth", [stats.norm(), stats.expon(), stats.t(3), stats.lognorm(1)])
@pytest.mark.parametrize("faults", [0, 5, 200])
def test_an_own_tail_is_honest_in_the_bulk_and_cautious_beyond_whatever_the_faults(truth, faults):
    scores = np.r_[truth.rvs(10_000, random_state=0), np.full(faults, 1e6)]
    *bulk, beyond, fault = by_own_tail(scores).p_values(np.r_[truth.isf([0.8, 0.3, 0.05, 1e-4]), 1e6])
    assert_allclose(bulk, [0.8, 0.3, 0.05], rtol=0.3)
    assert 5e-5 < beyond < 3e-3
    assert fault < 1e-12


def test_surprises_are_their_own_p_values():
    scores = np.array([0.5, 7, 24, 26])
    assert_allclose(Calibration.of_surprises(100).p_values(scores), np.exp(-scores), rtol=0.03)
