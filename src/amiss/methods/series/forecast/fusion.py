"""How large each measure normally gets, which is what lets one score stand for them all."""

from typing import Annotated, Self

import numpy as np

from amiss.methods.series.forecast.forecaster import usual_quantiles
from amiss.numerics.kernels import forecast_scores as measures
from amiss.numerics.kernels.forecast_scores import BLEND, BLENDED, CENTRE, GAIN, MEASURES, WEIGHT, fuse
from amiss.runtime.saveable import saved

# A guard's limit lies this many times as far from its median as its 99th percentile does.
_ROOM = {
    measures.MEAN_RESIDUAL: 0.8,
    measures.SPIKE: 0.75,
    measures.NOISE: 1.0,
    measures.SHIFT: 1.2,
    measures.WORST_DISTANCE: 1.1,
}
_LEAST_SPREAD = 0.05
_LEAST_SIZE = 0.02
_FLATLINE = 5.0
_MANY_NUMBERS = 16


@saved("fusion")
class Fusion:
    """Makes one score of a row's measures."""

    limits: Annotated[np.ndarray, "3 × 10"]
    least_ratio: float = 0.05
    """Added to each blended measure, so that a zero in one does not silence the others."""
    steepness: float = 8.0
    """How quickly a guard falls away below its limit."""
    negligible: float = 0.01

    @classmethod
    def learn(cls, normal: np.ndarray, numbers: np.ndarray, *, known_normal: bool) -> Self:
        """From the measures of normal rows."""
        middle, high, highest = usual_quantiles(normal, [0.5, 0.9, 0.99], known_normal=known_normal)
        fusion = cls(limits := np.zeros((3, MEASURES + 1)))
        for guard, room in _ROOM.items():
            if guard != measures.MEAN_RESIDUAL:
                # The worst single feature meets the most drift, and the more so the heavier its tail already is.
                room *= (highest[guard] + _LEAST_SPREAD) / (middle[guard] + _LEAST_SPREAD)
            limits[CENTRE, guard] = middle[guard]
            limits[GAIN, guard] = 1 / (room * (highest[guard] - middle[guard] + _LEAST_SPREAD))
        # Only numbers have prototypes, so the mean over all features is that much smaller.
        least = _LEAST_SIZE * np.array([1, 1, max(numbers.mean(), 1e-3)])
        limits[GAIN, BLENDED] = 1 / (high[list(BLENDED)] + least)
        # Residual energy spans few rows, so it is reliable only as a mean over many features.
        energy_change = min(numbers.sum() / _MANY_NUMBERS, 1) ** 2 * 2 / 3
        limits[WEIGHT, BLENDED] = np.array([1 - energy_change, energy_change, numbers.any()]) / (1 + numbers.any())
        blends = fusion.blends_and_scores(normal)[0][:, None]
        (middle,), (highest,) = usual_quantiles(blends, [0.5, 0.99], known_normal=known_normal)
        limits[CENTRE, BLEND], limits[GAIN, BLEND] = middle, 1 / (highest - middle + _LEAST_SPREAD)
        # A flatline is a fault for certain, so it must pass the limit at any likely rate, and without a reference
        # also the fence that sets it aside.
        rare = np.quantile(fusion.blends_and_scores(normal)[1], 0.999)
        limits[GAIN, measures.FLATLINE] = max(_FLATLINE, 2 * rare) * (1 if known_normal else 3)
        return fusion

    def blends_and_scores(self, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        blends, scores = np.empty(len(measured)), np.empty(len(measured))
        fuse(measured, self.limits, (self.least_ratio, self.steepness, self.negligible), blends, scores)
        return blends, scores
