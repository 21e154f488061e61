"""Summaries down the columns of rows × features. NumPy's own, with `axis=0`, take several times as long."""

from collections.abc import Callable

import numpy as np

from amiss.runtime.threads import in_parallel, pieces, rows_in_cache

_CACHED_VALUES = 1 << 14
_MOST_SUMS = 8


def transposed(rows: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
    """A contiguous copy, columns × rows, of all rows or those `chosen`."""
    columns = np.empty((rows.shape[1], len(rows if chosen is None else chosen)), rows.dtype)
    for at in pieces(columns.shape[1], max(64, _CACHED_VALUES // max(rows.shape[1], 1))):
        columns[:, at] = (rows[at] if chosen is None else rows.take(chosen[at], axis=0)).T
    return columns


def sorted_columns(rows: np.ndarray) -> np.ndarray:
    """Columns × rows, each rising."""
    columns = transposed(rows)
    in_parallel(lambda at: columns[at].sort(), pieces(len(columns), 1 + (1 << 18) // max(len(rows), 1)))
    return columns


def quantiles(rows: np.ndarray, shares: float | list[float]) -> np.ndarray:
    """As `np.quantile(rows, shares, axis=0)`, of finite values."""
    ordered, (along, below) = sorted_columns(rows), np.modf(np.multiply(shares, len(rows) - 1))
    low, high = (ordered[:, np.minimum(below.astype(int) + step, len(rows) - 1)] for step in (0, 1))
    return (low + (high - low) * along).T


def medians(rows: np.ndarray) -> np.ndarray:
    return quantiles(rows, 0.5)


def means(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij->j", rows, dtype=np.float64) / len(rows)


def variances(rows: np.ndarray) -> np.ndarray:
    mean = means(rows)
    centred = (rows[at] - mean for at in pieces(len(rows), max(64, _CACHED_VALUES // rows.shape[1])))
    return np.sum([np.einsum("ij,ij->j", piece, piece) for piece in centred], axis=0) / len(rows)


def scatter(rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The sum of the outer products of the rows less `mean`."""
    return summed_products(lambda at: rows[at] - mean, *rows.shape)


def summed_products(design: Callable[[slice], np.ndarray], count: int, width: int) -> np.ndarray:
    """`D.T @ D`, where `design` gives some of D's `count` rows. D is never held whole."""
    parts = pieces(count, max(rows_in_cache(width), 2 * width))

    def add_up(share: slice) -> np.ndarray:
        return sum((piece.T @ piece for piece in map(design, parts[share])), np.zeros((width, width)))

    return np.sum(in_parallel(add_up, pieces(len(parts), -(-len(parts) // _MOST_SUMS))), axis=0)


def ranges(rows: np.ndarray) -> np.ndarray:
    """2 × columns: the lowest and the highest."""
    # Many rows laid end to end make one long one, which NumPy goes through quickly.
    fold = min(64, len(rows))
    parts = rows[: len(rows) // fold * fold].reshape(-1, fold * rows.shape[1]), rows[-fold:].reshape(1, -1)
    ends = [end(part, axis=0).reshape(fold, -1) for part in parts for end in (np.min, np.max)]
    return np.array([np.min(ends[::2], axis=(0, 1)), np.max(ends[1::2], axis=(0, 1))], np.float64)


def spans(rows: np.ndarray) -> np.ndarray:
    return np.ptp(ranges(rows), axis=0)


def sums_by_label(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """`count` × features."""
    features = rows.shape[1]
    cells = labels.astype(np.intp)[:, None] * features + np.arange(features)
    return np.bincount(cells.ravel(), rows.ravel(), count * features).reshape(count, features)
