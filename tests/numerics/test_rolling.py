"""The kernels of the series default, against slow and obvious versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from amiss.methods.series.baseline.seasonal import Seasonal
from amiss.methods.series.checks.shape_check import Library
from amiss.numerics.block import Block
from amiss.numerics.kernels.running_extremes import highest_between
from amiss.numerics.kernels.window_shapes import OUTLINE, STATISTICS, describe_windows
from amiss.numerics.rolling import medians_between, regular_starts, rows_since, runs_of, trailing_medians

seeds = pytest.mark.parametrize("seed", range(5))


def windows(rng, count):
    lows = np.sort(rng.integers(0, count, count))
    return lows, np.minimum(np.maximum.accumulate(lows + rng.integers(1, 30, count)), count)


@seeds
@pytest.mark.parametrize("leave_out", [False, True])
def test_running_medians_are_those_of_each_window(seed, leave_out):
    rng, at = np.random.default_rng(seed), np.arange(200)
    values = np.where(rng.random(200) < 0.2, np.nan, rng.integers(-9, 9, 200)).astype(np.float32)
    lows, highs = (np.maximum(at - 5, 0), np.minimum(at + 4, 200)) if leave_out else windows(rng, 200)
    expected = []
    for i, (low, high) in enumerate(zip(lows, highs, strict=True)):
        own = sorted(values[k] for k in range(low, high) if not np.isnan(values[k]) and not (leave_out and k == i))
        expected.append(np.clip(0, own[(len(own) - 1) // 2], own[len(own) // 2]) if own else np.nan)
    assert_array_equal(medians_between(values, lows, highs, leave_out=leave_out), expected)


@seeds
def test_running_extremes_are_those_of_each_window(seed):
    rng = np.random.default_rng(seed)
    values, (lows, highs) = rng.normal(size=200), windows(rng, 200)
    assert_array_equal(
        highest_between(values, lows, highs), [values[a:b].max() for a, b in zip(lows, highs, strict=True)]
    )


def test_runs_and_their_lengths():
    marks = np.array([1, 1, 0, 0, 1, 0, 1], bool)
    assert_array_equal(runs_of(marks), [[0, 4, 6], [2, 5, 7]])
    assert rows_since(~marks, 3).tolist() == [4, 5, 0, 0, 1, 0, 1]


@seeds
def test_only_even_intervals_are_regular(seed):
    rng = np.random.default_rng(seed)
    beats = 100 * np.arange(30) + rng.integers(0, 5, 30)
    assert_array_equal(regular_starts(np.sort(np.r_[beats, beats + 3])), beats)
    assert regular_starts(np.sort(rng.choice(3000, 30, replace=False))) is None


def described(window, gains):
    if len(gains) == 1:
        return (window.reshape(OUTLINE, -1).mean(axis=1) - window.mean()) / (4 * (window.std() + gains[0]))
    steps, mean = np.abs(np.diff(window)), window.mean()
    return gains * [mean, window.std(), window.max() - mean, window.min() - mean, steps.mean(), steps.max()]


@seeds
@pytest.mark.parametrize("traits", [STATISTICS, OUTLINE])
def test_a_window_is_as_far_as_the_nearest_known_one(seed, traits):
    seasonal, rows = Seasonal.learn(Block.of(np.random.default_rng(seed).normal(size=(700, 1))), held_out=True)
    library, values = Library.learn(seasonal, rows, np.ones(700, bool), traits, seed), rows.values[0]
    line = library.lines[:, 1].tolist().index(64)
    gains, ends = library.gains[line], np.arange(64, 700, library.lines[line, 2])
    slow = np.array([described(values[end - 63 : end + 1], gains) for end in ends])
    assert_allclose(describe_windows(values, ends, 64, gains), slow, atol=1e-4)
    known = library.known[line].swapaxes(1, 2).reshape(-1, traits + 1)
    distances = np.linalg.norm(slow[:, None] - known[:, :-1], axis=2)
    distances[np.abs(ends[:, None] - known[:, -1]) < 100] = np.inf
    assert_allclose(library.distances(rows, None, 100)[line, ends], distances.min(axis=1), atol=1e-4)


@seeds
def test_trailing_medians_stop_at_a_start(seed):
    values, ages = np.random.default_rng(seed).normal(size=60).astype(np.float32), np.arange(10, 60) % 25
    own = [np.sort(values[at - min(age, 4) : at + 1]) for at, age in enumerate(ages, 10)]
    expected = [np.clip(0, some[(len(some) - 1) // 2], some[len(some) // 2]) for some in own]
    assert_array_equal(trailing_medians(values, ages, 5), expected)
