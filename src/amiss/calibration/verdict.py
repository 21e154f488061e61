"""Is a finding, or a scan as a whole, more than chance?"""

import math

import numpy as np

# Each test calls clean data unusual at most this often.
_LEVEL = 0.01


def is_clear(p_values: np.ndarray, far: np.ndarray, rows: int | np.ndarray) -> np.ndarray:
    """For flagged rows, in a file of so many `rows`. Those that are `far` lie beyond everything normal."""
    # A first-ever cell in a file as long as its reference is at the level exactly, and a large file's rows are
    # only estimated. Neither rounding nor a header line may decide.
    return far | (p_values * rows < 1.01 * _LEVEL)


def more_than_chance(flagged: int, rows: int, rate: float, calibration_rows: int, run: float) -> bool:
    """`run` rows are worth one independent row: 1 in a table, more in a series."""
    expected, behind_limit = rate * rows / run, rate * calibration_rows / run
    return flagged > 0 and _chance_of_as_many(round(flagged / run), expected, behind_limit) < _LEVEL


def lasts_beyond_chance(longest: int, rows: int, rate: float, run: float) -> bool:
    """For a series' longest unbroken run of flags. One that came by chance would fade within about `run` rows."""
    return longest > run and max(rate * rows / run, 1) * math.exp(-longest / run) < _LEVEL


def _chance_of_as_many(flagged: int, expected: float, behind_limit: float) -> float:
    """Negative binomial: the limit was itself set by `behind_limit` normal rows, so the true rate is uncertain."""
    size = max(behind_limit, 1.0)
    log_stop, log_go = math.log(size / (size + expected)), math.log(expected / (size + expected))
    fewer = 0.0
    for count in range(flagged):
        ways = math.lgamma(count + size) - math.lgamma(size) - math.lgamma(count + 1)
        fewer += math.exp(ways + size * log_stop + count * log_go)
        if fewer > 1 - _LEVEL:
            break
    return 1 - fewer
