"""Simulated rows that have a table's columns, correlations and categories, but none of its anomalies."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from amiss.calibration.tails import smooth_quantiles, without_clumps
from amiss.columnwise import transposed
from amiss.threads import pieces

_EXPLAINED = 0.05
_CACHED_VALUES = 1 << 15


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
    """Each row of `rising`, arranged to have the ranks of that row of `columns`. Ties fall by lot.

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
