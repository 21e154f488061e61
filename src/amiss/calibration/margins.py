"""The normal scores of a series, widened for what later rows will bring."""

import numpy as np

DRIFT_MARGIN = 1.5
"""Normal scores are taken to reach this many times as far from their median as they did in calibration."""
# Neighbouring scores are alike, so a few of them show too little of their spread. With this few the margin doubles.
_FEW_SCORES = 20


def for_few(count: float) -> float:
    return 1 + _FEW_SCORES / count


def with_margin(scores: np.ndarray, margin: float) -> np.ndarray:
    middle = np.median(scores, axis=0)
    return middle + margin * for_few(len(scores)) * (scores - middle)


def at_least(later: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The scores of `later` rows, rising. They may be of a quiet spell, so none is below its rank's `fitted` one."""
    later, fitted = np.sort(later, axis=0), np.sort(fitted, axis=0)
    return np.maximum(later, fitted[np.arange(len(later)) * len(fitted) // len(later)])
