"""A column's distribution as it would be without anomalies: its own body, with the tails drawn on smoothly."""

import numpy as np

from amiss.populations import LEAST_SHARE

_SMALLEST_CLUMP = 8
# A clump's gap is this many times the span of as many values on the near side.
_CLUMP_GAP = 2
# Of the values on one side of the median, the outermost share is replaced.
_REPLACED = 0.04
_FEWEST_REPLACED = 3
_FEWEST_FOR_A_TAIL = 6
# Measured this near the body, a tail looks lighter than it is: Student's t with 3 degrees shows 0.14 for its 0.33.
_SHAPE_ALLOWANCE = 0.17
_LIGHTEST, _HEAVIEST = -0.1, 1.0
# A prior, worth about 500 rows of one column, steadies a small table.
_PRIOR_SHAPE, _PRIOR_WEIGHT = -0.1, 10


def without_clumps(ordered: np.ndarray) -> np.ndarray:
    """Of sorted columns × rows, in place: a small clump of values beyond a wide gap gives way to more of the others."""
    rows = ordered.shape[1]
    sizes = np.arange(_SMALLEST_CLUMP, int(LEAST_SHARE * rows))
    for side in (ordered, ordered[:, ::-1]) if len(sizes) else ():
        gaps, next_spans = np.abs(side[:, sizes] - side[:, sizes - 1]), np.abs(side[:, 2 * sizes] - side[:, sizes])
        # Counts and other steps have spans of 0, or as wide as their gaps.
        parted = (gaps > _CLUMP_GAP * next_spans) & (next_spans > 0)
        for column in np.flatnonzero(parted.any(axis=1)):
            side[column] = side[column, np.linspace(sizes[parted[column]][-1], rows - 1, rows).astype(int)]
    return ordered


def smooth_quantiles(columns: np.ndarray, count: int) -> np.ndarray:
    """Columns × `count` evenly spaced quantiles, rising, from columns × rows."""
    ordered = np.sort(columns, axis=1)
    shares = (np.arange(count) + 0.5) / count
    quantiles = ordered.take((shares * ordered.shape[1]).astype(int), axis=1)
    _redraw_tail(-ordered, quantiles, shares, -1)
    _redraw_tail(ordered[:, ::-1], quantiles[:, ::-1], shares, 1)
    return quantiles


def _redraw_tail(falling: np.ndarray, quantiles: np.ndarray, shares: np.ndarray, sign: int) -> None:
    """A generalised Pareto tail through three values of each column (after Pickands)."""
    rows = falling.shape[1]
    beyond_median = (falling > falling[:, [rows // 2]]).sum(axis=1)
    tailed = np.flatnonzero(beyond_median >= _FEWEST_FOR_A_TAIL)
    if not len(tailed):
        return
    depths = np.maximum(_FEWEST_REPLACED, np.round(_REPLACED * beyond_median[tailed]))
    steps = np.minimum(4, np.sqrt(beyond_median[tailed] / depths))
    outer, middle, inner = (falling[tailed, np.round(depths * steps**power).astype(int) - 1] for power in range(3))
    # Tied values say nothing of a shape, and leave the tail exponential.
    measured = (outer > middle) & (middle > inner)
    shapes = np.full(len(tailed), 1e-6)
    if measured.any():
        log_steps = np.log(steps[measured])
        seen = np.log((outer - middle)[measured] / (middle - inner)[measured]) / log_steps
        shapes[measured] += _pooled(seen, 2 / (depths[measured] * log_steps**2))
    reach = depths[:, None] / (rows + 1)
    redrawn = shares[: shares.searchsorted(reach.max())]
    growth = ((reach / redrawn) ** shapes[:, None] - 1) / (1 - steps ** (-2 * shapes))[:, None]
    tails = sign * (outer[:, None] + (outer - inner)[:, None] * growth)
    quantiles[tailed, : len(redrawn)] = np.where(redrawn < reach, tails, quantiles[tailed, : len(redrawn)])


def _pooled(shapes: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each shape is noisy, so it is drawn toward the others as far as chance explains their differences."""
    weights = 1 / variances
    common = (weights @ shapes + _PRIOR_WEIGHT * _PRIOR_SHAPE) / (weights.sum() + _PRIOR_WEIGHT)
    real_variance = max((weights @ (shapes - common) ** 2 - len(shapes)) / weights.sum(), 0)
    pooled = common + (shapes - common) * real_variance / (real_variance + variances)
    return np.clip(pooled + _SHAPE_ALLOWANCE, _LIGHTEST, _HEAVIEST)
