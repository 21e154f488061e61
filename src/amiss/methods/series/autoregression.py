"""Each row as a ridge regression on the rows before it. `var` and `auto` share this."""

from typing import Annotated, Self

import numpy as np

from amiss.numerics.columnwise import summed_products
from amiss.numerics.windows import window_rows
from amiss.runtime.saveable import saved

LEAST_ERROR = 0.02
"""No number is trusted to be forecast better than this share of its spread."""

_SHRINKAGE = 0.005


def lagged(values: np.ndarray, rows: np.ndarray, ages: np.ndarray, order: int) -> np.ndarray:
    """Each of `rows`, which have these `ages`, then the row before it, and so on."""
    return values.take(window_rows(rows, ages, order + 1)[:, ::-1], axis=0).reshape(len(rows), -1)


def lagged_moments(values: np.ndarray, rows: np.ndarray, ages: np.ndarray, order: int, mean: np.ndarray) -> np.ndarray:
    """The mean of the outer products of `lagged` rows less `mean`. Its top left corner serves any lower order."""
    means = np.tile(mean, order + 1)
    sums = summed_products(lambda at: lagged(values, rows[at], ages[at], order) - means, len(rows), len(means))
    return sums / len(rows)


def whitening(covariance: np.ndarray, floors: np.ndarray | float, shrinkage: float) -> np.ndarray:
    """`rows @ whitening(...)` has about unit covariance, and each of its columns stays closest to its own."""
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0) + np.square(floors))
    correlation = (1 - shrinkage) * covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    variances, axes = np.linalg.eigh(correlation)
    return (axes / np.sqrt(variances)) @ axes.T / spread[:, None]


@saved("autoregression")
class Autoregression:
    """For values with zero mean and about unit spread."""

    to_errors: Annotated[np.ndarray, "lagged × features"]
    """A `lagged` row times this is the error of its forecast."""
    whitening: Annotated[np.ndarray, "features × features"]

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
