"""How far each feature, taken alone, is from every state that it has been seen in."""

from typing import Any

import numpy as np

from amiss.numerics.compiling import kernel, part
from amiss.numerics.kernels.forecast_scores import PROTOTYPE_DISTANCE, SHIFT
from amiss.numerics.simd.lanes import LANES, repeat, vload, vstore
from amiss.numerics.simd.operators import absolute, clip, if_less, maximum, minimum, rough_log, sqrt, square
from amiss.numerics.simd.tiles import new_tile

# A feature's state, and after it the last row of `recent`.
VALUE, LEVEL, ACTIVITY, MEAN_DISTANCE = range(4)
# The rows of `traits`.
BOUND, GAIN, USUAL_DISTANCE, SHIFT_GAIN = range(4)

_TINY = 1e-9  # keeps a fading average from reaching the slow subnormal numbers


@part
def _squared_gap(value: Any, level: Any, activity: Any, states: np.ndarray, at: int, step: int) -> Any:
    far = square(value - vload(states, at + VALUE * step)) + square(level - vload(states, at + LEVEL * step))
    return far + square(activity - vload(states, at + ACTIVITY * step))


@kernel
def choose_states(states: np.ndarray, draws: np.ndarray, centres: np.ndarray, squared: np.ndarray) -> None:
    """Fill `centres` from `states`, both × 3 × features, and `squared` with each state's distance to the nearest.

    The next centre is the state whose squared distance, times its draw, is largest.
    """
    groups = states.shape[2] // LANES
    for g in range(groups):
        at = len(states) // 2 * 3 * groups + g
        value, level, activity = vload(states, at), vload(states, at + groups), vload(states, at + 2 * groups)
        for c in range(len(centres)):
            own, best = (value, level, activity), repeat(-1, states)
            vstore(centres, (3 * c + VALUE) * groups + g, value)
            vstore(centres, (3 * c + LEVEL) * groups + g, level)
            vstore(centres, (3 * c + ACTIVITY) * groups + g, activity)
            for i in range(len(states)):
                at = 3 * i * groups + g
                nearest = _squared_gap(own[0], own[1], own[2], states, at, groups)
                nearest = minimum(nearest, vload(squared, i * groups + g)) if c else nearest
                vstore(squared, i * groups + g, nearest)
                merit = nearest * draws[c, i]
                value = if_less(best, merit, vload(states, at + VALUE * groups), value)
                level = if_less(best, merit, vload(states, at + LEVEL * groups), level)
                activity = if_less(best, merit, vload(states, at + ACTIVITY * groups), activity)
                best = maximum(best, merit)


@kernel
def measure_distances(
    rows: np.ndarray,
    starts: np.ndarray,
    centres: np.ndarray,
    traits: np.ndarray,
    constants: tuple[float, float, float, float],
    recent: np.ndarray,
    evidence: np.ndarray,
    states: np.ndarray,
) -> None:
    """Fill two planes of `evidence`, and `states` (rows × 3 × features) unless it is empty. `recent` is updated.

    After a start, a feature takes the level and activity of the centre nearest to its value.
    """
    level_weight, short_weight, activity_gain, start_shrinkage = constants
    groups, plane = rows.shape[1] // LANES, rows.size // LANES
    own = new_tile(3 * len(centres), rows)
    for g in range(groups):
        for at in range(len(own)):
            vstore(own, at, vload(centres, at * groups + g))
        previous, level = vload(recent, VALUE * groups + g), vload(recent, LEVEL * groups + g)
        activity, mean = vload(recent, ACTIVITY * groups + g), vload(recent, MEAN_DISTANCE * groups + g)
        for i in range(len(rows)):
            value = clip(vload(rows, i * groups + g), vload(traits, BOUND * groups + g))
            if starts[i]:
                nearest, mean = repeat(np.inf, rows), vload(traits, USUAL_DISTANCE * groups + g)
                for at in range(0, len(own), 3):
                    gap = absolute(value - vload(own, at + VALUE))
                    level = if_less(gap, nearest, vload(own, at + LEVEL), level)
                    activity = if_less(gap, nearest, vload(own, at + ACTIVITY), activity)
                    nearest = minimum(gap, nearest)
                fastness = vload(traits, SHIFT_GAIN * groups + g)
                level = level * (1.0 - start_shrinkage * fastness * fastness)
            else:
                level = level + (value + _TINY - level) * level_weight
                activity = activity + (absolute(value - previous) * activity_gain + _TINY - activity) * short_weight
            previous, nearest = value, repeat(np.inf, rows)
            for at in range(0, len(own), 3):
                nearest = minimum(_squared_gap(value, level, activity, own, at, 1), nearest)
            far = rough_log(sqrt(nearest) * vload(traits, GAIN * groups + g) + 1.0)
            mean = mean + (far + _TINY - mean) * short_weight
            vstore(evidence, PROTOTYPE_DISTANCE * plane + i * groups + g, mean)
            vstore(evidence, SHIFT * plane + i * groups + g, absolute(level) * vload(traits, SHIFT_GAIN * groups + g))
            if len(states):
                vstore(states, (3 * i + VALUE) * groups + g, value)
                vstore(states, (3 * i + LEVEL) * groups + g, level)
                vstore(states, (3 * i + ACTIVITY) * groups + g, activity)
        vstore(recent, VALUE * groups + g, previous)
        vstore(recent, LEVEL * groups + g, level)
        vstore(recent, ACTIVITY * groups + g, activity)
        vstore(recent, MEAN_DISTANCE * groups + g, mean)
