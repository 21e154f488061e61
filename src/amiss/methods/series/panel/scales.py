"""How large one line of evidence normally gets. Its tail counts episodes, one peak for each, and not rows."""

import numpy as np

from amiss.calibration.margins import for_few
from amiss.methods.series.checks.check import Guard, Line
from amiss.numerics.gaps import RECURRING, SHORT
from amiss.numerics.kernels.line_evidence import CENTRE, OFFSET, SCALE_FIELDS, SPREAD, WEIGHT
from amiss.numerics.kernels.running_extremes import highest_between
from amiss.numerics.kernels.surprises import APART, SCALE, SHAPE, START, TAIL_FIELDS
from amiss.numerics.rolling import medians_around, quantiles_of, regular_starts, runs_of, without_long_faults
from amiss.numerics.tails import fit_tail

_TESTS_PER_NUMBER = 4
# Without a reference's margin for drift, a tail is taken to be heavier.
_CAUTION_ALONE = 3
# A lasting size is a fault at so many times the bulk's, or at more where there are many numbers.
_FAR = 7
# However long the tail, so is a size this many times beyond all but the few highest, and their drift.
_OBVIOUS = 8
# What is apart lies well beyond the reference already, and needs so much less of a margin for drift.
_ALREADY_FAR = 0.3
# In a reference, what happens so often, or lasts so many rows, is normal however far out it lies.
_VOUCHED_EPISODES, _VOUCHED_ROWS = 4, 21


def scale_of(line: Line, sizes: np.ndarray, numbers: int, *, is_reference: bool) -> np.ndarray:
    """The fields of `line_evidence`, in a series of so many `numbers`."""
    scale, numbers = np.zeros(SCALE_FIELDS), max(numbers, 1)
    if line.guard is Guard.OWN:
        scale[[START, SCALE, SHAPE, APART, SPREAD, OFFSET]] = 1, 1, 1e-9, np.inf, 1, 1
        return scale
    bulk = sizes if is_reference else without_long_faults(sizes, line.floor)
    median, usual, high, highest = quantiles_of(bulk, 0.5, 0.8, 0.9, 0.99)
    # The 99th percentile shows a long tail, but faults may have lifted it.
    spread = max(np.sqrt(max(high - median, line.floor) * (highest + 2 * high - 3 * median)), 2 * line.floor)
    scale[[CENTRE, SPREAD, WEIGHT]] = median, spread, line.weight / (numbers if line.number >= 0 else 1)

    peaks, rows_each = _episodes(sizes, usual)
    least = max(1.2 * usual, median + 1.5 * line.floor)
    normal = _vouched(line, sizes, peaks) if is_reference else _regular(sizes, 3 * least)
    caution = 1 if is_reference else _CAUTION_ALONE
    scale[:TAIL_FIELDS] = fit_tail(peaks, least, normal_up_to=normal, tests=numbers + 1, caution=caution)
    beyond_all = _OBVIOUS * line.drift * max(least, normal, _nth_highest(peaks, _VOUCHED_EPISODES))
    scale[APART] = min(scale[APART], beyond_all)
    if line.guard is not Guard.TAIL:
        recurring = _nth_highest(peaks, RECURRING) * (line.guard is Guard.LASTING)
        scale[APART] = min(scale[APART], max(_FAR * numbers**0.25 * least, SHORT * max(normal, recurring)))
    scale[APART] = max(scale[APART], (SHORT + line.drift) * scale[START], 2 * high, 1.5 * normal)
    is_slow = line.guard is Guard.LASTING or line.reach
    if is_slow and not is_reference and _nth_highest(peaks, _VOUCHED_EPISODES + 1) >= scale[APART]:
        # Among many numbers, some have spells that come again and again. If those are glaring, single rows show it.
        scale[APART] = max(scale[APART], _FAR * np.sqrt(numbers) * scale[START])
    scale[OFFSET] = -np.log(_TESTS_PER_NUMBER * numbers * rows_each)
    if is_reference:
        margin = line.drift * min(for_few(len(sizes) / max(1 + line.reach, rows_each)), 4)
        scale[[START, APART]] = median + np.array([margin, margin - _ALREADY_FAR]) * (scale[[START, APART]] - median)
        scale[SCALE] *= margin
    return scale


def _episodes(sizes: np.ndarray, usual: float) -> tuple[np.ndarray, float]:
    """The peak of each run above `usual`, with the other rows thinned as much; and how many rows each stands for."""
    sizes = sizes[~np.isnan(sizes)]
    firsts, lasts = runs_of(above := sizes > usual)
    if not len(firsts):
        return sizes, 1.0
    rows_each = min(above.sum() / len(firsts), 2 * np.median(lasts - firsts))
    rest = sizes[~above]
    rest = rest[(np.arange(int(len(rest) / rows_each)) * rows_each).astype(np.intp)]
    return np.r_[np.maximum.reduceat(sizes, firsts), rest], float(rows_each)


def _nth_highest(peaks: np.ndarray, rank: int) -> float:
    return float(np.partition(peaks, -rank)[-rank] if len(peaks) >= rank else 0)


def _vouched(line: Line, sizes: np.ndarray, peaks: np.ndarray) -> float:
    often = _nth_highest(peaks, min(_VOUCHED_EPISODES, max(len(peaks), 1)))
    if line.reach > _VOUCHED_ROWS or len(sizes) < _VOUCHED_ROWS:
        return often
    sizes, firsts = np.nan_to_num(sizes), np.arange(len(sizes) - _VOUCHED_ROWS + 1)
    if line.reach:
        # A short running median must vouch for as much as the longest does.
        half = (_VOUCHED_ROWS - line.reach) // 2
        return max(often, float(medians_around(sizes, half, half).max()))
    return max(often, -float(highest_between(-sizes, firsts, firsts + _VOUCHED_ROWS).min()))


def _regular(sizes: np.ndarray, limit: float) -> float:
    """The usual peak of the episodes beyond `limit`, if they come at even intervals, like a heartbeat or a job."""
    firsts = regular_starts(runs_of(sizes > limit)[0])
    return 0.0 if firsts is None else float(np.quantile(np.fmax.reduceat(sizes, firsts), 0.8))
