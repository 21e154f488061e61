import numpy as np
import pytest
from scipy import stats

from amiss.calibration.verdict import beyond_chance, lasts_beyond_chance


@pytest.mark.parametrize(("rows", "calibration_rows"), [(2000, 2000), (100_000, 500), (300, 20_000)])
def test_the_count_that_is_too_many_is_the_negative_binomials(rows, calibration_rows):
    first = next(count for count in range(1, rows) if beyond_chance(count, rows, 1.0, 0.01, calibration_rows, 1))
    assert first == stats.nbinom.isf(0.01, calibration_rows / 100, calibration_rows / (calibration_rows + rows)) + 1


def test_one_row_is_enough_when_it_is_far_beyond_chance():
    assert beyond_chance(1, 1000, 1e-9, 0.01, 1000, 1)
    assert not beyond_chance(1, 1000, 1e-3, 0.01, 1000, 1)
    assert not beyond_chance(1, 200, 5e-4, 0.001, 200, 30)


@pytest.mark.parametrize("span", [1, 10, 40])
def test_smoothed_noise_seldom_stays_flagged_for_long_enough(span):
    def longest(seed):
        scores = np.convolve(np.random.default_rng(seed).normal(size=5000), np.ones(span) / span**0.5, "valid")
        return np.diff(np.flatnonzero(np.r_[True, scores < stats.norm.isf(0.01), True])).max() - 1

    assert sum(lasts_beyond_chance(longest(seed), 5000, 0.01, span) for seed in range(200)) <= 2
    assert lasts_beyond_chance(10 * span, 5000, 0.01, span)
