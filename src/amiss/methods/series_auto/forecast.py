from typing import Annotated, Self

import numpy as np

from amiss import columnwise
from amiss.clock import rows_since_start
from amiss.kernels import forecasts
from amiss.kernels.forecasts import forecast_errors, mend
from amiss.kernels.lanes import padded
from amiss.kernels.series_scores import PLANES, UNREST
from amiss.methods.autoregression import LEAST_ERROR, Autoregression, lagged, lagged_moments
from amiss.methods.series_auto.quantiles import normal_quantiles
from amiss.saveable import saved

# A firm ridge pulls forecasts towards the mean, so a lasting change of level goes on causing errors.
_RIDGE = 0.05
_RIDGE_PER_FEATURE = 3
_SELDOM, _SELDOM_IF_GAUSSIAN = 0.995, 2.8
_ERROR_BOUND = 3
_LEAST_UNREST_SPREAD = 0.4


@saved("forecaster")
class Forecaster:
    """Each steady row from the one before it, with the usual size of each feature's errors."""

    weights: Annotated[np.ndarray, "features × width", np.float32]
    whitening: Annotated[np.ndarray, "features × width", np.float32]
    slopes: Annotated[np.ndarray, "features × features"]
    traits: Annotated[np.ndarray, "9 × width", np.float32]
    usual_surprise: float
    # A running mean over about n rows gives its latest row the weight 2 / (n + 1).
    energy_weight: float = 2 / (4 + 1)
    noise_weight: float = 2 / (20 + 1)
    surprise_weight: float = 2 / (40 + 1)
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
            return np.maximum(normal_quantiles(sizes, _SELDOM, known_normal=known_normal), _SELDOM_IF_GAUSSIAN * spread)

        large = seldom_passed(np.abs(errors), np.sqrt(energy + floors**2))
        traits = np.zeros((9, features))
        traits[forecasts.BOUND] = reach(values)
        traits[forecasts.ERROR_BOUND], traits[forecasts.ERROR_GAIN] = _ERROR_BOUND * large, 1 / large
        traits[forecasts.WHITE_GAIN] = 1 / seldom_passed(white, 1)
        traits[forecasts.USUAL_NOISE], traits[forecasts.USUAL_ENERGY] = columnwise.means(white), energy
        traits[forecasts.LEAST_ENERGY], traits[forecasts.UNREST_GAIN] = floors**2, 1
        precision = regression.whitening @ regression.whitening.T
        slopes = np.eye(features) - precision / precision.diagonal()[:, None]
        usual = float(np.sqrt(np.einsum("ij,ij->i", white, white) / features).mean())
        weights = -regression.to_errors[features:]
        forecast = cls(padded(weights), padded(regression.whitening), slopes, padded(traits), usual)

        evidence = np.empty((PLANES, *rows.shape), np.float32)
        forecast.weigh(rows, starts, np.zeros((3, rows.shape[1]), np.float32), evidence)
        unrest = evidence[UNREST, :, :features]
        forecast.traits[forecasts.UNREST_CENTRE, :features] = columnwise.means(unrest)
        spreads = np.sqrt(columnwise.variances(unrest) + _LEAST_UNREST_SPREAD**2)
        forecast.traits[forecasts.UNREST_GAIN, :features] = 1 / spreads
        return forecast

    def weigh(self, rows: np.ndarray, starts: np.ndarray, recent: np.ndarray, evidence: np.ndarray) -> None:
        constants = (self.energy_weight, self.noise_weight, self.loudest_noise)
        forecast_errors(rows, starts, self.weights, self.whitening, self.traits, constants, recent, evidence)

    def mend(self, rows: np.ndarray, starts: np.ndarray, recent: np.ndarray) -> None:
        """Fill in the NaNs of `rows`."""
        mend(rows, starts, self.weights, self.slopes, self.traits, self.sweeps, recent[forecasts.PREVIOUS].copy())

    def expected(self, rows: np.ndarray, starts: np.ndarray, at_fault: np.ndarray) -> np.ndarray:
        """Each value as the row before and the rest of its own row would have it, had those at fault been missing."""
        features = rows.shape[1]
        mended = padded(np.where(at_fault, np.nan, rows))
        self.mend(mended, starts, np.zeros((3, mended.shape[1]), np.float32))
        bound = self.traits[forecasts.BOUND, :features]
        values = np.clip(mended[:, :features], -bound, bound).astype(np.float64)
        forecast = values[np.arange(len(values)) - ~starts] @ self.weights[:, :features]
        return forecast + (values - forecast) @ self.slopes.T


def reach(values: np.ndarray) -> np.ndarray:
    """Beyond this a value is remembered as if it were only this large, so that a huge one leaves no long echo."""
    return np.maximum(2 * np.abs(columnwise.ranges(values)).max(axis=0), 1)
