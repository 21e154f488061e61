"""The ways in which `Distance` measures how far a row is from the normal ones, with a reference and without."""

from typing import Annotated, Self

import numpy as np

from amiss.numerics import columnwise
from amiss.numerics.clustering import k_means
from amiss.numerics.folds import distinct_rows
from amiss.numerics.kernels.distance_scores import ITSELF, OWN_WEIGHT, WEIGHT
from amiss.numerics.kernels.nearest import nearest
from amiss.numerics.populations import populations
from amiss.numerics.soft_scale import softened
from amiss.runtime.saveable import saved

MOST_RELATED_FEATURES = 400
"""Wider tables are judged without the relations among their columns, whose cost is cubic."""

_ROWS_FOR_WHITENING = 5000
_CLUSTERS = 32
_CENTRES = 320
_SHRINKAGE_OF_NORMAL = 0.02
_PRIOR_ROWS = 4
_LEAST_DISTANCE = 0.01
_MOST_ROWS = 4000
# For each bag, the share of the rows that it is drawn from. Nobody knows how many are anomalies, so they differ.
_SORTING_SHARES, _SORTING_SIZE = np.ones(24), 16
_SHARES, _SIZE = np.linspace(0.4, 0.8, 10), 48
_SHRINKAGE = 0.3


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
        """A `lone` centre is one training row. Its distance to itself says nothing, so it is given the next nearest."""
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


def local_whitening(rows: np.ndarray, shrinkage: float, rng: np.random.Generator) -> np.ndarray:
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


def reference_views(plain: np.ndarray, rng: np.random.Generator) -> tuple[TableView, TableView]:
    """The soft view judges the relations among columns. The plain one judges a row by its neighbours' spacing."""
    soft = softened(plain)
    ranges = columnwise.spans(plain)[None].astype(np.float32)
    by_range = 1 / np.where(ranges > 0, ranges, 2)
    # Where columns are mostly one value, spacing says how rare a pattern is, and must not be divided out.
    graded = np.sum(np.count_nonzero(plain, axis=0) > 0.6 * len(plain)) / max(np.count_nonzero(ranges), 1)
    return (
        _view(soft, local_whitening(soft, _SHRINKAGE_OF_NORMAL, rng), 0, rng),
        _view(plain, by_range, graded, rng),
    )


def _view(rows: np.ndarray, matrix: np.ndarray, locality: float, rng: np.random.Generator) -> TableView:
    """At a `locality` of 1, a distance is divided by the usual distance at that centre; at 0 it is left alone."""
    mapped = times(rows, matrix)
    first, _ = distinct_rows(rows)
    centres = mapped[first]
    if len(centres) > _CENTRES:
        start = rng.choice(centres, _CENTRES, replace=False)
        centres = k_means(mapped, _CENTRES, rng, init=start, max_iter=2, tol=0).centres
    own, squared, runner_up = nearest(mapped, centres)
    sizes = np.bincount(own, minlength=len(centres))
    # The distances that the rows would have had, had each been left out.
    others = sizes[own] - 1
    left_out = np.where(others > 0, np.sqrt(squared) * (1 + 1 / np.maximum(others, 1)), np.sqrt(runner_up))
    left_out[np.isinf(left_out)] = 0
    usual = max(float(left_out.mean()), _LEAST_DISTANCE)
    radii = (np.bincount(own, left_out / usual, len(centres)) + _PRIOR_ROWS) / (sizes + _PRIOR_ROWS)
    return TableView.of(matrix, centres[None], radii**-locality, sizes == 1, usual)


def trimmed_view(plain: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> TableView:
    """From shuffled rows. Each population is trimmed by itself, so that a small one is not taken for anomalies."""
    soft = softened(plain[:_MOST_ROWS])
    groups = [_most_usual_first(soft[rows], rng) for rows in populations(soft, numbers, rng)]
    kept = rng.permutation(np.concatenate([group[: int(_SHARES.mean() * len(group)) + 1] for group in groups]))
    matrix = local_whitening(kept, _SHRINKAGE, rng)
    bags = np.concatenate([_bags(group, _SHARES, _SIZE // len(groups), rng) for group in groups], axis=1)
    centres = times(bags, matrix)
    usual = _mean_distances(times(kept[:500], matrix), centres).mean()
    return TableView.of(matrix, centres, np.ones(1), np.ones(1), usual or 1.0)


def _most_usual_first(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A small bag is unlikely to hold an anomaly, so even anomalies that resemble each other come last."""
    return rows[_mean_distances(rows, _bags(rows, _SORTING_SHARES, _SORTING_SIZE, rng)).argsort(kind="stable")]


def _bags(rows: np.ndarray, shares: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Bags × rows × features, each bag drawn from its share of the first rows."""
    size = min(size, len(rows) // 10 + 1)
    return rows[[rng.choice(int(share * (len(rows) - 1)) + 1, size, replace=False) for share in shares]]


def _mean_distances(rows: np.ndarray, bags: np.ndarray) -> np.ndarray:
    return np.mean([np.sqrt(nearest(rows, bag).squared) for bag in bags], axis=0)
