"""How a column of numbers becomes one feature, and a category one or several."""

from typing import NamedTuple

import numpy as np

from amiss.numerics.block import Kind
from amiss.numerics.kernels.encoding import FIRST_LEVEL, MISSING_ENTRY, UNKNOWN_ENTRY
from amiss.runtime.threads import pieces

# A value is a gross outlier when the gap that parts it from the rest is this many times the rest's whole span.
_GROSS_GAP = 3
_ROWS_FOR_A_BOUND = 100
# The ten lowest values lie within this share of the usual span.
_HARD_FLOOR = 0.02
LARGEST_FEATURE = 1e15
SMALLEST_SPREAD = 1e-300
"""One over anything much smaller is infinite."""
# Rarer levels share one further slot.
MOST_SLOTS = 32

_TWO_VALUES = {"zero-one": (0.0, 1.0), "quarters": (0.25, 0.75), "equal-interval": (1 / 3, 2 / 3)}


class NumberCode(NamedTuple):
    kind: Kind
    centre: float
    scale: float
    median: float
    lowest: float
    highest: float
    """Training values outside `lowest`..`highest` were gross outliers."""
    gross_outliers: int
    lone_deviation: bool
    """All values but one were equal."""
    least: float = -np.inf
    """For an amount that zero bounds: below this, a value is out of bounds and not merely low."""


def learn_number(ordered: np.ndarray, scale: str, *, known_normal: bool) -> NumberCode:
    """From the finite values, rising."""
    if not len(ordered):
        ordered = np.zeros(1)
    median = ordered[len(ordered) // 2]
    first, after = _span_of(ordered, median)
    deviations = len(ordered) - (after - first)
    lone = deviations == 1 and len(ordered) > 10
    if deviations == 0 or (lone and not known_normal):
        return NumberCode(Kind.CONSTANT, median, 1.0, median, median, median, 0, lone)
    inliers = without_gross_outliers(ordered, 0.002 if known_normal else 0.02)
    two_valued = _span_of(inliers, inliers[0])[1] == _span_of(inliers, inliers[-1])[0]
    kind = Kind.SWITCH if two_valued else Kind.NUMBER
    centre, spread = _centre_and_spread(inliers, scale)
    least = _least(ordered, known_normal)
    spread = max(spread, SMALLEST_SPREAD)
    return NumberCode(kind, centre, spread, median, inliers[0], inliers[-1], len(ordered) - len(inliers), lone, least)


def _least(ordered: np.ndarray, known_normal: bool) -> float:
    """Zero bounds an amount that thins out above or has a hard floor. A little less may come if it is sparse there."""
    low, median, high = (ordered[int(share * len(ordered))] / 4 for share in (0.05, 0.5, 0.95))
    negatives = int(ordered.searchsorted(0))
    if len(ordered) < _ROWS_FOR_A_BOUND or negatives > (not known_normal):
        return -np.inf
    lowest, tenth = ordered[[negatives, negatives + 9]].tolist()
    has_floor = lowest > 0 and (tenth - lowest) / 4 < _HARD_FLOOR * (high - low)
    if high - median <= 2 * (median - low) and not has_floor:
        return -np.inf
    return min(0.0, lowest - 1.5 * (tenth - lowest))


def without_gross_outliers(ordered: np.ndarray, share: float) -> np.ndarray:
    """Sorted values less the isolated extremes, such as typos: at most `share` of them at each end."""
    outer = max(1, int(share * len(ordered)))
    if len(ordered) < 8:
        return ordered
    lowest, highest = ordered[outer::-1] / 2, ordered[-1 - outer :] / 2  # halved, so that no difference overflows
    low, high = _count_beyond_gap(-lowest, -highest[0]), _count_beyond_gap(highest, lowest[0])
    return ordered[low : len(ordered) - high]


def _count_beyond_gap(rising: np.ndarray, far_side: float) -> int:
    spans = rising[:-1] - far_side
    parted = (spans > 0) & ((rising[1:] - rising[:-1]) / _GROSS_GAP > spans)
    return len(parted) - int(parted.argmax()) if parted.any() else 0


def _span_of(ordered: np.ndarray, value: float) -> tuple[int, int]:
    return int(ordered.searchsorted(value, "left")), int(ordered.searchsorted(value, "right"))


def _centre_and_spread(ordered: np.ndarray, scale: str) -> tuple[float, float]:
    if scale == "none":
        return 0.0, 1.0
    # A power of two keeps the arithmetic exact, and squares in range whatever the units.
    unit = np.ldexp(1.0, int(np.frexp(max(-ordered[0], ordered[-1]))[1]) - 1)
    if scale == "min-max":
        return ordered[0], min(float(ordered[-1] / unit - ordered[0] / unit) * float(unit), np.finfo(float).max)
    low, median, high = (ordered[round(q * (len(ordered) - 1))] / unit for q in (0.25, 0.5, 0.75))
    # A middle half that differs only by rounding dust, beside the other values, has no spread.
    if scale == "robust" and high - low > 1 / LARGEST_FEATURE * (ordered[-1] / unit - ordered[0] / unit):
        return median * unit, (high - low) / 1.349 * unit
    deviations = ordered / unit
    deviations -= (mean := deviations.mean())
    return (median if scale == "robust" else mean) * unit, np.sqrt(deviations @ deviations / len(ordered)) * unit


class CategoryCode(NamedTuple):
    """`slots` and `values` have an entry for missing, one for an unknown level, then one for each level."""

    kind: Kind
    width: int
    slots: np.ndarray
    values: np.ndarray


def count_entries(cells: np.ndarray, levels: int) -> np.ndarray:
    counts = np.zeros(levels + FIRST_LEVEL, np.intp)
    for at in pieces(len(cells), 1 << 16):
        entries = np.where(np.isnan(cells[at]), MISSING_ENTRY, cells[at] + FIRST_LEVEL)
        counts += np.bincount(entries.astype(np.intp), minlength=len(counts))
    return counts


def learn_category(counts: np.ndarray, *, ordered: bool, categorical: str, binary: str) -> CategoryCode:
    levels = len(counts) - FIRST_LEVEL
    if ordered:
        return _one_feature(Kind.NUMBER, np.arange(1, levels + 1) / (levels + 1), counts)
    seen = np.flatnonzero(counts[FIRST_LEVEL:])
    if len(seen) == 2 and not counts[UNKNOWN_ENTRY]:
        if binary == "one-over-n-hot":
            return _slots(counts, binary)
        values = np.full(levels, np.mean(_TWO_VALUES[binary]))
        values[seen] = _TWO_VALUES[binary]
        return _one_feature(Kind.SWITCH, values, counts)
    return _slots(counts, categorical)


def _one_feature(kind: Kind, level_values: np.ndarray, counts: np.ndarray) -> CategoryCode:
    usual = level_values[counts[FIRST_LEVEL:].argmax()]
    return CategoryCode(kind, 1, np.zeros(len(counts), np.intp), np.r_[usual, usual, level_values])


def _slots(counts: np.ndarray, categorical: str) -> CategoryCode:
    level_counts = counts[FIRST_LEVEL:]
    commonest = np.argsort(-level_counts, kind="stable")[:MOST_SLOTS]
    own = np.sort(commonest[level_counts[commonest] > 0]) + FIRST_LEVEL
    # Were the shared slot the fullest, the commonest levels would be the ones that look odd.
    if counts[UNKNOWN_ENTRY:].sum() - counts[own].sum() > level_counts.max(initial=0):
        own = own[:0]
    slots = np.full(len(counts), -1)
    slots[own] = np.arange(len(own))
    if counts[UNKNOWN_ENTRY:].sum() > counts[own].sum():
        slots[UNKNOWN_ENTRY:][slots[UNKNOWN_ENTRY:] < 0] = len(own)
    height = 1.0 if categorical == "one-hot" else 1 / max(slots.max() + 1, 1)
    if counts[MISSING_ENTRY]:
        slots[MISSING_ENTRY] = slots.max() + 1
    return CategoryCode(Kind.SLOT, int(slots.max()) + 1, np.maximum(slots, 0), height * (slots >= 0))
