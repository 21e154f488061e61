"""The scoring of `Forecast`: each feature's evidence to a row's measures, and those to one score."""

import numpy as np

from amiss.numerics.compiling import kernel
from amiss.numerics.simd.lanes import LANES, repeat, vload
from amiss.numerics.simd.operators import max_across, maximum, sum_across

# The planes of `evidence` (each rows × features), and the measures made of them: one of each, and `WORST_DISTANCE`.
MAHALANOBIS, ENERGY_CHANGE, PROTOTYPE_DISTANCE, MEAN_RESIDUAL, SPIKE, NOISE, SHIFT, FLATLINE, WORST_DISTANCE = range(9)
PLANES, MEASURES = 8, 9
BLENDED = (MAHALANOBIS, ENERGY_CHANGE, PROTOTYPE_DISTANCE)
"""These are blended. Each of the measures after them is a guard, which can raise an alarm alone."""
# The rows of `limits`, which has a column for each measure and a last for the blend.
CENTRE, GAIN, WEIGHT = range(3)
BLEND = MEASURES


@kernel
def measure_rows(
    evidence: np.ndarray,
    starts: np.ndarray,
    features: int,
    usual: float,
    weight: float,
    mahalanobis: float,
    measures: np.ndarray,
) -> float:
    """Fill `measures`. `mahalanobis` is a running mean: it is `usual` at a start, and its last value is given back."""
    groups, plane = evidence.shape[2] // LANES, evidence.size // PLANES // LANES
    for i in range(len(measures)):
        white = energy_change = distances = residual = spike = noise = shift = flatline = worst = repeat(0, evidence)
        for at in range(i * groups, (i + 1) * groups):
            white = white + vload(evidence, MAHALANOBIS * plane + at) * vload(evidence, MAHALANOBIS * plane + at)
            energy_change = energy_change + vload(evidence, ENERGY_CHANGE * plane + at) * vload(
                evidence, ENERGY_CHANGE * plane + at
            )
            residual = residual + vload(evidence, MEAN_RESIDUAL * plane + at)
            distances = distances + vload(evidence, PROTOTYPE_DISTANCE * plane + at)
            worst = maximum(worst, vload(evidence, PROTOTYPE_DISTANCE * plane + at))
            spike = maximum(spike, vload(evidence, SPIKE * plane + at))
            noise = maximum(noise, vload(evidence, NOISE * plane + at))
            shift = maximum(shift, vload(evidence, SHIFT * plane + at))
            flatline = maximum(flatline, vload(evidence, FLATLINE * plane + at))
        mahalanobis = usual if starts[i] else mahalanobis
        mahalanobis += weight * (np.sqrt(sum_across(white) / features) + 1e-12 - mahalanobis)
        measures[i, MAHALANOBIS] = mahalanobis
        measures[i, ENERGY_CHANGE] = np.sqrt(sum_across(energy_change) / features)
        measures[i, PROTOTYPE_DISTANCE] = sum_across(distances) / features
        measures[i, MEAN_RESIDUAL] = sum_across(residual) / features
        measures[i, SPIKE] = max_across(spike)
        measures[i, NOISE] = max_across(noise)
        measures[i, SHIFT] = max_across(shift)
        measures[i, FLATLINE] = max_across(flatline)
        measures[i, WORST_DISTANCE] = max_across(worst)
    return mahalanobis


@kernel
def fuse(
    measures: np.ndarray,
    limits: np.ndarray,
    constants: tuple[float, float, float],
    blends: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill `blends`, the weighted harmonic means, and `scores`: about 1 for a usual row and 2 for a rare one."""
    least_ratio, steepness, negligible = constants
    for i in range(len(measures)):
        inverse = 0.0
        for m in range(MEAN_RESIDUAL):
            inverse += limits[WEIGHT, m] / (measures[i, m] * limits[GAIN, m] + least_ratio)
        blends[i] = 1 / inverse
        excess = (blends[i] - limits[CENTRE, BLEND]) * limits[GAIN, BLEND]
        for m in range(MEAN_RESIDUAL, MEASURES):
            guard = (measures[i, m] - limits[CENTRE, m]) * limits[GAIN, m]
            # Below its limit a guard falls away quickly, and leaves the ranking to the blend.
            excess = max(excess, min(guard, 1 + steepness * (guard - 1)))
        # An exact signal varies only by rounding errors, which must not be ranked.
        excess -= min(max(excess, -negligible), negligible)
        scores[i] = 1 + excess if excess > 0 else 1 / (1 - excess)
