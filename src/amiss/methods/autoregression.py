"""Each row as a ridge regression on the rows before it. `var` and `auto` share this."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amiss.saveable import Saveable
from amiss.threads import pieces

LEAST_ERROR = 0.02
"""No number is trusted to be forecast better than this share of its spread."""

_VALUES_PER_PIECE = 1 << 20
_SHRINKAGE = 0.005


def lagged(values: np.ndarray, ages: np.ndarray, rows: np.ndarray, order: int) -> np.ndarray:
    """Each of `rows`, then the row before it, and so on. Before a start, its first row is repeated."""
    return values[rows[:, None] - np.minimum(np.arange(order + 1), ages[rows, None])].reshape(len(rows), -1)


def lagged_moments(values: np.ndarray, ages: np.ndarray, rows: np.ndarray, order: int) -> np.ndarray:
    """The mean of the outer products of `lagged` rows. Its top left corner serves any lower order."""
    size = max(256, _VALUES_PER_PIECE // (values.shape[1] * (order + 1)))
    designs = (lagged(values, ages, rows[at], order) for at in pieces(len(rows), size))
    return np.asarray(sum(design.T @ design for design in designs)) / len(rows)


def whitening(covariance: np.ndarray, floors: np.ndarray | float, shrinkage: float) -> np.ndarray:
    """`rows @ whitening(...)` has about unit covariance, and each of its columns stays closest to its own."""
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0) + np.square(floors))
    correlation = (1 - shrinkage) * covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    variances, axes = np.linalg.eigh(correlation)
    return (axes / np.sqrt(variances)) @ axes.T / spread[:, None]


@dataclass
class Autoregression(Saveable):
    """For values with zero mean and about unit spread."""

    to_errors: np.ndarray
    """A `lagged` row times this is the error of its forecast."""
    whitening: np.ndarray

    @classmethod
    def learn(cls, moments: np.ndarray, count: int, order: int, floors: np.ndarray, ridge: float) -> Self:
        """From the `lagged_moments` of `count` rows. No feature's error is taken as smaller than its floor."""
        features = len(floors)
        moments = moments[: features * (order + 1), : features * (order + 1)]
        past, ahead = moments[features:, features:], moments[features:, :features]
        weights = np.linalg.solve(past + ridge * np.eye(len(past)), ahead)
        to_errors = np.vstack([np.eye(features), -weights])
        shrinkage = min(_SHRINKAGE + (features / count) ** 2, 1)
        return cls(to_errors, whitening(to_errors.T @ moments @ to_errors, floors, shrinkage))

    def misfit(self, moments: np.ndarray) -> float:
        """Twice the Gaussian negative log-likelihood of a row, on average over rows with these moments."""
        to_white = self.to_errors @ self.whitening
        squares = np.sum(to_white * (moments[: len(to_white), : len(to_white)] @ to_white))
        return float(squares - 2 * np.linalg.slogdet(self.whitening)[1])
