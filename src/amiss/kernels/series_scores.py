"""The scoring of `Forecast`: each feature's evidence to a row's measures, and those to one score."""

import numpy as np

from amiss.kernels.compiling import kernel
from amiss.kernels.lane_operators import larger, largest_across, sum_across
from amiss.kernels.lanes import LANES, load, repeat

# The planes of `evidence` (each rows × features) and the measures made of them. Two come of `STRAY`.
SURPRISE, UNREST, STRAY, JOLT, SPIKE, NOISE, SHIFT, SILENCE, WORST_STRAY = range(9)
PLANES, MEASURES = 8, 9
BLENDED = (SURPRISE, UNREST, STRAY)
"""These are blended. Each of the measures after them is a guard, which can raise an alarm alone."""
# The rows of `limits`, which has a column for each measure and a last for the blend.
CENTRE, GAIN, WEIGHT = range(3)
BLEND = MEASURES


@kernel
def measure(
    evidence: np.ndarray,
    starts: np.ndarray,
    features: int,
    usual: float,
    weight: float,
    surprise: float,
    measures: np.ndarray,
) -> float:
    """Fill `measures`. `surprise` is a running mean: it is `usual` at a start, and its last value is given back."""
    groups, plane = evidence.shape[2] // LANES, evidence.size // PLANES // LANES
    for i in range(len(measures)):
        white = unrest = strays = jolt = spike = noise = shift = silence = worst = repeat(0, evidence)
        for at in range(i * groups, (i + 1) * groups):
            white = white + load(evidence, SURPRISE * plane + at) * load(evidence, SURPRISE * plane + at)
            unrest = unrest + load(evidence, UNREST * plane + at) * load(evidence, UNREST * plane + at)
            jolt = jolt + load(evidence, JOLT * plane + at)
            strays = strays + load(evidence, STRAY * plane + at)
            worst = larger(worst, load(evidence, STRAY * plane + at))
            spike = larger(spike, load(evidence, SPIKE * plane + at))
            noise = larger(noise, load(evidence, NOISE * plane + at))
            shift = larger(shift, load(evidence, SHIFT * plane + at))
            silence = larger(silence, load(evidence, SILENCE * plane + at))
        surprise = usual if starts[i] else surprise
        surprise += weight * (np.sqrt(sum_across(white) / features) + 1e-12 - surprise)
        measures[i, SURPRISE] = surprise
        measures[i, UNREST] = np.sqrt(sum_across(unrest) / features)
        measures[i, STRAY] = sum_across(strays) / features
        measures[i, JOLT] = sum_across(jolt) / features
        measures[i, SPIKE] = largest_across(spike)
        measures[i, NOISE] = largest_across(noise)
        measures[i, SHIFT] = largest_across(shift)
        measures[i, SILENCE] = largest_across(silence)
        measures[i, WORST_STRAY] = largest_across(worst)
    return surprise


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
        for m in range(JOLT):
            inverse += limits[WEIGHT, m] / (measures[i, m] * limits[GAIN, m] + least_ratio)
        blends[i] = 1 / inverse
        excess = (blends[i] - limits[CENTRE, BLEND]) * limits[GAIN, BLEND]
        for m in range(JOLT, MEASURES):
            guard = (measures[i, m] - limits[CENTRE, m]) * limits[GAIN, m]
            # Below its limit a guard falls away quickly, and leaves the ranking to the blend.
            excess = max(excess, min(guard, 1 + steepness * (guard - 1)))
        # An exact signal varies only by rounding errors, which must not be ranked.
        excess -= min(max(excess, -negligible), negligible)
        scores[i] = 1 + excess if excess > 0 else 1 / (1 - excess)
