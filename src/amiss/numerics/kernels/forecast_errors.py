"""Each row against its forecast from the row before. Features lie across `Lanes`, padded with zeros."""

import numpy as np

from amiss.numerics.compiling import kernel, part
from amiss.numerics.kernels.forecast_scores import ENERGY_CHANGE, MAHALANOBIS, MEAN_RESIDUAL, NOISE, SPIKE
from amiss.numerics.simd.lanes import LANES, repeat, vload, vstore
from amiss.numerics.simd.operators import absolute, clip, minimum, rough_log, square
from amiss.numerics.simd.tiles import new_tile

# The rows of `traits`. A gain is one over the size that is seldom passed.
BOUND, ERROR_BOUND, ERROR_GAIN, WHITE_GAIN = range(4)
USUAL_NOISE, USUAL_ENERGY, LEAST_ENERGY, ENERGY_CENTRE, ENERGY_GAIN = range(4, 9)
# The rows of `recent`.
PREVIOUS, ENERGY, MEAN_NOISE = range(3)

_TINY = 1e-12  # keeps a fading average from reaching the slow subnormal numbers


@part
def _multiply_rows(rows: np.ndarray, matrix: np.ndarray, column: np.ndarray, out: np.ndarray, first: int) -> None:
    """`rows @ matrix` into `out` from its `first` `Lanes` on, four rows at a time. `column` is scratch."""
    groups, last = rows.shape[1] // LANES, len(rows) - 1
    for g in range(groups):
        for j in range(len(matrix)):
            vstore(column, j, vload(matrix, j * groups + g))
        for i in range(0, len(rows), 4):
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            s0 = s1 = s2 = s3 = repeat(0, rows)
            for j in range(len(matrix)):
                weights = vload(column, j)
                s0 += weights * rows[np.uintp(i), j]
                s1 += weights * rows[np.uintp(i1), j]
                s2 += weights * rows[np.uintp(i2), j]
                s3 += weights * rows[np.uintp(i3), j]
            vstore(out, first + i * groups + g, s0)
            vstore(out, first + i1 * groups + g, s1)
            vstore(out, first + i2 * groups + g, s2)
            vstore(out, first + i3 * groups + g, s3)


@kernel
def measure_errors(
    rows: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    whitening: np.ndarray,
    traits: np.ndarray,
    constants: tuple[float, float, float],
    recent: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Fill five planes of `evidence` and update `recent`. After a start, a row stands in for the one before it."""
    energy_weight, noise_weight, loudest_noise = constants
    groups, plane = rows.shape[1] // LANES, rows.size // LANES
    # Until its own turn, a plane holds what goes into each multiplication.
    inputs, column = evidence[NOISE], new_tile(len(weights), rows)
    for i in range(len(rows)):
        for g in range(groups):
            bounded = clip(vload(rows, i * groups + g), vload(traits, BOUND * groups + g))
            vstore(inputs, i * groups + g, bounded if starts[i] else vload(recent, PREVIOUS * groups + g))
            vstore(recent, PREVIOUS * groups + g, bounded)
    _multiply_rows(inputs, weights, column, evidence, MEAN_RESIDUAL * plane)
    for i in range(len(rows)):
        for g in range(groups):
            at = i * groups + g
            error = vload(rows, at) - vload(evidence, MEAN_RESIDUAL * plane + at)
            vstore(evidence, MEAN_RESIDUAL * plane + at, absolute(error) * vload(traits, ERROR_GAIN * groups + g))
            # Only a bounded error enters the averages, so that one huge spike is soon forgotten.
            error = clip(error, vload(traits, ERROR_BOUND * groups + g))
            vstore(inputs, at, error)
            energy = vload(traits, USUAL_ENERGY * groups + g) if starts[i] else vload(recent, ENERGY * groups + g)
            energy += (square(error) + _TINY - energy) * energy_weight
            vstore(recent, ENERGY * groups + g, energy)
            energy_change = rough_log(energy + vload(traits, LEAST_ENERGY * groups + g))
            energy_change -= vload(traits, ENERGY_CENTRE * groups + g)
            vstore(evidence, ENERGY_CHANGE * plane + at, energy_change * vload(traits, ENERGY_GAIN * groups + g))
    _multiply_rows(inputs, whitening, column, evidence, MAHALANOBIS * plane)
    for i in range(len(rows)):
        for g in range(groups):
            at = i * groups + g
            white = absolute(vload(evidence, MAHALANOBIS * plane + at))
            vstore(evidence, SPIKE * plane + at, white * vload(traits, WHITE_GAIN * groups + g))
            noise = vload(traits, USUAL_NOISE * groups + g) if starts[i] else vload(recent, MEAN_NOISE * groups + g)
            noise += (minimum(white, loudest_noise) + _TINY - noise) * noise_weight
            vstore(recent, MEAN_NOISE * groups + g, noise)
            vstore(evidence, NOISE * plane + at, noise)


@kernel
def impute(
    rows: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    traits: np.ndarray,
    sweeps: int,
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
        for _ in range(unknown if unknown < 2 else sweeps):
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
