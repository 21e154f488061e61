"""Running medians of a series, in single precision."""

import numpy as np

from amiss.numerics.compiling import read_only
from amiss.numerics.gaps import RECURRING
from amiss.numerics.kernels.running_medians import window_medians

_SHORTEST, _WIDEST = 21, 64
_SUSPECT = 6
# Runs are regular if this share of the intervals is within so much of the median one.
_REGULAR_SHARE, _JITTER = 0.6, 0.1


def line_medians(grid: np.ndarray) -> np.ndarray:
    """Each line's, as a column, by the rules of `window_medians`."""
    ordered, lines = np.sort(grid), np.arange(len(grid))
    counts = (ordered == ordered).sum(axis=1)
    lower, upper = ordered[lines, np.maximum(counts - 1, 0) // 2], ordered[lines, counts // 2]
    return np.minimum(np.maximum(lower, 0), upper)[:, None]


def medians_between(values: np.ndarray, lows: np.ndarray, highs: np.ndarray, *, leave_out: bool = False) -> np.ndarray:
    """Along the last axis. See `window_medians`."""
    rows = read_only(values.astype(np.float32, copy=False).reshape(-1, values.shape[-1]))
    if len(lows) == 1 and highs[0] - lows[0] > _WIDEST and not leave_out:
        return line_medians(rows[:, lows[0] : highs[0]]).reshape(*values.shape[:-1], 1)
    return window_medians(rows, lows, highs, leave_out).reshape(*values.shape[:-1], len(lows))


def _around(count: int, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """At either end a window reaches inward, rather than be very short."""
    at, least = np.arange(count), min(before + after + 1, _SHORTEST, count)
    return np.clip(at - before, 0, count - least), np.clip(at + after + 1, least, count)


def medians_around(values: np.ndarray, before: int, after: int) -> np.ndarray:
    return medians_between(values, *_around(values.shape[-1], before, after))


def trailing_medians(values: np.ndarray, ages: np.ndarray, count: int) -> np.ndarray:
    """Of `count` rows up to each of the last ones, whose `ages` these are. No window reaches back past a start."""
    at = np.arange(values.shape[-1] - len(ages), values.shape[-1])
    return medians_between(values, np.maximum(at - np.minimum(ages, count - 1), 0), at + 1)


def slow_medians(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """Like `medians_around` for one series, but a wide window goes by the medians of short runs."""
    run = 2 * ((before + after) // (2 * _WIDEST)) + 1
    run = min(run, 15) if before >= len(values) else run
    if run == 1:
        return medians_around(values, before, after)
    firsts = np.arange(0, len(values), run)
    stride = 1 + run // 16
    runs = medians_between(values[::stride], firsts // stride, -(-np.minimum(firsts + run, len(values)) // stride))
    slow = medians_around(runs, before // run, after // run)
    return np.interp(np.arange(len(values)), firsts + (run // 2 if after else run - 1), slow).astype(np.float32)


def quantiles_of(values: np.ndarray, *shares: float) -> np.ndarray:
    """Of those that are not NaN; 0 if there are none."""
    ordered = np.sort(values[:: 1 + len(values) // 50_000 | 1])
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        return np.zeros(len(shares))
    return ordered[(np.array(shares) * (len(ordered) - 1)).round().astype(int)].astype(np.float64)


def runs_of(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each run of marked rows, and the row after its last."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False))
    return edges[::2], edges[1::2]


def rows_since(marks: np.ndarray, before: np.ndarray | int) -> np.ndarray:
    """Along the last axis: how many rows back the last mark is. `before` is that count for the row before them."""
    at = np.arange(marks.shape[-1])
    return at - np.maximum.accumulate(np.where(marks, at, -1 - np.expand_dims(before, -1)), axis=-1)


def without_long_faults(sizes: np.ndarray, floor: float) -> np.ndarray:
    """NaN for the few longest runs far above the median. They may fill more rows than a percentile can bear.

    One or two spells may be of any length. Several, well apart, that fill a quarter of the rows are no faults.
    """
    median, upper = quantiles_of(sizes, 0.5, 0.75)
    firsts, lasts = runs_of(sizes > _SUSPECT * max(median, floor))
    long = 20 * (lasts - firsts) > (lasts - firsts).max(initial=0)
    if np.count_nonzero(firsts[long][1:] - lasts[long][:-1] > len(sizes) / RECURRING) > 1:
        firsts, lasts = runs_of(sizes > _SUSPECT * max(median, floor, upper / 2))
    longest, kept = np.argsort(firsts - lasts, kind="stable")[: RECURRING - 1], sizes.copy()
    for first, last in zip(firsts[longest], lasts[longest], strict=True):
        kept[first:last] = np.nan
    return kept


def regular_starts(firsts: np.ndarray) -> np.ndarray | None:
    """The first rows of bursts of runs, if many come at even intervals, like heartbeats or nights."""
    if len(firsts) < RECURRING:
        return None
    firsts = firsts[np.r_[True, np.diff(firsts) > np.quantile(np.diff(firsts), 0.8) / 3]]
    intervals = np.diff(firsts)
    is_even = np.mean(np.abs(intervals / np.median(intervals) - 1) < _JITTER) > _REGULAR_SHARE
    return firsts if is_even and len(firsts) >= RECURRING else None
