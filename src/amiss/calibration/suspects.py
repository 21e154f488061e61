"""Which stretches of a series score unlike the others, and so should not be learned from."""

import math

import numpy as np

_FENCE = 2.0
_LONG = 4


def suspect_rows(scores: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """Short stretches with an outlying peak, long ones with an outlying mean, and the rows beside them.

    Stretches are compared, not rows. So what happens in over a quarter of them is normal however rare its rows
    are, and nothing is assumed about the tail of the scores.
    """
    suspect, rows = np.zeros(len(scores), bool), np.flatnonzero(judged)
    heights = scores[rows] - scores[rows].min()
    heights = np.log1p(heights / (np.median(heights) or heights.mean() or 1))
    short = max(1, math.isqrt(len(rows)) // 3)
    for size, summary in ((short, np.maximum), (_LONG * short, np.add)):
        edges = np.linspace(0, len(rows), max(1, len(rows) // size) + 1).astype(int)
        sizes = np.diff(edges)
        outlying = _outlying(summary.reduceat(heights, edges[:-1]) / (sizes if summary is np.add else 1))
        suspect[rows] |= np.repeat(outlying, sizes)
    # A fault starts before its scores rise, and they fall some time after it ends.
    before = np.r_[0, suspect.cumsum()]
    at = np.arange(len(scores))
    return before[np.minimum(at + short + 1, len(scores))] > before[np.maximum(at - short, 0)]


def _outlying(values: np.ndarray) -> np.ndarray:
    """Beyond a Tukey fence, whose quartiles are taken again without what lay beyond the first."""
    fence = np.inf
    for _ in range(2):
        low, high = np.quantile(values[values <= fence], [0.25, 0.75])
        fence = high + _FENCE * (high - low) + 1e-9
    return values > fence
