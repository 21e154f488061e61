"""For how many rows a feature may keep one value, or have none."""

import numpy as np

LONGEST_WATCHED = 150
"""A feature that is allowed more rows than this is not watched."""

_TIMES_THE_LONGEST = 3
_MOST_FAULTY_RUNS = 0.005


def most_in_a_row(silent: np.ndarray, *, known_normal: bool) -> float:
    """Three times the longest normal run of `silent` rows.

    Without a reference, the few longest runs count only as long as each is within the limit set by the shorter.
    """
    edges = np.flatnonzero(np.diff(silent, prepend=False, append=False))
    lengths = np.sort(edges[1::2] - edges[::2])
    doubted = 0 if known_normal else max(1, int(_MOST_FAULTY_RUNS * np.count_nonzero(~silent)))
    trusted = max(len(lengths) - doubted, 0)
    most = _TIMES_THE_LONGEST * lengths[:trusted].max(initial=2)
    for length in lengths[trusted:]:
        if length <= most:
            most = max(most, _TIMES_THE_LONGEST * length)
    return float(most) if most <= LONGEST_WATCHED and 2 * lengths.max(initial=0) < len(silent) else np.inf
