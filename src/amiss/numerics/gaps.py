"""Which of some sizes a gap parts from the rest."""

import numpy as np

RECURRING = 10
"""What happens in this many rows, and has something in common there, is normal."""
SHORT = 2.5
"""A short tail, like the normal distribution's, all but ends within this many times its 90th percentile."""
USUAL_SPACING = 0.2
DWARFING = 4
"""A value this many times the others is none of them, and likelier a placeholder such as 9999 if it recurs."""
# A larger share of the rows is a population of its own, unless it is this many times more scattered than the bulk,
# and over a third of its own distance.
LARGEST_CLUMP, _LARGEST_SCATTER, _SCATTERED = 0.08, 0.22, 4
_GAP_RATIO = 1.4
# Where this many rows end in a short tail, so wide a gap needs no other proof.
_ROWS_TO_TELL, _WIDE_RATIO = 500, 2.2
# In 90th percentiles: how far a tail that only looks short may go on, over its count; and at most.
_UNSEEN_REACH, _OBVIOUS = 1000, 15
# How often a clean table may show a gap.
_CHANCE = 0.005
# The usual spacing comes from so many beneath a gap, and from what is expected, which counts as so many.
_SPACINGS, _PRIOR_SPACINGS = 30, 8
# Real columns are lumpy. For each share of the rows that a clump holds, it must lie so much farther beyond a short
# tail, twice that where only a short tail may be parted, and three times beyond any other.
_FARTHER = 20


def unseen_reach(count: int, length: float | np.ndarray, *, one_side: bool) -> np.ndarray:
    """So few sizes cannot show that a tail ends before this many times their 90th percentile.

    The highest is `length` times that. `one_side` of a long tail often looks short, so it must look cut off.
    """
    return np.minimum(_UNSEEN_REACH * (length**3 if one_side else 1) / max(count, 1), _OBVIOUS)


def count_apart(
    falling: np.ndarray,
    least: float,
    normal_up_to: float = 0.0,
    *,
    only_if_short: bool = False,
    tests: int = 1,
    spacing: float = USUAL_SPACING,
    one_side: bool = False,
    ways: np.ndarray | None = None,
) -> int:
    """How many of the highest sizes stand apart, where a table is given so many `tests`.

    No gap lies below `least` or `normal_up_to`. A clean tail is expected to have this `spacing`. With
    `only_if_short`, nothing is parted from a tail that is not short. Each row of `ways` sorts the sizes into two
    kinds, such as above and below. A population is nearly all of one kind in some way, and faults are not.
    """
    clump = max(int(LARGEST_CLUMP * len(falling)), 3)
    most, count = (
        min(clump if only_if_short else max(clump, int(_LARGEST_SCATTER * len(falling))), len(falling) // 4),
        0,
    )
    while count < most and falling[count] > max(_GAP_RATIO * max(falling[most], least), normal_up_to):
        rest, ranks = falling[count:], np.arange(1, most - count + 1)
        top = np.maximum(rest[: len(ranks) + _SPACINGS + 1], least)
        bulk, end, third = (rest[ranks + beneath] for beneath in (len(rest) // 10, len(rest) // 500, len(rest) // 3))
        graded = bulk < 2 * SHORT * third
        short = graded & (end < SHORT * bulk)
        length = top[ranks] / np.maximum(bulk, top[ranks] / SHORT)
        unseen = bulk * unseen_reach(len(rest), length, one_side=one_side) ** 2
        is_wide = (top[ranks] < SHORT * bulk) & (top[ranks - 1] > np.maximum(_WIDE_RATIO * top[ranks], unseen))
        parted = (is_wide & (len(rest) >= _ROWS_TO_TELL)) | _gaps(top, ranks, least, tests, spacing)
        parted &= _beyond_grain(rest, ranks) & (short | (not only_if_short))
        counts = np.where(parted, ranks, _blurred_gaps(top, ranks) * (short & (top[ranks] > normal_up_to)))
        # Many faults widen the unit that `least` is given in: a fifth of the rows double it.
        width = np.maximum(bulk, least / (1 + 5 * graded * counts / len(rest)))
        share = np.minimum(counts, clump) / len(rest)
        reach = width * (SHORT + _FARTHER * (3 - 2 * short + only_if_short) * share)
        valid = (counts > 0) & (top[counts // 2] > reach) & (top[ranks - 1] > normal_up_to)
        is_scattered = top[counts // 4] - top[3 * counts // 4] > np.maximum(_SCATTERED * width, top[counts // 2] / 3)
        if ways is not None:
            balances = np.where(ways[:, count:most], 1, -1).cumsum(axis=1)
            is_scattered |= parted & (2 * np.abs(balances) < ranks).all(axis=0)
        valid &= (count + counts <= clump) | (graded & is_scattered)
        if not valid.any():
            break
        # The widest gap first, for those above it would lend their number to any gap beneath.
        count += int(counts[np.where(valid, top[ranks - 1] / top[ranks], 0).argmax()])
    return count


def _gaps(top: np.ndarray, ranks: np.ndarray, least: float, tests: int, spacing: float) -> np.ndarray:
    """For any tail like Pareto's, rank × the step in the logarithm is exponential, with the same mean at every rank."""
    steps = -np.diff(np.log(top))
    spacings = np.arange(1, len(top)) * steps
    beneath = np.clip(np.count_nonzero(top[:-1] > least) - ranks, 0, _SPACINGS)
    sums, weight = np.r_[0, spacings.cumsum()], beneath + _PRIOR_SPACINGS
    total = sums[ranks + beneath] - sums[ranks] + _PRIOR_SPACINGS * spacing
    surprises = weight * np.log1p(spacings[ranks - 1] / total)
    return (surprises > np.log(tests / _CHANCE * ranks)) & (steps[ranks - 1] > np.log(_GAP_RATIO))


def _beyond_grain(falling: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The step from one whole number to the next is no gap, though each context gives it a slightly different size."""
    alike = falling[ranks] / np.sqrt(_GAP_RATIO)
    lower = falling[np.minimum((-falling).searchsorted(-alike, "right"), len(falling) - 1)]
    return falling[ranks - 1] - falling[ranks] > _GAP_RATIO * (falling[ranks] - lower)


def _blurred_gaps(top: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Where stragglers lie in a gap, its band of sizes still holds far fewer than the band amid a clump above it.

    For the band that starts at each rank: how many sizes are above its middle, or 0.
    """
    above = (-top).searchsorted(-top[ranks] * _GAP_RATIO)
    start = np.maximum(top[above // 2] / np.sqrt(_GAP_RATIO), top[ranks] * _GAP_RATIO)
    last, first = ((-top).searchsorted(-start * ratio) for ratio in (1, _GAP_RATIO))
    within, amid = ranks - above, last - first
    middle = top[last - amid // 2 - 1]
    is_graded = (top[first] > middle) & (middle > top[last - 1])
    return (above + within // 2) * (is_graded & (amid >= np.maximum(RECURRING, np.maximum(3 * within, above / 4))))
