"""How far each feature, taken alone, is from every state that it has been seen in."""

from typing import Any

import numpy as np

from amiss.kernels.compiling import kernel, part
from amiss.kernels.lane_operators import if_less, larger, rough_log, size, smaller, square, square_root, within
from amiss.kernels.lanes import LANES, load, repeat, store
from amiss.kernels.series_scores import SHIFT, STRAY
from amiss.kernels.tiles import new_tile

# A feature's state, and after it the last row of `recent`.
VALUE, LEVEL, ACTIVITY, MEAN_STRAY = range(4)
# The rows of `traits`.
BOUND, GAIN, USUAL_STRAY, SHIFT_GAIN = range(4)

_TINY = 1e-9  # keeps a fading average from reaching the slow subnormal numbers


@part
def _squared_gap(value: Any, level: Any, activity: Any, states: np.ndarray, at: int, step: int) -> Any:
    far = square(value - load(states, at + VALUE * step)) + square(level - load(states, at + LEVEL * step))
    return far + square(activity - load(states, at + ACTIVITY * step))


@kernel
def choose_states(states: np.ndarray, draws: np.ndarray, centres: np.ndarray, squared: np.ndarray) -> None:
    """Fill `centres` from `states`, both × 3 × features, and `squared` with each state's distance to the nearest.

    The next centre is the state whose squared distance, times its draw, is largest.
    """
    groups = states.shape[2] // LANES
    for g in range(groups):
        at = len(states) // 2 * 3 * groups + g
        value, level, activity = load(states, at), load(states, at + groups), load(states, at + 2 * groups)
        for c in range(len(centres)):
            own, best = (value, level, activity), repeat(-1, states)
            store(centres, (3 * c + VALUE) * groups + g, value)
            store(centres, (3 * c + LEVEL) * groups + g, level)
            store(centres, (3 * c + ACTIVITY) * groups + g, activity)
            for i in range(len(states)):
                at = 3 * i * groups + g
                nearest = _squared_gap(own[0], own[1], own[2], states, at, groups)
                nearest = smaller(nearest, load(squared, i * groups + g)) if c else nearest
                store(squared, i * groups + g, nearest)
                merit = nearest * draws[c, i]
                value = if_less(best, merit, load(states, at + VALUE * groups), value)
                level = if_less(best, merit, load(states, at + LEVEL * groups), level)
                activity = if_less(best, merit, load(states, at + ACTIVITY * groups), activity)
                best = larger(best, merit)


@kernel
def stray(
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
            store(own, at, load(centres, at * groups + g))
        previous, level = load(recent, VALUE * groups + g), load(recent, LEVEL * groups + g)
        activity, mean = load(recent, ACTIVITY * groups + g), load(recent, MEAN_STRAY * groups + g)
        for i in range(len(rows)):
            value = within(load(rows, i * groups + g), load(traits, BOUND * groups + g))
            if starts[i]:
                nearest, mean = repeat(np.inf, rows), load(traits, USUAL_STRAY * groups + g)
                for at in range(0, len(own), 3):
                    gap = size(value - load(own, at + VALUE))
                    level = if_less(gap, nearest, load(own, at + LEVEL), level)
                    activity = if_less(gap, nearest, load(own, at + ACTIVITY), activity)
                    nearest = smaller(gap, nearest)
                fastness = load(traits, SHIFT_GAIN * groups + g)
                level = level * (1.0 - start_shrinkage * fastness * fastness)
            else:
                level = level + (value + _TINY - level) * level_weight
                activity = activity + (size(value - previous) * activity_gain + _TINY - activity) * short_weight
            previous, nearest = value, repeat(np.inf, rows)
            for at in range(0, len(own), 3):
                nearest = smaller(_squared_gap(value, level, activity, own, at, 1), nearest)
            far = rough_log(square_root(nearest) * load(traits, GAIN * groups + g) + 1.0)
            mean = mean + (far + _TINY - mean) * short_weight
            store(evidence, STRAY * plane + i * groups + g, mean)
            store(evidence, SHIFT * plane + i * groups + g, size(level) * load(traits, SHIFT_GAIN * groups + g))
            if len(states):
                store(states, (3 * i + VALUE) * groups + g, value)
                store(states, (3 * i + LEVEL) * groups + g, level)
                store(states, (3 * i + ACTIVITY) * groups + g, activity)
        store(recent, VALUE * groups + g, previous)
        store(recent, LEVEL * groups + g, level)
        store(recent, ACTIVITY * groups + g, activity)
        store(recent, MEAN_STRAY * groups + g, mean)
