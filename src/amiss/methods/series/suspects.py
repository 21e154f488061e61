"""Which stretches of a series score unlike the others, and so should not be learned from."""

import math
from itertools import pairwise

import numpy as np

from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind

_LONG = 4
_STRETCHES = 50
_MOST_EPISODES = 3
_FAR = 8.0
_GAP = 1.5
_MOST_ISOLATED = 0.02
_ENOUGH_ROWS, _ENOUGH_VALUES = 50_000, 2_000_000


def displaced_rows(block: Block) -> np.ndarray:
    """A few episodes in which some number lies far from its level in the rest of the series.

    A method that is fitted on them learns them as a second normal state, and its scores then show nothing.
    """
    edges = np.linspace(0, len(block), min(_STRETCHES, max(1, len(block) // 8)) + 1).astype(int)
    stride = _stride(block)
    levels = np.array([columnwise.medians(block.values[start:stop:stride]) for start, stop in pairwise(edges)])
    gaps = np.abs(levels - np.median(levels, axis=0))
    far = (
        (gaps > _FAR * np.median(gaps, axis=0))
        & (gaps > np.sqrt(columnwise.variances(block.values[::stride])))
        & (block.kinds == Kind.NUMBER)
    )
    episodes = (np.diff(far.astype(int), axis=0, prepend=0) > 0).sum(axis=0)
    displaced = far[:, (episodes <= _MOST_EPISODES) & (far.mean(axis=0) < 0.25)].any(axis=1)
    displaced = widened(displaced, 1)
    return np.repeat(displaced & (displaced.mean() < 0.5), np.diff(edges))


def isolated_rows(block: Block) -> np.ndarray:
    """Rows with one of the few values of a number that a clear gap parts from all the others: scattered spikes."""
    isolated = np.zeros(len(block), bool)
    sample = block.values[:: _stride(block)]
    middles = columnwise.medians(sample)
    sizes = columnwise.sorted_columns(np.abs(sample - middles)).T[-2 - int(_MOST_ISOLATED * len(sample)) :]
    parted = (sizes[1:] > _GAP * sizes[:-1]) & (sizes[:-1] > 0) & (block.kinds == Kind.NUMBER)
    for j in np.flatnonzero(parted.any(axis=0)):
        isolated |= np.abs(block.values[:, j] - middles[j]) > _GAP * sizes[parted[:, j].argmax(), j]
    return isolated & (isolated.mean() < 0.1)


def _stride(block: Block) -> int:
    return 1 + max(len(block) // _ENOUGH_ROWS, block.values.size // _ENOUGH_VALUES)


def suspect_rows(scores: np.ndarray, judged: np.ndarray, fence: float) -> np.ndarray:
    """Short stretches with an outlying peak, long ones with an outlying mean, and the rows beside them.

    Stretches are compared, not rows. So what happens in over a quarter of them is normal however rare its rows
    are, and nothing is assumed about the tail of the scores.
    """
    suspect, rows = np.zeros(len(scores), bool), np.flatnonzero(judged)
    heights = np.sqrt(scores[rows] - scores[rows].min())
    short = max(1, math.isqrt(len(rows)) // 3)
    for size, summary in ((short, np.maximum), (_LONG * short, np.add)):
        edges = np.linspace(0, len(rows), max(1, len(rows) // size) + 1).astype(int)
        sizes = np.diff(edges)
        outlying = _outlying(summary.reduceat(heights, edges[:-1]) / (sizes if summary is np.add else 1), fence)
        suspect[rows] |= np.repeat(outlying, sizes)
    # A fault starts before its scores rise, and they fall some time after it ends.
    return widened(suspect, short)


def widened(marks: np.ndarray, reach: int) -> np.ndarray:
    before, at = np.r_[0, marks.cumsum()], np.arange(len(marks))
    return before[np.minimum(at + reach + 1, len(marks))] > before[np.maximum(at - reach, 0)]


def _outlying(values: np.ndarray, fence: float) -> np.ndarray:
    """Beyond a Tukey fence, whose quartiles are taken again without what lay beyond the first."""
    limit = np.inf
    for _ in range(2):
        low, high = np.quantile(values[values <= limit], [0.25, 0.75])
        limit = high + fence * (high - low) + 1e-9 * high
    return values > limit
