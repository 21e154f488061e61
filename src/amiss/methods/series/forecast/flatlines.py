"""For how many rows a feature may keep one value, or have none."""

import numpy as np

from amiss.numerics.block import Block
from amiss.numerics.columnwise import transposed
from amiss.numerics.gaps import RECURRING
from amiss.numerics.rolling import regular_starts, runs_of

# A feature that would be allowed more rows than this is not watched. It must be under the method's memory.
_LONGEST_WATCHED = 200
_MOST_FAULTY_RUNS = 0.005


def allowed_gaps(block: Block, known_normal: bool) -> np.ndarray:
    allowed = np.full(block.values.shape[1], most_in_a_row(np.zeros(1, bool), known_normal))
    if block.missing is not None:
        for j in np.flatnonzero(block.missing.any(axis=0)):
            allowed[j] = most_in_a_row(block.missing[:, j].copy(), known_normal)
    return allowed


def allowed_repeats(block: Block, numbers: np.ndarray, ranges: np.ndarray, known_normal: bool) -> np.ndarray:
    """2 × features: the most repeats, and the value (or NaN) at which a feature may rest for as long as it likes."""
    repeated = (block.values[1:] == block.values[:-1]) & ~block.starts_given({})[1:, None]
    if block.missing is not None:
        repeated &= ~block.missing[1:]
    allowed, repeated = np.tile([[np.inf], [np.nan]], len(numbers)), transposed(repeated)
    allowed[0, numbers] = most_in_a_row(np.zeros(1, bool), known_normal)
    for j in np.flatnonzero(numbers & repeated.any(axis=1)):
        values, repeats = block.values[1:, j], repeated[j]
        resting = _resting_value(values, repeats, ranges[:, j])
        repeats[repeats] = values[repeats] != resting
        allowed[:, j] = most_in_a_row(repeats, known_normal), resting
    return allowed


def _resting_value(values: np.ndarray, repeats: np.ndarray, ends: np.ndarray) -> float:
    """The end of its range at which a feature often stops, as a flow does at zero."""
    stops = values[1:][repeats[1:] & ~repeats[:-1]]
    often = max(len(stops) / 2, _MOST_FAULTY_RUNS * np.count_nonzero(~repeats), 1)
    return next((end for end in ends if np.count_nonzero(stops == end) > often), np.nan)


def most_in_a_row(flat: np.ndarray, known_normal: bool) -> float:
    """Well over the longest normal run of `flat` rows.

    Without a reference, the few longest runs count only as long as each is within the limit set by the shorter.
    """
    firsts, lasts = runs_of(flat)
    lengths = np.sort(lasts - firsts)
    doubted = 0 if known_normal else max(1, int(_MOST_FAULTY_RUNS * np.count_nonzero(~flat)))
    trusted = max(len(lengths) - doubted, 0)
    most = _allowance(lengths[:trusted].max(initial=2))
    # Runs are no faults if they come as regularly as nights, or if several fill a fifth of the rows.
    long, regular = lengths[lengths >= most], regular_starts(firsts[lasts - firsts >= most])
    if regular is not None or (2 * len(long) >= RECURRING and 5 * long.sum() > len(flat)):
        most = _allowance(np.median(long))
    for length in lengths[trusted:]:
        if length < most:
            most = max(most, _allowance(length))
    return most if most <= _LONGEST_WATCHED and 2 * lengths.max(initial=0) < len(flat) else np.inf


def _allowance(longest: float) -> float:
    """A coarse reading of a slow signal has long runs, and their lengths vary far more than those of chance repeats."""
    return float(longest * max(3, longest / 2))
