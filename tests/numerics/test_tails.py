import numpy as np
import pytest
from scipy import stats

from amiss.numerics.kernels.surprises import APART
from amiss.numerics.tails import fit_tail


def apart(sizes, **keywords):
    return np.flatnonzero(sizes >= fit_tail(sizes, 1.6, **keywords)[APART]).tolist()


@pytest.mark.parametrize(("rows", "faults"), [(30, 1), (200, 1), (2000, 1), (2000, 12), (3000, 200)])
@pytest.mark.parametrize("known_normal", [False, True])
def test_a_gap_parts_faults_from_the_bulk_be_they_few_or_many(rows, faults, known_normal):
    sizes = np.abs(np.random.default_rng(0).normal(size=rows))
    sizes[:faults] += 20
    assert apart(sizes, only_if_short=known_normal) == list(range(faults))


@pytest.mark.parametrize("truth", [stats.norm(), stats.expon(), stats.t(3), stats.pareto(3), stats.poisson(0.3)])
@pytest.mark.parametrize("rows", [30, 300, 3000])
def test_a_clean_tail_is_seldom_parted(truth, rows):
    samples = np.abs(truth.rvs((200, rows), random_state=0)).astype(float)
    assert np.mean([bool(apart(sizes)) for sizes in samples]) <= 0.04


def test_a_large_group_and_one_that_is_vouched_for_are_not_parted():
    sizes = np.abs(np.random.default_rng(0).normal(size=2000))
    assert not apart(sizes + 20 * (np.arange(2000) < 300))
    assert not apart(sizes + 20 * (np.arange(2000) < 30), normal_up_to=21)
