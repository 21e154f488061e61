"""Where a series starts afresh: at its first row, after a step back in time, and after a gap."""

from typing import Any

import numpy as np

NO_TIME = np.iinfo(np.int64).min
GAP_STEPS = 10


def carried_forward(times: np.ndarray, previous: int = NO_TIME) -> np.ndarray:
    """A row without a time takes that of the row before it."""
    known = times != NO_TIME
    if known.all():
        return times
    first = previous if previous != NO_TIME else times[known.argmax()] * known.any()
    return np.r_[first, times][np.maximum.accumulate(np.arange(1, len(times) + 1) * known)]


def usual_step(times: np.ndarray) -> int:
    """The median step forward, or 0 if there is none."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return int(np.median(steps)) if len(steps) else 0


def breaks(times: np.ndarray, step: int, previous: int = NO_TIME) -> np.ndarray:
    """Which rows come after a step back or a gap. `previous` is the time before the first, if any."""
    steps = np.diff(times, prepend=times[0] if previous == NO_TIME else previous)
    return is_break(steps, step)


def is_break(since_last: Any, step: int) -> Any:
    return (since_last < 0) | ((since_last > GAP_STEPS * step) & (step > 0))


def rows_since_start(starts: np.ndarray, before: int = 0) -> np.ndarray:
    """`before` is the first row's count, unless it is a start."""
    position = np.arange(before, before + len(starts))
    return position - np.maximum.accumulate(position * starts)


def window_rows(ends: np.ndarray, ages: np.ndarray, window: int) -> np.ndarray:
    """The rows of the window that ends at each. One that would reach back past a start repeats the first row."""
    return ends[:, None] - np.minimum(np.arange(window)[::-1], ages[:, None])
