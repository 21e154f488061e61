"""Three signs that a table holds so many anomalies that its twin has copied them."""

import numpy as np

from amiss import columnwise
from amiss.calibration.copula import clean_rows, normal_scores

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
