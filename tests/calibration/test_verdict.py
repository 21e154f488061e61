import numpy as np
import pytest
from scipy import stats

from amiss.calibration.verdict import is_clear, lasts_beyond_chance, more_than_chance


@pytest.mark.parametrize(("rows", "calibration_rows"), [(2000, 2000), (100_000, 500), (300, 20_000)])
def test_the_count_that_is_too_many_is_the_negative_binomials(rows, calibration_rows):
    first = next(count for count in range(1, rows) if more_than_chance(count, rows, 0.01, calibration_rows, 1))
    assert first == stats.nbinom.isf(0.01, calibration_rows / 100, calibration_rows / (calibration_rows + rows)) + 1


def test_a_row_is_clear_by_the_size_of_its_file_or_by_being_far():
    p_values, far = np.array([1e-9, 1e-6, 1e-3, 1e-3]), np.array([False, False, False, True])
    assert is_clear(p_values, far, 1000).tolist() == [True, True, False, True]
    assert is_clear(p_values, far, 100_000).tolist() == [True, False, False, True]


@pytest.mark.parametrize("span", [1, 10, 40])
def test_smoothed_noise_seldom_stays_flagged_for_long_enough(span):
    def longest(seed):
        scores = np.convolve(np.random.default_rng(seed).normal(size=5000), np.ones(span) / span**0.5, "valid")
        return np.diff(np.flatnonzero(np.r_[True, scores < stats.norm.isf(0.01), True])).max() - 1

    assert sum(lasts_beyond_chance(longest(seed), 5000, 0.01, span) for seed in range(200)) <= 2
    assert lasts_beyond_chance(10 * span, 5000, 0.01, span)
