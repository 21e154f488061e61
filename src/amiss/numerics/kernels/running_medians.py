"""Medians of windows that slide along a series."""

import numpy as np

from amiss.numerics.compiling import kernel, part


@part
def _place(ordered: np.ndarray, count: int, value: float) -> int:
    low = 0
    while count > 0:
        half = count // 2
        is_below = ordered[np.uintp(low + half)] < value
        low, count = (low + half + 1, count - half - 1) if is_below else (low, half)
    return low


@part
def _exchange(ordered: np.ndarray, count: int, old: float, new: float) -> int:
    """Takes `old` out and puts `new` in, where they are not NaN. Gives the new count."""
    at = _place(ordered, count, old) if old == old else count
    count += old != old
    value = new if new == new else np.float32(np.inf)
    while at > 0 and ordered[np.uintp(at - 1)] > value:
        ordered[np.uintp(at)], at = ordered[np.uintp(at - 1)], at - 1
    while at < count - 1 and ordered[np.uintp(at + 1)] < value:
        ordered[np.uintp(at)], at = ordered[np.uintp(at + 1)], at + 1
    ordered[np.uintp(at)] = value
    return count - (new != new)


@kernel
def window_medians(values: np.ndarray, lows: np.ndarray, highs: np.ndarray, leave_out: bool) -> np.ndarray:
    """For each series in `values`: the median of `lows[i]:highs[i]`, or NaN. Neither bound may ever fall.

    NaN is passed over, and so is value `i` itself with `leave_out`. Of two middle values, the one nearer zero counts.
    """
    medians = np.empty((len(values), len(lows)), np.float32)
    ordered, nothing = np.empty((highs - lows).max() + 2, np.float32), np.float32(np.nan)
    for j in range(len(values)):
        own, count, low, high = values[j], 0, 0, 0
        for i in range(len(lows)):
            if lows[i] >= high:
                count, low, high = 0, lows[i], lows[i]
            while low < lows[i] or high < highs[i]:
                leaves, enters = low < lows[i], high < highs[i]
                count = _exchange(ordered, count, own[low] if leaves else nothing, own[high] if enters else nothing)
                low, high = low + leaves, high + enters
            skipped = _place(ordered, count, own[i]) if leave_out and own[i] == own[i] else count
            others = count - (skipped < count)
            lower, upper = (others - 1) // 2, others // 2
            if others:
                lower, upper = lower + (lower >= skipped), upper + (upper >= skipped)
                medians[j, i] = min(max(ordered[lower], 0), ordered[upper])
            else:
                medians[j, i] = nothing
    return medians
