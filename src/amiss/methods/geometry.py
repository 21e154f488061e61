"""Distances and sums over a modest number of rows."""

import numpy as np

from amiss import columnwise


def pairwise_squared(rows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Squared distances, rows × others; without `others`, exactly symmetric."""
    centre = columnwise.medians(rows)
    left = rows - centre
    right = left if others is None else others - centre
    squared = left @ right.T
    squared *= -2
    squared += np.add.outer(np.einsum("ij,ij->i", left, left), np.einsum("ij,ij->i", right, right))
    return np.maximum(squared, 0, out=squared)


def sums_by_label(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """`count` × features."""
    features = rows.shape[1]
    cells = labels.astype(np.intp)[:, None] * features + np.arange(features)
    return np.bincount(cells.ravel(), rows.ravel(), count * features).reshape(count, features)
