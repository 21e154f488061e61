"""Distances from rows to centres. Differences are taken directly, so nothing cancels."""

from typing import Any, NamedTuple

import numpy as np

from amiss.kernels.compiling import kernel
from amiss.kernels.lanes import LANES, add_squared_gap, if_less, load, repeat, store
from amiss.threads import in_parallel, pieces

INDEX, BEST, SECOND = range(3)
_PAIRS_PER_PIECE = 1 << 24


class Nearest(NamedTuple):
    centre: np.ndarray
    squared: np.ndarray
    runner_up_squared: np.ndarray


def nearest(rows: np.ndarray, centres: np.ndarray) -> Nearest:
    """Each row's nearest centre (the first, on a tie), in the precision of `rows`."""
    if not len(centres) or rows.shape[1] != centres.shape[1]:
        raise ValueError(f"rows of shape {rows.shape} do not match centres of shape {centres.shape}")
    rows, centres = read_only(rows), read_only(centres.astype(rows.dtype, copy=False))
    found = Nearest(np.empty(len(rows), np.int32), np.empty(len(rows)), np.empty(len(rows)))
    size = max(1024, _PAIRS_PER_PIECE // (centres.size + 16 * centres.shape[1]))
    in_parallel(lambda at: _nearest(rows[at], centres, *(out[at] for out in found)), pieces(len(rows), size))
    return found


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view. numba would compile a kernel twice if it met both writable and read-only input."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _rank(squared: Any, centre: Any, index: Any, best: Any, second: Any) -> Any:
    loser = if_less(squared, best, best, squared)
    return (
        if_less(squared, best, centre, index),
        if_less(squared, best, squared, best),
        if_less(loser, second, loser, second),
    )


@kernel
def nearest_two(tile: np.ndarray, centres: np.ndarray, found: np.ndarray) -> None:
    """For a tile of features × `LANES` rows, fill `found` at INDEX, BEST and SECOND (both squared)."""
    count, features = centres.shape
    zero = repeat(0, tile)
    index, best, second = zero, repeat(np.inf, tile), repeat(np.inf, tile)
    # Four running sums at a time keep the processor's arithmetic units busy.
    for c in range(0, count, 4):
        c1, c2, c3 = min(c + 1, count - 1), min(c + 2, count - 1), min(c + 3, count - 1)
        d0 = d1 = d2 = d3 = zero
        for j in range(features):
            x = load(tile, j)
            d0 = add_squared_gap(d0, x, repeat(centres[np.uintp(c), j], tile))
            d1 = add_squared_gap(d1, x, repeat(centres[np.uintp(c1), j], tile))
            d2 = add_squared_gap(d2, x, repeat(centres[np.uintp(c2), j], tile))
            d3 = add_squared_gap(d3, x, repeat(centres[np.uintp(c3), j], tile))
        index, best, second = _rank(d0, repeat(c, tile), index, best, second)
        if c1 > c:
            index, best, second = _rank(d1, repeat(c1, tile), index, best, second)
        if c2 > c1:
            index, best, second = _rank(d2, repeat(c2, tile), index, best, second)
        if c3 > c2:
            index, best, second = _rank(d3, repeat(c3, tile), index, best, second)
    store(found, INDEX, index)
    store(found, BEST, best)
    store(found, SECOND, second)


@kernel
def _nearest(rows: np.ndarray, centres: np.ndarray, index: np.ndarray, best: np.ndarray, second: np.ndarray) -> None:
    tile = np.zeros((rows.shape[1], LANES), rows.dtype)
    found = np.zeros((3, LANES), rows.dtype)
    for start in range(0, len(rows), LANES):
        used = min(LANES, len(rows) - start)
        for lane in range(used):
            for j in range(rows.shape[1]):
                tile[j, lane] = rows[np.uintp(start + lane), j]
        nearest_two(tile, centres, found)
        for lane in range(used):
            index[start + lane] = found[INDEX, lane]
            best[start + lane] = found[BEST, lane]
            second[start + lane] = found[SECOND, lane]
