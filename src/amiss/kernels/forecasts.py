"""Each row against its forecast from the row before. Features lie across `Lanes`, padded with zeros."""

import numpy as np

from amiss.kernels.compiling import kernel
from amiss.kernels.lane_operators import rough_log, size, smaller, within
from amiss.kernels.lanes import LANES, load, repeat, store
from amiss.kernels.series_scores import JOLT, NOISE, SPIKE, SURPRISE, UNREST

# The rows of `traits`. A gain is one over the size that is seldom passed.
BOUND, ERROR_BOUND, ERROR_GAIN, WHITE_GAIN, USUAL_NOISE, USUAL_ENERGY, LEAST_ENERGY, UNREST_CENTRE, UNREST_GAIN = range(
    9
)
# The rows of `recent`.
PREVIOUS, ENERGY, MEAN_NOISE = range(3)

_ENERGY_WEIGHT = 2 / (4 + 1)
_NOISE_WEIGHT = 2 / (20 + 1)
_LOUDEST_NOISE = 5.0
_TINY = 1e-12  # keeps a fading average from reaching the slow subnormal numbers


@kernel
def forecast_errors(
    rows: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    whitening: np.ndarray,
    traits: np.ndarray,
    recent: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Fill five planes of `evidence` and update `recent`. After a start, a row stands in for the one before it."""
    features, groups, plane = len(weights), rows.shape[1] // LANES, rows.size // LANES
    errors = np.empty(rows.shape[1], np.float32)
    for i in range(len(rows)):
        for g in range(groups * starts[i]):
            store(recent, PREVIOUS * groups + g, within(load(rows, i * groups + g), load(traits, BOUND * groups + g)))
            store(recent, ENERGY * groups + g, load(traits, USUAL_ENERGY * groups + g))
            store(recent, MEAN_NOISE * groups + g, load(traits, USUAL_NOISE * groups + g))
        for g in range(groups):
            at = i * groups + g
            error = load(rows, at)
            for j in range(features):
                error = error - load(weights, j * groups + g) * recent[PREVIOUS, j]
            store(evidence, JOLT * plane + at, size(error) * load(traits, ERROR_GAIN * groups + g))
            # Only a bounded error enters the averages, so that one huge spike is soon forgotten.
            error = within(error, load(traits, ERROR_BOUND * groups + g))
            store(errors, g, error)
            energy = load(recent, ENERGY * groups + g)
            energy = energy + (error * error + _TINY - energy) * _ENERGY_WEIGHT
            store(recent, ENERGY * groups + g, energy)
            unrest = rough_log(energy + load(traits, LEAST_ENERGY * groups + g)) - load(
                traits, UNREST_CENTRE * groups + g
            )
            store(evidence, UNREST * plane + at, unrest * load(traits, UNREST_GAIN * groups + g))
        for g in range(groups):
            at = i * groups + g
            store(recent, PREVIOUS * groups + g, within(load(rows, at), load(traits, BOUND * groups + g)))
            white = repeat(0, rows)
            for j in range(features):
                white = white + load(whitening, j * groups + g) * errors[j]
            store(evidence, SURPRISE * plane + at, white)
            store(evidence, SPIKE * plane + at, size(white) * load(traits, WHITE_GAIN * groups + g))
            noise = load(recent, MEAN_NOISE * groups + g)
            noise = noise + (smaller(size(white), _LOUDEST_NOISE) + _TINY - noise) * _NOISE_WEIGHT
            store(recent, MEAN_NOISE * groups + g, noise)
            store(evidence, NOISE * plane + at, noise)


@kernel
def mend(
    rows: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    traits: np.ndarray,
    previous: np.ndarray,
) -> None:
    """Replace each NaN by its forecast, moved as far as the errors of the row's other features suggest.

    `slopes` regress each feature's error on the others'. `previous` is updated.
    """
    features = len(weights)
    forecasts, errors = np.empty(features), np.empty(features)
    for i in range(len(rows)):
        unknown = 0
        for j in range(features):
            unknown += np.isnan(rows[i, j])
            if starts[i]:
                previous[j] = 0 if np.isnan(rows[i, j]) else min(max(rows[i, j], -traits[BOUND, j]), traits[BOUND, j])
        for j in range(features * (unknown > 0)):
            forecasts[j] = 0
            for k in range(features):
                forecasts[j] += previous[k] * weights[k, j]
            bound = traits[ERROR_BOUND, j]
            errors[j] = 0 if np.isnan(rows[i, j]) else min(max(rows[i, j] - forecasts[j], -bound), bound)
        for _ in range(unknown if unknown < 2 else 8):
            for j in range(features):
                if np.isnan(rows[i, j]):
                    error = 0.0
                    for k in range(features):
                        error += slopes[j, k] * errors[k]
                    errors[j] = error
        for j in range(features):
            if np.isnan(rows[i, j]):
                rows[i, j] = min(max(forecasts[j] + errors[j], -traits[BOUND, j]), traits[BOUND, j])
            previous[j] = min(max(rows[i, j], -traits[BOUND, j]), traits[BOUND, j])
