"""A table without a reference: normal scores come from a simulated clean twin of the table.

Where anomalies are so many that the twin has copied them, the limit parts the high scores from the bulk instead.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from statistics import NormalDist

import numpy as np

from amiss.block import Block, Kind
from amiss.calibration.contamination import extremes_coincide, limit_in_gap, too_many_high
from amiss.calibration.copula import clean_rows, normal_quantiles
from amiss.calibration.p_values import Calibration, far_shape
from amiss.calibration.tails import smooth_quantiles
from amiss.choices import RATE_WITHOUT_REFERENCE
from amiss.folds import sample_of, without_copies
from amiss.populations import large_clusters, populations
from amiss.soft_scale import medians_and_spreads, scaled, softened

_TWIN_ROWS = 10_000
_MOST_CELLS = 500_000
# The twin is a guess, so its p-values are multiplied by this. It also keeps chance flags out of a small table.
_CAUTION = 10
_LONGEST_NORMAL_TAIL = 0.4
# Overlapping clusters make extremes coincide too. A table is cleared if either of these clusterings explains them.
_CLUSTERS_TRIED = (3, 6)
_Z_AT_LIMIT = -NormalDist().inv_cdf(RATE_WITHOUT_REFERENCE)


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
