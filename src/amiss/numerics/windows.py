"""Times as microseconds, and rows counted from the last fresh start of a series."""

import numpy as np

NO_TIME = np.iinfo(np.int64).min
GAP_STEPS = 10
HOUR = 3_600_000_000
_DAY = 24 * HOUR


def usual_step(times: np.ndarray) -> int:
    """The median step forward, or 0 if there is none."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return int(np.median(steps)) if len(steps) else 0


def rows_since_start(starts: np.ndarray, before: int = 0) -> np.ndarray:
    """`before` is the first row's count, unless it is a start."""
    position = np.arange(before, before + len(starts))
    return position - np.maximum.accumulate(position * starts)


def window_rows(ends: np.ndarray, ages: np.ndarray, window: int) -> np.ndarray:
    """The rows of the window that ends at each. One that would reach back past a start repeats the first row."""
    return ends[:, None] - np.minimum(np.arange(window)[::-1], ages[:, None])


def is_clock_change(times: np.ndarray, steps: np.ndarray, usual: np.ndarray | int) -> np.ndarray:
    """An hour gained or lost in the small hours of a Sunday."""
    changed = np.abs(steps - usual) == HOUR
    sunday = (times[changed] // _DAY + 4) % 7 == 0
    changed[changed] = sunday & (times[changed] % _DAY <= 4 * HOUR)
    return changed


def is_weekend(times: np.ndarray) -> np.ndarray:
    """Time starts on a Thursday."""
    return (times // _DAY + 3) % 7 >= 5
