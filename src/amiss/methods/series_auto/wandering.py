"""Which features have no level to return to: counters, trends and random walks."""

import numpy as np

_SHARE_BETWEEN_EIGHTHS = 0.6
_LEAST_MOVE = 0.4
_FEWEST_ROWS = 64


def wandering(values: np.ndarray, without_cycles: np.ndarray) -> np.ndarray:
    """Most of the variance lies between long stretches, and it comes of moving all the time, not of one step."""
    if len(values) < _FEWEST_ROWS:
        steps = np.diff(values, axis=0)
        return (steps >= 0).all(axis=0) & (np.median(steps, axis=0) > 0)
    parts = np.array_split(values, 16)
    moves = np.median(np.abs(np.diff([part.mean(axis=0) for part in parts], axis=0)), axis=0)
    restless = moves > _LEAST_MOVE * np.median([part.std(axis=0) for part in parts], axis=0)
    return restless & _mostly_between(values) & _mostly_between(without_cycles)


def _mostly_between(values: np.ndarray) -> np.ndarray:
    between = np.var([part.mean(axis=0) for part in np.array_split(values, 8)], axis=0)
    return between > _SHARE_BETWEEN_EIGHTHS * values.var(axis=0)
