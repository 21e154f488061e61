"""Takes cycles and drift out of a series, and counts how long each feature has been flat or missing."""

import numpy as np

from amiss.numerics.compiling import kernel

# The rows of `traits`. `DIFFERENCED` is 1 where the step from the last value stands in for the value.
DIFFERENCED, CENTRE, GAIN, MOST_REPEATS, MOST_MISSING, RESTING = range(6)
# The rows of `recent`. The last holds the time of the previous row.
PREVIOUS, REPEATS, MISSING, CLOCK = range(4)
# The columns of `cycles`. Each cycle's `KNOTS` rows of `profiles` follow those of the one before.
PERIOD, KNOTS = range(2)


@kernel
def deseasonalise(
    values: np.ndarray,
    missing: np.ndarray,
    starts: np.ndarray,
    times: np.ndarray,
    step: int,
    cycles: np.ndarray,
    profiles: np.ndarray,
    traits: np.ndarray,
    largest: float,
    recent: np.ndarray,
    result: np.ndarray,
    flat: np.ndarray,
) -> int:
    """Fill `result`, with NaN where it is unknown, and `flat`. Gives how many are unknown.

    `missing` and `times` may be empty. `recent` is updated.
    """
    features, unknown = values.shape[1], 0
    usual = np.zeros(features)
    for i in range(len(values)):
        per_step = 1.0
        if len(times):
            per_step = step / max(times[i] - recent[CLOCK, 0], step)
            recent[CLOCK, 0], first = times[i], 0
            for j in range(features):
                usual[j] = 0
            for cycle in range(len(cycles)):
                period, knots = cycles[cycle, PERIOD], cycles[cycle, KNOTS]
                position = times[i] % period / period * knots
                knot = min(int(position), knots - 1)
                left, right, along = np.uintp(first + knot), np.uintp(first + (knot + 1) % knots), position - knot
                for j in range(features):
                    usual[j] += profiles[left, j] + along * (profiles[right, j] - profiles[left, j])
                first += knots
        going_on = not starts[i]
        for j in range(features):
            absent = len(missing) > 0 and missing[i, j]
            value = np.nan if absent else values[i, j]
            previous = recent[PREVIOUS, j] if going_on else np.nan
            repeats = recent[REPEATS, j] + 1 if value == previous and value != traits[RESTING, j] else 0.0
            gone = recent[MISSING, j] * going_on + 1 if absent else 0.0
            recent[PREVIOUS, j], recent[REPEATS, j], recent[MISSING, j] = value, repeats, gone
            flat[i, j] = (repeats > traits[MOST_REPEATS, j]) | (gone > traits[MOST_MISSING, j])
            value = (value - previous) * per_step if traits[DIFFERENCED, j] else value
            value = (value - usual[j] - traits[CENTRE, j]) * traits[GAIN, j]
            result[i, j] = largest if value > largest else -largest if value < -largest else value
            unknown += value != value
    return unknown
