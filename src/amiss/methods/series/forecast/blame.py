"""Which features made a score, and what they should have been."""

import numpy as np

from amiss.numerics.kernels.forecast_scores import (
    ENERGY_CHANGE,
    FLATLINE,
    MEAN_RESIDUAL,
    NOISE,
    PROTOTYPE_DISTANCE,
    SPIKE,
)
from amiss.numerics.windows import rows_since_start

_RECENT_ROWS = 100
_USUAL_ERROR = 0.3
_HIGH_NOISE, _HIGH_DISTANCE = 1.0, 0.9
_RARE_SCORE = 2.0


def contributions(evidence: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Rows × features. What has just changed counts most, so that an old fault does not take the blame for a new."""
    ages = rows_since_start(starts)

    def beside_recent(plane: int) -> tuple[np.ndarray, np.ndarray]:
        sizes = evidence[plane].astype(np.float64)
        return sizes, _recent_mean(sizes, ages)

    parts = _lasting(evidence)
    for now, before in map(beside_recent, (MEAN_RESIDUAL, SPIKE)):
        parts += now**2 / (before**2 + _USUAL_ERROR**2)
    for (now, before), weight in zip(map(beside_recent, (ENERGY_CHANGE, PROTOTYPE_DISTANCE)), (1, 10), strict=True):
        parts += weight * np.maximum(now - before, 0) ** 2
    return parts + evidence[FLATLINE] * 10 * (1 + parts.sum(axis=1, keepdims=True))


def at_fault(evidence: np.ndarray, parts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The values that are not to be trusted in working out what was expected."""
    leading = (parts > parts.max(axis=1, keepdims=True) / 5) & (scores[:, None] > _RARE_SCORE)
    return leading | (_lasting(evidence) > 1)


def _lasting(evidence: np.ndarray) -> np.ndarray:
    noise, distance = evidence[NOISE].astype(np.float64) - _HIGH_NOISE, evidence[PROTOTYPE_DISTANCE] - _HIGH_DISTANCE
    return 2 * (np.maximum(noise, 0) ** 2 + np.maximum(distance, 0) ** 2)


def _recent_mean(values: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Of the rows before each; at a start there are none, and it is 0."""
    sums = np.cumsum(values, axis=0) - values
    counts = np.minimum(ages, _RECENT_ROWS)
    return (sums - sums[np.arange(len(values)) - counts]) / np.maximum(counts, 1)[:, None]
