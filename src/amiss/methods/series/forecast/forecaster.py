"""The one-step forecast of each row, and the usual size of its errors."""

from typing import Annotated, Self

import numpy as np

from amiss.methods.series.autoregression import LEAST_ERROR, Autoregression, lagged, lagged_moments
from amiss.numerics import columnwise
from amiss.numerics.kernels import forecast_errors
from amiss.numerics.kernels.forecast_errors import impute, measure_errors
from amiss.numerics.kernels.forecast_scores import ENERGY_CHANGE, PLANES
from amiss.numerics.simd.lanes import padded
from amiss.numerics.windows import rows_since_start
from amiss.runtime.saveable import saved

# A firm ridge pulls forecasts towards the mean, so a lasting change of level goes on causing errors.
_RIDGE = 0.05
_RIDGE_PER_FEATURE = 3
_SELDOM, _SELDOM_IF_GAUSSIAN = 0.995, 2.8
_ERROR_BOUND = 3
_LEAST_ENERGY_SPREAD = 0.4
_STRETCHES = 7
_FEWEST_ROWS = 20


@saved("forecaster")
class Forecaster:
    """Forecasts each deseasonalised row from the one before it, with the usual size of each feature's errors."""

    weights: Annotated[np.ndarray, "features × width", np.float32]
    whitening: Annotated[np.ndarray, "features × width", np.float32]
    slopes: Annotated[np.ndarray, "features × features"]
    traits: Annotated[np.ndarray, "9 × width", np.float32]
    usual_mahalanobis: float
    # A running mean over about n rows gives its latest row the weight 2 / (n + 1).
    energy_weight: float = 2 / (4 + 1)
    noise_weight: float = 2 / (20 + 1)
    mahalanobis_weight: float = 2 / (40 + 1)
    loudest_noise: float = 5.0
    sweeps: int = 8
    """Several missing values of one row are estimated in turn, this many times over."""

    @classmethod
    def learn(cls, rows: np.ndarray, starts: np.ndarray, numbers: np.ndarray, *, known_normal: bool) -> Self:
        """`rows` are padded, and hold no NaN."""
        features, ages = len(numbers), rows_since_start(starts)
        values = np.ascontiguousarray(rows[:, :features])
        fitted = np.flatnonzero(ages > 0) if np.count_nonzero(ages) > 1 else np.arange(len(rows))
        floors = np.where(numbers & (columnwise.spans(values) > 0), LEAST_ERROR, 1)
        ridge = _RIDGE + _RIDGE_PER_FEATURE * features / len(fitted)
        moments = lagged_moments(values, fitted, ages[fitted], 1, np.zeros(features))
        regression = Autoregression.learn(moments, len(fitted), 1, floors, ridge)
        errors = lagged(values, fitted, ages[fitted], 1) @ regression.to_errors.astype(np.float32)
        white, energy = np.abs(errors @ regression.whitening.astype(np.float32)), columnwise.means(np.square(errors))

        def seldom_passed(sizes: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
            return np.maximum(usual_quantiles(sizes, _SELDOM, known_normal=known_normal), _SELDOM_IF_GAUSSIAN * spread)

        large = seldom_passed(np.abs(errors), np.sqrt(energy + floors**2))
        traits = np.zeros((9, features))
        traits[forecast_errors.BOUND] = reach(values)
        traits[forecast_errors.ERROR_BOUND], traits[forecast_errors.ERROR_GAIN] = _ERROR_BOUND * large, 1 / large
        traits[forecast_errors.WHITE_GAIN] = 1 / seldom_passed(white, 1)
        traits[forecast_errors.USUAL_NOISE], traits[forecast_errors.USUAL_ENERGY] = columnwise.means(white), energy
        traits[forecast_errors.LEAST_ENERGY], traits[forecast_errors.ENERGY_GAIN] = floors**2, 1
        precision = regression.whitening @ regression.whitening.T
        slopes = np.eye(features) - precision / precision.diagonal()[:, None]
        usual = float(np.sqrt(np.einsum("ij,ij->i", white, white) / features).mean())
        weights = -regression.to_errors[features:]
        forecast = cls(padded(weights), padded(regression.whitening), slopes, padded(traits), usual)

        evidence = np.empty((PLANES, *rows.shape), np.float32)
        forecast.weigh(rows, starts, np.zeros((3, rows.shape[1]), np.float32), evidence)
        energy_change = evidence[ENERGY_CHANGE, :, :features]
        forecast.traits[forecast_errors.ENERGY_CENTRE, :features] = columnwise.means(energy_change)
        spreads = np.sqrt(columnwise.variances(energy_change) + _LEAST_ENERGY_SPREAD**2)
        forecast.traits[forecast_errors.ENERGY_GAIN, :features] = 1 / spreads
        return forecast

    def weigh(self, rows: np.ndarray, starts: np.ndarray, recent: np.ndarray, evidence: np.ndarray) -> None:
        constants = (self.energy_weight, self.noise_weight, self.loudest_noise)
        measure_errors(rows, starts, self.weights, self.whitening, self.traits, constants, recent, evidence)

    def impute(self, rows: np.ndarray, starts: np.ndarray, recent: np.ndarray) -> None:
        """Fill in the NaNs of `rows`."""
        impute(
            rows, starts, self.weights, self.slopes, self.traits, self.sweeps, recent[forecast_errors.PREVIOUS].copy()
        )

    def expected(self, rows: np.ndarray, starts: np.ndarray, at_fault: np.ndarray) -> np.ndarray:
        """Each value as the row before and the rest of its own row would have it, had those at fault been missing."""
        features = rows.shape[1]
        imputed = padded(np.where(at_fault, np.nan, rows))
        self.impute(imputed, starts, np.zeros((3, imputed.shape[1]), np.float32))
        bound = self.traits[forecast_errors.BOUND, :features]
        values = np.clip(imputed[:, :features], -bound, bound).astype(np.float64)
        forecast = values[np.arange(len(values)) - ~starts] @ self.weights[:, :features]
        return forecast + (values - forecast) @ self.slopes.T


def reach(values: np.ndarray) -> np.ndarray:
    """Beyond this a value is remembered as if it were only this large, so that a huge one leaves no long echo."""
    return np.maximum(2 * np.abs(columnwise.ranges(values)).max(axis=0), 1)


def usual_quantiles(values: np.ndarray, shares: float | list[float], *, known_normal: bool) -> np.ndarray:
    """Down each column. Without a reference, the median over stretches of the series, as a fault may fill a few."""
    count = 1 if known_normal else min(_STRETCHES, max(1, len(values) // _FEWEST_ROWS))
    return np.median([columnwise.quantiles(part, shares) for part in np.array_split(values, count)], axis=0)
