import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import amiss
from tests.methods.signals import noise


def echoing(lag, rows=4000):
    """Each column follows its own value `lag` rows earlier, and the second also follows the first."""
    values = lfilter([1], np.r_[1, np.zeros(lag - 1), -0.7], noise(rows, 3), axis=0)
    values[1:, 1] += 0.5 * values[:-1, 0]
    return 100 + values * [1, 10, 0.1]


def test_scores_are_those_of_least_squares():
    values = echoing(2)
    inputs = np.c_[values[1:-1], values[:-2], np.ones(len(values) - 2)]
    errors = values[2:] - inputs @ np.linalg.lstsq(inputs, values[2:])[0]
    lengths = np.sqrt(np.einsum("ij,jk,ik->i", errors, np.linalg.inv(np.cov(errors.T)), errors))
    assert_allclose(amiss.VAR(2).fit(values).anomaly_score(values)[2:], lengths, atol=0.03)


@pytest.mark.parametrize("lag", [1, 3, 6])
def test_the_order_is_chosen_to_reach_the_longest_lag(lag):
    assert lag <= amiss.VAR().fit(echoing(lag)).order_ <= lag + 2


def test_a_value_that_is_ordinary_but_not_at_that_moment_is_explained():
    values = noise(3000, 2, 0.98)
    row = 2000 + int(np.abs(values[2000:, 1]).argmax())
    true, values[row, 1] = values[row, 1], 0
    found = amiss.scan(values[2000:], reference=values[:2000], method="var")
    assert found.rows["is_anomaly"][row - 2000]
    first = found.explain([row - 2000]).row(0, named=True)
    assert (first["column"], first["expected"]) == ("x1", pytest.approx(true, abs=0.6))


@pytest.mark.parametrize("order", [0, 1.5, "two", 60])
def test_a_bad_order_is_an_error_of_one_line(order):
    with pytest.raises(amiss.AmissError, match=r"^[^\n]*order[^\n]*$"):
        amiss.VAR(order).fit(noise(50, 2))
