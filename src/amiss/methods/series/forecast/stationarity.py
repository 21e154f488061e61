"""Which features have no level to return to: counters, trends and random walks."""

import numpy as np

_FEWEST_ROWS = 64
_MOSTLY_SLOW = 0.6
_LEAST_MOVE = 0.4
_STRAIGHT = 0.9
_UNIT_ROOT = 25


def non_stationary(values: np.ndarray, without_cycles: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=0)
    counts_up = (steps >= 0).all(axis=0) & ((steps > 0).mean(axis=0) > 0.5)
    if len(values) < _FEWEST_ROWS:
        return counts_up
    parts = np.array_split(values, 16)
    means, spreads = (np.array([summary(part, axis=0) for part in parts]) for summary in (np.mean, np.std))
    # One step to a new level, or one long fault, also puts the variance between the stretches.
    always_moving = np.median(np.abs(np.diff(means, axis=0)), axis=0) > _LEAST_MOVE * np.median(spreads, axis=0)
    drifts = always_moving & (np.minimum(slow_share(values), slow_share(without_cycles)) > _MOSTLY_SLOW)
    trends = _on_a_line(means) & (means.std(axis=0) > _LEAST_MOVE * np.median(spreads, axis=0))
    return counts_up | drifts | trends | _walks_at_random(without_cycles)


def slow_share(values: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between the eighths of the series."""
    between = np.var([part.mean(axis=0) for part in np.array_split(values, min(8, len(values)))], axis=0)
    return np.minimum(between / np.maximum(values.var(axis=0), 1e-30), 1)


def _on_a_line(means: np.ndarray) -> np.ndarray:
    """A trend that is small beside the noise still leaves the known range in the end."""
    along = np.arange(len(means)) - (len(means) - 1) / 2
    return np.abs(along @ (means - means.mean(axis=0))) > _STRAIGHT * len(means) * along.std() * means.std(axis=0)


def _walks_at_random(values: np.ndarray) -> np.ndarray:
    """Some random walks happen to end near their start. Their steps still add up as independent ones do.

    The first test is Sargan and Bhargava's for a unit root.
    """
    step = np.square(np.diff(values, axis=0)).mean(axis=0)
    walks = len(values) * step < 2 * _UNIT_ROOT * values.var(axis=0)
    for lag in (2, 4, 8) if walks.any() else ():
        over_lag = np.square(values[lag:] - values[:-lag]).mean(axis=0) / lag
        walks &= np.abs(over_lag - step) < 3 * np.sqrt(lag / len(values)) * step
    walks[walks] = np.median(np.abs(np.diff(values[:, walks], axis=0)), axis=0) ** 2 > step[walks] / 10
    return walks


def filled_forward(values: np.ndarray) -> np.ndarray:
    """Each NaN is replaced by the last value before it, or else the first after it, or else 0."""
    known = ~np.isnan(values)
    if known.all():
        return values
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0)))
    return np.asfortranarray(np.nan_to_num(np.take_along_axis(values, latest, axis=0)))
