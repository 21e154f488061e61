"""How far each feature, taken alone, is from every state that it has been seen in."""

import numpy as np

from amiss.kernels.compiling import kernel
from amiss.kernels.lane_operators import rough_log, size, smaller, within
from amiss.kernels.lanes import LANES, if_less, load, repeat, square_root, store
from amiss.kernels.series_scores import SHIFT, STRAY

# A feature's state, and after it the last row of `recent`.
VALUE, LEVEL, ACTIVITY, MEAN_STRAY = range(4)
# The rows of `traits`.
BOUND, GAIN, USUAL_STRAY, SHIFT_GAIN = range(4)

_LEVEL_WEIGHT = 2 / (16 + 1)
_SHORT_WEIGHT = 2 / (8 + 1)
_ACTIVITY_GAIN = 3.0
_TINY = 1e-9  # keeps a fading average from reaching the slow subnormal numbers


@kernel
def stray(
    rows: np.ndarray,
    starts: np.ndarray,
    centres: np.ndarray,
    traits: np.ndarray,
    recent: np.ndarray,
    evidence: np.ndarray,
    states: np.ndarray,
) -> None:
    """Fill two planes of `evidence`, and `states` (rows × 3 × features) unless it is empty. `recent` is updated.

    After a start, a feature takes the level and activity of the centre nearest to its value.
    """
    groups, plane = rows.shape[1] // LANES, rows.size // LANES
    for g in range(groups):
        previous, level = load(recent, VALUE * groups + g), load(recent, LEVEL * groups + g)
        activity, mean = load(recent, ACTIVITY * groups + g), load(recent, MEAN_STRAY * groups + g)
        for i in range(len(rows)):
            value = within(load(rows, i * groups + g), load(traits, BOUND * groups + g))
            if starts[i]:
                nearest, mean = repeat(np.inf, rows), load(traits, USUAL_STRAY * groups + g)
                for at in range(g, centres.size // LANES, 3 * groups):
                    gap = size(value - load(centres, at + VALUE * groups))
                    level = if_less(gap, nearest, load(centres, at + LEVEL * groups), level)
                    activity = if_less(gap, nearest, load(centres, at + ACTIVITY * groups), activity)
                    nearest = smaller(gap, nearest)
                # Centres favour far states, and one value says little of a fast feature's level.
                fastness = load(traits, SHIFT_GAIN * groups + g)
                level = level * (1.0 - 0.5 * fastness * fastness)
            else:
                level = level + (value + _TINY - level) * _LEVEL_WEIGHT
                activity = activity + (size(value - previous) * _ACTIVITY_GAIN + _TINY - activity) * _SHORT_WEIGHT
            previous, nearest = value, repeat(np.inf, rows)
            for at in range(g, centres.size // LANES, 3 * groups):
                a = value - load(centres, at + VALUE * groups)
                b = level - load(centres, at + LEVEL * groups)
                c = activity - load(centres, at + ACTIVITY * groups)
                nearest = smaller(a * a + b * b + c * c, nearest)
            far = rough_log(square_root(nearest) * load(traits, GAIN * groups + g) + 1.0)
            mean = mean + (far + _TINY - mean) * _SHORT_WEIGHT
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
