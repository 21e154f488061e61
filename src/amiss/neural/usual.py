"""What misfit is usual for a series, and how far a window's goes beyond it."""

from typing import Annotated, Self

import numpy as np

from amiss.neural.misfit import Misfit
from amiss.saveable import saved

# A channel whose quarters differ by this variance has half of its offset forgiven.
_HALF_FORGIVEN = 0.003
# A steady signal's average error varies so little that a short calibration would take any change for a fault.
_LEAST_LASTING = 2.5
# For a squared level and a squared error: the limit as a multiple of the high values in training, and the least limit.
_LEVEL_FACTOR, _LEAST_LEVEL = 4, 0.2
_ERROR_FACTOR, _LEAST_ERROR = 4, 0.02
# A channel that did nothing but drift in training may go about this many standard deviations further.
_WANDER_REACH = 14


@saved("error-limits")
class Usual:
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
    def of(cls, misfit: Misfit, wander: np.ndarray, span: int, *, unbroken: bool, known_normal: bool) -> Self:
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
            _LEVEL_FACTOR * high((misfit.level - level) ** 2) + _LEAST_LEVEL + (_WANDER_REACH * wander) ** 2,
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


def wander_of(inputs: np.ndarray, *, known_normal: bool) -> np.ndarray:
    """How much each channel's level moved between the quarters of training. Such a channel will move again."""
    middle = np.mean if known_normal else np.median
    return np.var([middle(quarter, axis=0) for quarter in np.array_split(inputs, min(4, len(inputs)))], axis=0)


def forgiven_share(wander: np.ndarray) -> np.ndarray:
    return wander / (wander + _HALF_FORGIVEN)


def trailing_mean(values: np.ndarray, ages: np.ndarray, span: int) -> np.ndarray:
    """For the last `len(ages)` values: the mean of `span` values up to each, those before its start counting as 0."""
    sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
    stops = np.arange(len(values) - len(ages), len(values)) + 1
    return (sums[stops] - sums[stops - np.minimum(ages + 1, span)]) / span
