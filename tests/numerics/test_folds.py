import numpy as np
from numpy.testing import assert_array_equal

from amiss.numerics.folds import distinct_rows, shuffled_folds, without_copies


def test_every_row_is_held_out_once_and_never_fitted_then():
    folds = list(shuffled_folds(23, 5, np.random.default_rng(0)))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(23))
    assert all(sorted(np.r_[fitted, held]) == list(range(23)) for fitted, held in folds)


def test_distinct_rows_agree_with_numpy():
    rows = np.random.default_rng(0).choice([-1, -0.0, 0.0, 1], (500, 4))
    first, kind = distinct_rows(rows)
    assert_array_equal(first, np.sort(np.unique(rows + 0.0, axis=0, return_index=True)[1]))
    assert_array_equal(rows[first[kind]], rows)


def test_pasted_copies_go():
    rows = np.random.default_rng(0).normal(size=(100, 3))
    assert_array_equal(without_copies(np.tile(rows, (5, 1))), np.arange(100))


def test_repeats_that_chance_explains_stay():
    assert len(without_copies(np.random.default_rng(0).integers(3, size=(500, 3)))) == 500


def test_a_very_common_row_keeps_a_few_copies():
    rows = np.r_[np.random.default_rng(0).normal(size=(400, 3)), np.zeros((1600, 3))]
    assert_array_equal(without_copies(rows), np.arange(420))
