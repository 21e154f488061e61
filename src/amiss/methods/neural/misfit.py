"""How a window fails to be rebuilt, and how much of that is usual."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.methods.neural.networks import Array, Recurrent, Weights
from amiss.runtime.saveable import saved

# A channel whose quarters differ by this variance has half of its offset forgiven.
_HALF_FORGIVEN = 0.003
# A steady signal's average error varies so little that a short calibration would take any change for a fault.
_LEAST_LASTING = 2.5
# For a squared level and a squared error: the limit as a multiple of the high values in training, and the least limit.
_LEVEL_FACTOR, _LEAST_LEVEL = 4, 0.2
_ERROR_FACTOR, _LEAST_ERROR = 4, 0.02
# A channel that did nothing but drift in training may go about this many standard deviations further.
_DRIFT_REACH = 14


class Misfit(NamedTuple):
    """Each is windows × channels, except the codes."""

    rebuilt: np.ndarray
    """The last row, as the network rebuilt it."""
    level: np.ndarray
    offset: np.ndarray
    """The mean residual."""
    error: np.ndarray
    """The mean squared residual, with the forgiven share of its offset taken out."""
    log_error: np.ndarray
    """The mean logarithm of the same squares. A misfit in every cell raises it; one large burst hardly does."""
    codes: np.ndarray

    @classmethod
    def unpacked(cls, measured: np.ndarray, channels: int) -> "Misfit":
        return cls(*np.split(measured, channels * np.arange(1, len(cls._fields)), axis=1))


def measure(network: Recurrent, arrays: Weights, windows: Array) -> Array:
    """The parts of a `Misfit`, side by side.

    `windows` are batch × steps × channels. `arrays` are the weights, then the range that the network's inputs
    are held to, the share of each channel's offset to forgive, and the squared error that is negligible.
    """
    xp = windows.__array_namespace__()
    *weights, (low, high), forgiven, negligible = arrays
    windows = windows.transpose(1, 0, 2)
    codes = network.encode(weights, windows.clip(low, high))
    rebuilt = network.decode(weights, codes)
    residuals = windows - rebuilt
    offset = residuals.mean(axis=0)
    squares = (residuals - forgiven * offset) ** 2
    log_error = xp.log(squares + negligible).mean(axis=0)
    return xp.concat([rebuilt[-1], windows.mean(axis=0), offset, squares.mean(axis=0), log_error, codes], axis=1)


def foresee(network: Recurrent, arrays: Weights, windows: Array) -> Array:
    """Batch × horizon × channels."""
    *weights, (low, high), _, _ = arrays
    codes = network.encode(weights, windows.transpose(1, 0, 2).clip(low, high))
    return network.forecast(weights, codes).transpose(1, 0, 2)


def measure_foreseen(network: Recurrent, arrays: Weights, windows: Array) -> Array:
    """`measure` of the window as it will be after `horizon` more rows, if they come as forecast."""
    extended = windows.__array_namespace__().concat([windows, foresee(network, arrays, windows)], axis=1)
    return measure(network, arrays, extended[:, -network.window :])


@saved("error-limits")
class ErrorLimits:
    """Three kinds of evidence, each scaled to be 1 at the edge of normal. The score is the largest.

    *Lasting*: the geometric mean of the squared errors of all cells over `span` rows. A signal quieter than normal
    is easy to rebuild, so this is judged half against training as a whole and half against what the window's
    code predicts. *Error* and *level*: the one channel whose window has the worst error, or the most distant mean.
    """

    span: int
    unbroken: bool
    """Average so that the smallest errors count most. A disturbance then counts only if it fills the whole span."""
    log_error: Annotated[np.ndarray, "features"]
    code_slope: Annotated[np.ndarray, "hidden"]
    lasting_limit: float
    level: Annotated[np.ndarray, "features"]
    level_limit: Annotated[np.ndarray, "features"]
    error_limit: Annotated[np.ndarray, "features"]
    power: float = -3.0
    least_excess: float = -2.0
    most_excess: float = 3.0
    """An `unbroken` average is a power mean, of excesses that are clipped so that its running sums stay precise."""

    @classmethod
    def of(cls, misfit: Misfit, drift: np.ndarray, span: int, *, unbroken: bool, known_normal: bool) -> Self:
        def high(values: np.ndarray) -> np.ndarray:
            return np.quantile(values, 0.99 if known_normal else 0.9, axis=0).astype(np.float64)

        code, level = misfit.codes.mean(axis=0, dtype=np.float64), misfit.level.mean(axis=0, dtype=np.float64)
        centred = misfit.codes - code
        ridge = centred.T @ centred + 0.01 * len(centred) * np.eye(len(code))
        slope = 0.5 * np.linalg.solve(ridge, centred.T @ misfit.log_error.mean(axis=1))
        usual = cls(
            span,
            unbroken,
            misfit.log_error.mean(axis=0, dtype=np.float64) - code @ slope,
            slope,
            1.0,
            level,
            _LEVEL_FACTOR * high((misfit.level - level) ** 2) + _LEAST_LEVEL + (_DRIFT_REACH * drift) ** 2,
            _ERROR_FACTOR * high(misfit.error) + _LEAST_ERROR,
        )
        lasting = usual.lasting(usual.excess(misfit).mean(axis=1), np.arange(len(centred)))
        usual.lasting_limit = max(float(high(lasting)), _LEAST_LASTING)
        return usual

    def excess(self, misfit: Misfit) -> np.ndarray:
        """Windows × channels: the logarithm of the error, 0 where it is usual."""
        return misfit.log_error - self.log_error - (misfit.codes @ self.code_slope)[:, None]

    def lasting(self, excess: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """For the last `len(ages)` of these windows, given their excess over all channels."""
        if not self.unbroken:
            return np.exp(trailing_mean(excess, ages, self.span)) / self.lasting_limit
        powers = np.expm1(self.power * excess.clip(self.least_excess, self.most_excess))
        return (1 + trailing_mean(powers, ages, self.span)) ** (1 / self.power) / self.lasting_limit

    def sudden(self, misfit: Misfit) -> np.ndarray:
        """Level, then error: each windows × channels."""
        return np.sqrt([(misfit.level - self.level) ** 2 / self.level_limit, misfit.error / self.error_limit])


def drift_of(inputs: np.ndarray, *, known_normal: bool) -> np.ndarray:
    """How much each channel's level moved between the quarters of training. Such a channel will move again."""
    middle = np.mean if known_normal else np.median
    return np.var([middle(quarter, axis=0) for quarter in np.array_split(inputs, min(4, len(inputs)))], axis=0)


def forgiven_share(drift: np.ndarray) -> np.ndarray:
    return drift / (drift + _HALF_FORGIVEN)


def trailing_mean(values: np.ndarray, ages: np.ndarray, span: int) -> np.ndarray:
    """For the last `len(ages)` values: the mean of `span` values up to each, those before its start counting as 0."""
    sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
    stops = np.arange(len(values) - len(ages), len(values)) + 1
    return (sums[stops] - sums[stops - np.minimum(ages + 1, span)]) / span
