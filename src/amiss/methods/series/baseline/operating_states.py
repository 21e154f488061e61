"""The levels between which a machine switches, such as off, idle and on."""

import numpy as np

from amiss.numerics.gaps import RECURRING
from amiss.numerics.rolling import quantiles_of, runs_of

MOST_STATES = 4
_MARKS = np.linspace(0.025, 0.975, 39)
# A state is entered again and again. One with fewer of the rows than faults may fill must truly recur.
_FEWEST_MARKS, _FEWEST_VISITS, _MARKS_OF_FAULTS = 4, 3, 9
_APART = 4


def states_of(values: np.ndarray, grain: float) -> np.ndarray:
    """`MOST_STATES` levels, the last repeated. All are 0 unless there are several."""
    marks, noise = quantiles_of(values, *_MARKS), max(*quantiles_of(np.abs(np.diff(values)), 0.5), grain)
    # A machine that is mostly off shows no noise.
    groups = np.split(marks, np.flatnonzero(np.diff(marks) > max(_APART * noise, np.ptp(marks) / 40)) + 1)
    groups = [own for own in groups if len(own) >= _FEWEST_MARKS]
    levels = np.array([np.median(own) for own in groups], np.float32)
    if not 1 < len(levels) <= MOST_STATES or max(map(np.ptp, groups)) > np.diff(levels).min() / 2:
        return np.zeros(MOST_STATES, np.float32)
    nearest = nearest_states(values[None, ~np.isnan(values)], levels[None])[0]
    for level, own in zip(levels, groups, strict=True):
        if len(runs_of(nearest == level)[0]) < (_FEWEST_VISITS if len(own) > _MARKS_OF_FAULTS else RECURRING):
            return np.zeros(MOST_STATES, np.float32)
    return np.pad(levels, (0, MOST_STATES - len(levels)), "edge")


def nearest_states(values: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Numbers × rows, from numbers × rising states."""
    nearest, several = np.zeros(values.shape, np.float32), np.flatnonzero(states.any(axis=1))
    for j in several:
        nearest[j] = states[j, ((states[j, 1:] + states[j, :-1]) / 2).searchsorted(values[j])]
    return nearest
