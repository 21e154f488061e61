"""How large each measure normally gets, which is what lets one score stand for them all."""

import numpy as np

from amiss.kernels import series_scores as measures
from amiss.kernels.series_scores import BLEND, BLENDED, CENTRE, GAIN, MEASURES, WEIGHT, fuse
from amiss.methods.series_auto.quantiles import normal_quantiles

# A guard's limit lies this many times as far from its median as its 99th percentile does.
_ROOM = {measures.JOLT: 0.8, measures.SPIKE: 0.75, measures.NOISE: 1.0, measures.SHIFT: 1.2, measures.WORST_STRAY: 1.1}
_LEAST_SPREAD = 0.05
_LEAST_SIZE = 0.02
_SILENCE = 5.0
_MANY_NUMBERS = 16


def learn_limits(normal: np.ndarray, numbers: np.ndarray, *, known_normal: bool) -> np.ndarray:
    """From the measures of normal rows."""
    middle, high, highest = normal_quantiles(normal, [0.5, 0.9, 0.99], known_normal=known_normal)
    limits = np.zeros((3, MEASURES + 1))
    for guard, room in _ROOM.items():
        if guard != measures.JOLT:
            # The worst single feature meets the most drift, and the more so the heavier its tail already is.
            room *= (highest[guard] + _LEAST_SPREAD) / (middle[guard] + _LEAST_SPREAD)
        limits[CENTRE, guard] = middle[guard]
        limits[GAIN, guard] = 1 / (room * (highest[guard] - middle[guard] + _LEAST_SPREAD))
    # Only numbers stray, so the mean over all features is that much smaller.
    least = _LEAST_SIZE * np.array([1, 1, max(numbers.mean(), 1e-3)])
    limits[GAIN, BLENDED] = 1 / (high[list(BLENDED)] + least)
    # Unrest is of a few rows, so it is steady enough to go by only when it is a mean over many features.
    unrest = min(numbers.sum() / _MANY_NUMBERS, 1) ** 2 * 2 / 3
    limits[WEIGHT, BLENDED] = np.array([1 - unrest, unrest, numbers.any()]) / (1 + numbers.any())
    blends = blends_and_scores(normal, limits)[0][:, None]
    (middle,), (highest,) = normal_quantiles(blends, [0.5, 0.99], known_normal=known_normal)
    limits[CENTRE, BLEND], limits[GAIN, BLEND] = middle, 1 / (highest - middle + _LEAST_SPREAD)
    # A silence is a fault for certain, so it must pass the limit at any likely rate, and without a reference
    # also the fence that sets it aside.
    rare = np.quantile(blends_and_scores(normal, limits)[1], 0.999)
    limits[GAIN, measures.SILENCE] = max(_SILENCE, 2 * rare) * (1 if known_normal else 3)
    return limits


def blends_and_scores(measured: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blends, scores = np.empty(len(measured)), np.empty(len(measured))
    fuse(measured, limits, blends, scores)
    return blends, scores
