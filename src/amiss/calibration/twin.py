"""A table without a reference: normal scores come from a simulated clean twin of the table.

Where anomalies are so many that the twin has copied them, the limit parts the high scores from the bulk instead.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from statistics import NormalDist

import numpy as np

from amiss.calibration.copula import clean_rows, normal_quantiles, normal_scores, smooth_quantiles
from amiss.calibration.p_values import Calibration, far_shape
from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import sample_of, without_copies
from amiss.numerics.populations import large_clusters, populations
from amiss.numerics.soft_scale import medians_and_spreads, scaled, softened
from amiss.options import RATE_WITHOUT_REFERENCE

_TWIN_ROWS = 10_000
_MOST_CELLS = 500_000
# The twin is a guess, so its p-values are multiplied by this. It also keeps chance flags out of a small table.
_CAUTION = 10
_LONGEST_NORMAL_TAIL = 0.4
# Overlapping clusters make extremes coincide too. A table is cleared if either of these clusterings explains them.
_CLUSTERS_TRIED = (3, 6)
_Z_AT_LIMIT = -NormalDist().inv_cdf(RATE_WITHOUT_REFERENCE)
# Evidence must be this many standard errors strong, and large as well: in a long table, everything is significant.
_STANDARD_ERRORS = 3.5
_HIGH_RATIO = 2
_JOINT_RATIO = 1.3
_GAP_RATIO = 1.5
# Under a Pareto tail of shape 1/3, rank × log(gap ratio) passes this once in e^12 times.
_GAP_STRENGTH = 4

_FEWEST_ROWS = 15
_MOST_COLUMNS = 50
_SIMULATED_ROWS = 3000
_RIDGE = 0.2


def twin_calibration(score: Callable[[Block], np.ndarray], block: Block, rng: np.random.Generator) -> Calibration:
    count = min(_TWIN_ROWS, max(1000, _MOST_CELLS // len(block.kinds)))
    sample = sample_of(block.values, count, rng)
    rows = sample[rng.permutation(without_copies(sample))[: count // 2]]
    numbers = block.kinds == Kind.NUMBER
    scaling = medians_and_spreads(rows, block.kinds)
    soft = softened(scaled(rows, *scaling))
    groups = populations(soft, numbers, rng)
    twin = np.concatenate([clean_rows(rows[group], numbers, count * len(group) // len(rows), rng) for group in groups])
    real, normal = (score(replace(block, values=values, missing=None)) for values in (rows, twin))
    normal = _aligned(normal, real)
    if _far_too_high(normal, real):
        normal = smooth_quantiles(real[None], count)[0]
    # Farther out than the twin reaches, scores follow the longest tail among the columns.
    longest = min(far_shape(np.abs(scaled(twin, *scaling)).max(axis=1)), _LONGEST_NORMAL_TAIL)
    calibration = Calibration.of_simulated(normal, _CAUTION, longest)
    twin_limit, median = calibration.limit(RATE_WITHOUT_REFERENCE), np.median(real)
    limit = min(twin_limit, limit_in_gap(real, normal))
    # Are there anomalies still, among the rows that this limit lets pass?
    passed = real <= limit
    clusterings = chain([groups], (large_clusters(soft[:, numbers], k, rng) for k in _CLUSTERS_TRIED))
    if too_many_high(real[passed], normal) or all(
        extremes_coincide([rows[group[passed[group]]] for group in clusters], numbers, rng) for clusters in clusterings
    ):
        limit = min(limit, _limit_above_bulk(real))
    if not median < limit < twin_limit:
        return calibration
    return Calibration.of(median + (limit - median) / _Z_AT_LIMIT * normal_quantiles(_TWIN_ROWS))


def _aligned(twin: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The twin's scores, moved to the real median and made at least as widely spread as the bulk of the real ones."""
    (low, median, high), (twin_low, twin_median, twin_high) = (np.quantile(s, [0.1, 0.5, 0.75]) for s in (real, twin))
    stretch = (high - low) / (twin_high - twin_low) if high - low > twin_high - twin_low > 0 else 1
    return median + stretch * (twin - twin_median)


def _far_too_high(twin: np.ndarray, real: np.ndarray) -> bool:
    """A twin blurs tight relations among columns. Then the real scores' own tail is the better guide."""
    expected = 0.02 * len(real)
    return bool(np.count_nonzero(real >= np.quantile(twin, 0.98)) < expected / 2 - np.sqrt(expected))


def _limit_above_bulk(scores: np.ndarray) -> float:
    """Most of the way from the median to the typical score beyond the limit (after Ridler and Calvard)."""
    median, high = np.quantile(scores, [0.5, 0.75])
    limit = fence = median + 3 * (high - median)
    for _ in range(10):
        if (scores > limit).any():
            limit = max(fence, median + 0.7 * (np.median(scores[scores > limit]) - median))
    return float(limit)


def limit_in_gap(scores: np.ndarray, twin_scores: np.ndarray) -> float:
    """The middle of a wide gap that parts a clump of high scores from the rest and is not the twin's too; or ∞."""
    median = np.median(scores)
    heights = np.sort(scores[scores > median])[::-1] - median
    ranks = np.arange(3, len(heights) // 4)
    # A few stragglers may lie in the gap.
    passed = ranks // 8
    upper, lower = heights[ranks - 1], heights[ranks + passed]
    middles = median + np.sqrt(upper * lower)
    in_twin = 1 - np.sort(twin_scores).searchsorted(middles) / len(twin_scores)
    credible = (upper > _GAP_RATIO * lower) & (ranks > _HIGH_RATIO * in_twin * len(scores))
    strengths = credible * ranks * np.log(upper / lower) / (1 + passed / 3)
    return float(middles[strengths.argmax()]) if strengths.max(initial=0) > _GAP_STRENGTH else np.inf


def too_many_high(scores: np.ndarray, twin_scores: np.ndarray) -> bool:
    expected = len(scores) / 100
    high = np.count_nonzero(scores > np.quantile(twin_scores, 0.99))
    return bool(high > max(_HIGH_RATIO * expected + _STANDARD_ERRORS * np.sqrt(expected), 5))


def extremes_coincide(groups: list[np.ndarray], numbers: np.ndarray, rng: np.random.Generator) -> bool:
    """Within these groups of rows, are rows odd in several columns at once more often than correlation explains?

    It goes by ranks, so no column's own tail can set it off, and neither can a few wild rows.
    """
    groups = [rows for rows in groups if len(rows) >= _FEWEST_ROWS]
    if not groups:
        return False
    # The ranks of a column that is nearly all one value are mostly drawn by lot, and only add noise.
    graded = np.flatnonzero(numbers & np.less(*columnwise.quantiles(np.concatenate(groups), [0.15, 0.85])))
    if len(graded) < 2:
        return False
    used = np.r_[graded[:_MOST_COLUMNS], np.flatnonzero(~numbers)[: 2 * _MOST_COLUMNS]]
    groups, numbers = [rows.take(used, axis=1) for rows in groups], numbers[used]
    repeats = min(20, -(-_SIMULATED_ROWS // sum(map(len, groups))))
    twins = [twin for rows in groups for twin in np.split(clean_rows(rows, numbers, repeats * len(rows), rng), repeats)]
    real, simulated = (np.concatenate([_oddness(rows, numbers, rng) for rows in part]) for part in (groups, twins))
    error = simulated.std() * np.sqrt(1 / len(real) + 1 / len(simulated))
    return bool(real.mean() > max(_JOINT_RATIO * simulated.mean(), simulated.mean() + _STANDARD_ERRORS * error))


def _oddness(rows: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's term in Mardia's kurtosis. The ridge keeps tight, slightly curved relations from counting."""
    _, residuals = normal_scores(columnwise.transposed(rows)[numbers], rows[:, ~numbers], rng)
    covariance = residuals @ residuals.T / len(rows) + np.float32(_RIDGE) * np.eye(len(residuals), dtype=np.float32)
    squared = np.einsum("ij,ij->j", np.linalg.inv(covariance) @ residuals, residuals)
    return (squared / (squared.mean() or 1) - 1) ** 2
