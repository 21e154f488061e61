"""For how many rows a feature may keep one value, or have none."""

import numpy as np

LONGEST_WATCHED = 200
"""A feature that is allowed more rows than this is not watched."""

_MOST_FAULTY_RUNS = 0.005


def resting_value(values: np.ndarray, repeated: np.ndarray) -> float:
    """The end of its range at which a feature often stops, as a flow does at zero; or NaN. That is not being stuck."""
    stops = values[1:][repeated[1:] & ~repeated[:-1]]
    often = max(len(stops) / 2, _MOST_FAULTY_RUNS * np.count_nonzero(~repeated), 1)
    return next((end for end in (values.min(), values.max()) if np.count_nonzero(stops == end) > often), np.nan)


def most_in_a_row(silent: np.ndarray, *, known_normal: bool) -> float:
    """Well over the longest normal run of `silent` rows.

    Without a reference, the few longest runs count only as long as each is within the limit set by the shorter.
    """
    edges = np.flatnonzero(np.diff(silent, prepend=False, append=False))
    lengths = np.sort(edges[1::2] - edges[::2])
    doubted = 0 if known_normal else max(1, int(_MOST_FAULTY_RUNS * np.count_nonzero(~silent)))
    trusted = max(len(lengths) - doubted, 0)
    most = _allowance(lengths[:trusted].max(initial=2))
    for length in lengths[trusted:]:
        if length < most:
            most = max(most, _allowance(length))
    return float(most) if most <= LONGEST_WATCHED and 2 * lengths.max(initial=0) < len(silent) else np.inf


def _allowance(longest: int) -> float:
    """A coarse reading of a slow signal has long runs, and their lengths vary far more than those of chance repeats."""
    return longest * max(3, longest / 2)
