"""Which features made a score."""

import numpy as np

from amiss.kernels.series_scores import JOLT, NOISE, SILENCE, SPIKE, STRAY

_USUAL_NOISE, _USUAL_STRAY = 1.0, 0.9
_BLAMED = 1.0


def faults(evidence: np.ndarray) -> np.ndarray:
    """Rows × features: about 1 where a feature is at the edge of what it normally does, and growing as a square."""
    planes = evidence.astype(np.float64)
    sudden = (planes[JOLT] ** 2 + planes[SPIKE] ** 2) / 2
    lasting = (
        np.maximum(planes[NOISE] - _USUAL_NOISE, 0) ** 2 + np.maximum(np.expm1(planes[STRAY] - _USUAL_STRAY), 0) ** 2
    )
    moving = sudden + lasting
    return moving + planes[SILENCE] * 10 * (1 + moving.sum(axis=1, keepdims=True))


def at_fault(parts: np.ndarray) -> np.ndarray:
    """The features whose values are not to be trusted in working out what was expected."""
    return (parts > _BLAMED) & (parts > parts.max(axis=1, keepdims=True) / 10)
