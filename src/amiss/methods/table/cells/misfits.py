"""Where the trees are at fault and not the rows: at a step that they misplace, or a bend that they cannot follow.

Faults are scattered along a context, but a misfit puts several rows on end off to one side.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amiss.numerics.gaps import RECURRING, SHORT

MOST_MISFITS = 12
FEWEST_ON_END = 4
# A misfit is no larger than the trees' largest step within this share of the rows on either side.
_NEARBY = 1 / 16


def misfits_along(given: np.ndarray, curved: np.ndarray, fitted: np.ndarray, least_error: float) -> np.ndarray:
    """The lowest and highest `given` value of the worst stretches, and how far off the prediction is in each.

    `curved` is what the trees had to predict, and `fitted` what they did.
    """
    order = np.argsort(given, kind="stable")[: np.count_nonzero(~np.isnan(given))]
    found, nearby = np.zeros((MOST_MISFITS, 3), np.float32), int(_NEARBY * len(order))
    if nearby < FEWEST_ON_END:
        return found
    given, curved, fitted = given[order], curved[order], fitted[order]
    errors = np.abs(curved - fitted)
    limit = 2 * SHORT * max(np.median(errors), least_error)
    # So many that scattered faults would seldom stand on end.
    on_end = np.log(len(given)) / -np.log(_background(errors > limit)) + 1
    sizes = _sizes_between(curved, fitted, int(np.clip(on_end, FEWEST_ON_END, nearby)))
    for stretch in found:
        worst = int(sizes.argmax())
        if sizes[worst] <= limit:
            break
        alike = (errors > sizes[worst] / 2) & (errors < 2 * sizes[worst])
        first, last = _spread_out(worst, np.flatnonzero(alike), 0.5 / _background(alike))
        size = min(sizes[worst], np.abs(np.diff(fitted[max(first - nearby, 0) : last + nearby])).max())
        stretch[:], sizes[first:last] = (given[first], given[last], size), 0
    return found


def _background(marked: np.ndarray) -> float:
    """The share of marked rows where they are fewest, which is what scattered faults would give."""
    return min((own.sum() + 1) / (len(own) + 2) for own in np.array_split(marked, 8))


def _sizes_between(curved: np.ndarray, fitted: np.ndarray, on_end: int) -> np.ndarray:
    """Between two neighbours either one's prediction may be used, and the rows on either side may be right."""
    windows = sliding_window_view(curved, on_end).T
    sides = np.clip(np.arange(len(curved) - 1) + np.c_[[1 - on_end, 1]], 0, windows.shape[1] - 1)
    lowest, highest = windows.min(axis=0)[sides], windows.max(axis=0)[sides]
    pairs = np.array([[fitted[:-1]], [fitted[1:]]])
    return np.maximum(lowest - pairs, pairs - highest).max(axis=(0, 1))


def _spread_out(start: int, places: np.ndarray, longest_step: float) -> tuple[int, int]:
    """Where two populations overlap, a misfit thins out slowly: the longer it is, the farther its next row may be."""
    ends = []
    for own in (np.r_[start, places[places < start][::-1]], np.r_[start + 1, places[places > start + 1]]):
        steps = np.minimum(np.abs(own[:-1] - start) + RECURRING, longest_step)
        ends.append(int(own[np.r_[np.abs(np.diff(own)) > steps, True].argmax()]))
    return ends[0], ends[1]
