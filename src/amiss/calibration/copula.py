"""Simulated rows that have a table's columns, correlations and categories, but none of its anomalies."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from amiss.calibration.tails import smooth_quantiles, without_clumps

_EXPLAINED = 0.05


def clean_rows(rows: np.ndarray, numbers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Categories are resampled. The `numbers` (a mask) follow them, and each other, through a Gaussian copula."""
    picked = rng.integers(len(rows), size=count)
    twin = rows[picked]
    if not numbers.any():
        return twin
    explained, residuals = normal_scores(rows, numbers, rng)
    factor = np.linalg.qr(residuals, "r") / np.sqrt(len(rows))
    drawn = explained[picked].T + factor.T @ rng.standard_normal((len(factor), count))
    columns = rows[:, numbers].T
    # A clump may be the normal values of one category.
    unexplained = explained.var(axis=0) < _EXPLAINED
    columns[unexplained] = without_clumps(columns[unexplained])
    twin[:, numbers] = _in_order_of(drawn, smooth_quantiles(columns, count)).T
    return twin


def normal_scores(rows: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The numbers' ranks as Gaussian values, split into what the categories explain and the rest. Ties fall by lot."""
    columns = rows[:, numbers].T
    order = np.lexsort((rng.random(columns.shape, np.float32), columns))
    scores = np.empty(columns.shape)
    np.put_along_axis(scores, order, normal_quantiles(len(rows)), axis=1)
    categories = rows[:, ~numbers] - rows[:, ~numbers].mean(axis=0)
    scatter = categories.T @ categories
    scatter[np.diag_indices_from(scatter)] *= 1 + 1e-6 + len(scatter) / len(rows)
    scatter[np.diag_indices_from(scatter)] += scatter.diagonal() == 0
    explained = categories @ np.linalg.solve(scatter, categories.T @ scores.T)
    return explained, scores.T - explained


@lru_cache(8)
def normal_quantiles(count: int) -> np.ndarray:
    return np.fromiter(map(NormalDist().inv_cdf, ((np.arange(count) + 0.5) / count).tolist()), float, count)


def _in_order_of(drawn: np.ndarray, rising: np.ndarray) -> np.ndarray:
    arranged = np.empty(rising.shape)
    np.put_along_axis(arranged, drawn.argsort(axis=1), rising, axis=1)
    return arranged
