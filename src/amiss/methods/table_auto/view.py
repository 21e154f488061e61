"""One way to measure how far a row is from the normal ones."""

from typing import Annotated, Self

import numpy as np

from amiss.clustering import k_means
from amiss.kernels.nearest import nearest
from amiss.kernels.table_scores import ITSELF, OWN_WEIGHT, WEIGHT
from amiss.saveable import saved

MOST_RELATED_FEATURES = 400
"""Wider tables are judged without the relations among their columns, whose cost is cubic."""

_ROWS_FOR_WHITENING = 5000
_CLUSTERS = 32


@saved("distance-view")
class TableView:
    """Rows are multiplied by `matrix`. Their distances to the nearest centre of each bag are weighted and added."""

    matrix: Annotated[np.ndarray, "matrix rows × features", np.float32]
    """Features × features, or one row that stands for a diagonal."""
    centres: Annotated[np.ndarray, "bags × centres × features", np.float32]
    """Already multiplied."""
    traits: Annotated[np.ndarray, "bags × centres × 3", np.float32]
    """For each centre: the weight of other rows' distances, that of its own row's, and how near its own row is."""

    @classmethod
    def of(cls, matrix: np.ndarray, centres: np.ndarray, weights: np.ndarray, lone: np.ndarray, usual: float) -> Self:
        """A `lone` centre is one training row. That row must not vouch for itself, so it gets the runner-up."""
        traits = np.zeros((*centres.shape[:2], 3), np.float32)
        traits[..., OWN_WEIGHT] = 1 / (usual * len(centres))
        traits[..., WEIGHT] = weights * traits[..., OWN_WEIGHT]
        traits[..., ITSELF] = lone * (centres.shape[1] > 1) * (usual / 1000) ** 2
        return cls(matrix.astype(np.float32, order="C"), centres.astype(np.float32, order="C"), traits)

    @classmethod
    def empty(cls, features: int) -> Self:
        return cls(*(np.zeros(shape, np.float32) for shape in [(1, features), (0, 1, features), (0, 1, 3)]))

    def check(self) -> None:
        check_square_or_diagonal(self.matrix)
        if not self.centres.shape[1]:
            raise ValueError("a bag is empty")

    def account(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's share of the squared distance, and the normal row that it is measured from."""
        mapped = times(rows, self.matrix)
        anchors = np.zeros(mapped.shape)
        for bag in self.centres:
            anchors += bag[nearest(mapped, bag).centre].astype(np.float64) / len(self.centres)
        inverse = 1 / self.matrix if len(self.matrix) == 1 else np.linalg.inv(self.matrix)
        expected = times(anchors, inverse)
        slopes = times(mapped - anchors, self.matrix if len(self.matrix) == 1 else self.matrix.T)
        return as_shares(np.maximum((rows - expected) * slopes, 0)), expected


def times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return rows * matrix if len(matrix) == 1 else rows @ matrix


def check_square_or_diagonal(matrix: np.ndarray) -> None:
    if len(matrix) not in (1, matrix.shape[1]):
        raise ValueError("a matrix is neither square nor one row")


def as_shares(parts: np.ndarray) -> np.ndarray:
    totals = parts.sum(axis=1, keepdims=True)
    return parts / np.where(totals > 0, totals, 1)


def whitening(rows: np.ndarray, shrinkage: float, rng: np.random.Generator) -> np.ndarray:
    """A matrix that stretches the directions in which neighbouring rows hardly differ."""
    count, features = rows.shape
    if features > MOST_RELATED_FEATURES:
        return np.ones((1, features), np.float32)
    rows = rows[:: -(-count // _ROWS_FOR_WHITENING)]
    found = k_means(rows, max(1, min(_CLUSTERS, len(rows) // 20)), rng, init="forgy", max_iter=3, tol=0)
    residuals = rows - found.centres[found.labels]
    scatter = residuals.T @ residuals
    scatter *= features / (scatter.trace() or 1)
    scatter += (shrinkage + 10 * (features / len(rows)) ** 2) * np.eye(features)
    return np.linalg.inv(np.linalg.cholesky(scatter)).T.astype(np.float32, order="C")
