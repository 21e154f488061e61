"""Simulated rows that have a table's columns, correlations and categories, but none of its anomalies."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from amiss.numerics.columnwise import transposed
from amiss.numerics.populations import LEAST_SHARE
from amiss.runtime.threads import pieces

_EXPLAINED = 0.05
_CACHED_VALUES = 1 << 15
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


def clean_rows(rows: np.ndarray, numbers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Categories are resampled. The `numbers` (a mask) follow them, and each other, through a Gaussian copula."""
    picked = rng.integers(len(rows), size=count)
    if not numbers.any():
        return rows[picked]
    twin = np.empty((len(numbers), count), rows.dtype)
    twin[~numbers] = rows.T[~numbers].take(picked, axis=1)
    columns = transposed(rows)[numbers]
    explained, residuals = normal_scores(columns, rows[:, ~numbers], rng)
    factor = _factor(residuals / np.float32(np.sqrt(len(rows))))
    drawn = factor @ rng.standard_normal((factor.shape[1], count), np.float32)
    if not numbers.all():
        drawn += explained.take(picked, axis=1)
    columns.sort()
    # A clump may be the normal values of one category.
    unexplained = explained.var(axis=1) < _EXPLAINED
    columns[unexplained] = without_clumps(columns[unexplained])
    twin[numbers] = _in_order_of(drawn, smooth_quantiles(columns, count), rng)
    return transposed(twin)


def _factor(columns: np.ndarray) -> np.ndarray:
    """A matrix with the same product with its own transpose, and no wider than it is high."""
    if columns.shape[1] <= len(columns):
        return columns
    products = np.matmul(columns, columns.T, dtype=np.float64)
    return np.linalg.cholesky(products + 1e-9 * np.eye(len(columns))).astype(np.float32)


def normal_scores(columns: np.ndarray, categories: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The ranks of columns × rows as Gaussian values, split into what rows × `categories` explain and the rest."""
    quantiles = np.broadcast_to(normal_quantiles(len(categories)).astype(np.float32), columns.shape)
    # Only 32 bits of a value decide its rank, so none may go on a large offset, such as that of a timestamp.
    scores = _in_order_of(columns - np.sort(columns[:, :9])[:, [min(len(categories), 9) // 2]], quantiles, rng)
    if not categories.size:
        return np.zeros_like(scores), scores
    categories = categories - categories.mean(axis=0)
    scatter = categories.T @ categories
    scatter[np.diag_indices_from(scatter)] *= 1 + 1e-6 + len(scatter) / len(categories)
    scatter[np.diag_indices_from(scatter)] += scatter.diagonal() < 1e-200
    explained = (np.linalg.solve(scatter, categories.T @ scores.T).T @ categories.T).astype(np.float32)
    return explained, scores - explained


@lru_cache(8)
def normal_quantiles(count: int) -> np.ndarray:
    return np.fromiter(map(NormalDist().inv_cdf, ((np.arange(count) + 0.5) / count).tolist()), float, count)


def _in_order_of(columns: np.ndarray, rising: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row of `rising`, arranged to have the ranks of that row of `columns`. Ties are broken at random.

    Sorting is three times as fast as `argsort`, so each value's last 32 bits give way to a lot and its own place.
    """
    count = columns.shape[1]
    places, place_bits = np.arange(count, dtype=np.uint32), np.uint32((1 << count.bit_length()) - 1)
    arranged = np.empty(columns.shape, rising.dtype)
    for at in pieces(len(columns), max(1, _CACHED_VALUES // count)):
        keys = np.add(columns[at], 0.0, dtype=np.float64, order="C").view(np.int64)
        keys ^= (keys >> 63) & np.iinfo(np.int64).max  # now the integers rise as the floats do
        keys &= -1 << 32
        keys |= rng.integers(1 << 32, size=keys.shape, dtype=np.uint32) & ~place_bits | places
        keys.sort()
        keys &= place_bits
        keys += count * np.arange(len(keys))[:, None]
        arranged[at].reshape(-1)[keys] = rising[at]
    return arranged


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
