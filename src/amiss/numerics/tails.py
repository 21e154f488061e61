"""How rare a size is among its own kind, when some of that kind may be faults.

A tail is a generalised Pareto distribution through two quantiles that faults seldom reach. Sizes that a gap parts
from the others are left out of it, so that faults neither lengthen the tail nor hide each other.
"""

import numpy as np

from amiss.numerics.kernels.surprises import APART, BONUS, SCALE, SHAPE, START, SURPRISE, TAIL_FIELDS

RECURRING = 10
"""What happens in this many rows, and has something in common there, is normal."""
CLEAR_SURPRISE = 25.0
"""Added beyond a gap. A surprise is −ln p, so this is beyond chance in a file of any size."""
# A larger share of the rows is a population of its own.
_LARGEST_CLUMP = 0.08
_OUTER_SHARE = 0.01
# Measured this near the bulk, a tail looks lighter than it is: Student's t with 4 degrees shows 0.07 for its 0.25.
_SHAPE_ALLOWANCE = 0.2
_GAP_RATIO, _WIDE_RATIO = 1.4, 2
_GAP_STRENGTH, _SPACINGS = 12, 30
# A short tail, like the normal distribution's, ends within this many times its 90th percentile.
_SHORT = 2.5
# Real columns are lumpy. For each share of the rows that a clump holds, it must lie so much farther beyond a short
# tail, or beyond any other.
_FARTHER, _FARTHEST = 35, 70
_TINY = 1e-100


def fit_tail(
    sizes: np.ndarray, least: float, *, normal_up_to: float = 0.0, known_normal: bool = False, logged: bool = False
) -> np.ndarray:
    """The fields of `kernels.surprises`, for sizes of 0 or more.

    The bulk is taken to reach at least to `least`. Sizes up to `normal_up_to` are known to be no faults. Among rows
    that are `known_normal`, only what lies beyond a short tail is parted from it. Sizes of `logged` amounts
    have lost most of their tail already.
    """
    falling, least = np.sort(sizes)[::-1].astype(np.float64), max(least, _TINY)
    count = _count_apart(falling, least, normal_up_to, known_normal)
    tail = _through_quantiles(falling[count:], least, normal_up_to, _SHAPE_ALLOWANCE / (1 + logged))
    if count:
        tail[APART] = np.sqrt(falling[count - 1] * max(falling[count], falling[count - 1] / 4))
    else:
        highest = max(falling[:1].sum(), tail[START])
        tail[APART] = highest * max(highest / tail[START], _SHORT + _FARTHER / max(len(falling), 1))
    return tail


def _through_quantiles(falling: np.ndarray, least: float, normal_up_to: float, allowance: float) -> np.ndarray:
    """With the outer share the square of the inner, the ratio of the two quantiles gives the shape (after Pickands)."""
    falling = falling if len(falling) > 3 else np.zeros(4)
    rank = min(max(5, int(_OUTER_SHARE * len(falling))), len(falling) // 4)
    share = np.sqrt(rank / len(falling))
    inner = max(falling[int(share * len(falling))], least)
    outer = max(falling[rank], 1.5 * inner)
    shape = np.log(outer / inner - 1) / -np.log(share) + allowance + 1 / rank
    tail = np.zeros(TAIL_FIELDS)
    tail[[START, SURPRISE, SHAPE, BONUS]] = inner, -np.log(share), np.clip(shape, 0.02, 2), CLEAR_SURPRISE
    tail[SCALE] = (outer - inner) * tail[SHAPE] / (share ** -tail[SHAPE] - 1)
    if normal_up_to > outer:
        reached = np.clip(np.count_nonzero(falling >= normal_up_to), 1, rank) / len(falling)
        tail[SCALE] = max(tail[SCALE], (normal_up_to - inner) * tail[SHAPE] / ((share / reached) ** tail[SHAPE] - 1))
    return tail


def _count_apart(falling: np.ndarray, least: float, normal_up_to: float, only_if_short: bool) -> int:
    """How many of the highest sizes stand apart from the rest."""
    most = min(max(int(_LARGEST_CLUMP * len(falling)), 3), len(falling) // 4)
    top = np.maximum(falling[: most + _SPACINGS + 1], least)
    if not most or top[0] < _GAP_RATIO * max(top[most], normal_up_to):
        return 0
    ranks = np.arange(1, most + 1)
    bulk = falling[ranks + len(falling) // 10]
    short = (top[ranks] < _SHORT * bulk) & (bulk < _SHORT * falling[ranks + len(falling) // 3])
    bulk = np.maximum(bulk, least)
    # For any tail like Pareto's, rank × the step in the logarithm is exponential, with the same mean at every rank.
    steps = -np.diff(np.log(top))
    spacings = np.arange(1, len(top)) * steps
    beneath, sums = np.minimum(_SPACINGS, len(spacings) - ranks), np.r_[0, spacings.cumsum()]
    usual = np.maximum((sums[ranks + beneath] - sums[ranks]) / beneath, 0.1)
    strong = beneath * np.log1p(spacings[:most] / usual / beneath) > _SPACINGS * np.log1p(_GAP_STRENGTH / _SPACINGS)
    # Any other gap must be longer than all of the tail beneath it.
    parted = steps[:most] > np.log(np.where(strong, _GAP_RATIO, np.maximum(top[ranks] / bulk, _WIDE_RATIO)))
    # The step from one whole number to the next is no gap.
    lower = falling[np.minimum((-falling).searchsorted(-falling[ranks], "right"), len(falling) - 1)]
    parted &= falling[:most] - falling[ranks] > _GAP_RATIO * (falling[ranks] - lower)
    # Where stragglers blur the end of a short tail, a band of sizes still holds far fewer than the band above it.
    above = [(-top).searchsorted(-top[ranks] * _GAP_RATIO**power) for power in (1, 2)]
    within, beyond = ranks - above[0], above[0] - above[1]
    blurred = short & (beyond >= np.maximum(RECURRING, np.maximum(3 * within, above[1]))) & (top[ranks] > normal_up_to)
    blurred &= (top[above[1]] > top[above[0] - beyond // 2 - 1]) & (top[above[0] - beyond // 2 - 1] > top[above[0] - 1])
    counts = np.where(parted & (short | (not only_if_short)), ranks, blurred * (above[0] + within // 2))
    far = top[counts // 2] > bulk * (_SHORT + np.where(short, _FARTHER, _FARTHEST) * counts / len(falling))
    return int((counts * (far & (top[:most] > normal_up_to))).max())
