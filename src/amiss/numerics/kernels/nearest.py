"""Distances from rows to centres. Differences are taken directly, so nothing cancels."""

from typing import Any, NamedTuple

import numpy as np

from amiss.numerics.compiling import kernel, part, read_only
from amiss.numerics.simd.lanes import LANES, repeat, vload, vstore
from amiss.numerics.simd.operators import if_less, maximum, minimum, square
from amiss.numerics.simd.tiles import fill_tile_from, new_tile
from amiss.runtime.threads import in_parallel, pieces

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


def pairwise_squared(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared distances, rows × others. Between a table and itself they are exactly symmetric."""
    if rows.shape[1] != others.shape[1]:
        raise ValueError(f"rows of shape {rows.shape} do not match others of shape {others.shape}")
    rows, others = (read_only(table.astype(np.float64, copy=False)) for table in (rows, others))
    squared = np.empty((len(rows), len(others)))
    in_parallel(lambda at: _pairwise(rows[at], others, squared[at]), pieces(len(rows), 64))
    return squared


@part
def _rank(squared: Any, centre: int, index: Any, best: Any, second: Any) -> Any:
    return if_less(squared, best, centre, index), minimum(squared, best), minimum(maximum(best, squared), second)


@part
def _to_four(tile: np.ndarray, centres: np.ndarray, c: int) -> Any:
    """Squared distances to the centres from `c` on. Four running sums keep the processor's arithmetic units busy."""
    last = len(centres) - 1
    c1, c2, c3 = min(c + 1, last), min(c + 2, last), min(c + 3, last)
    d0 = d1 = d2 = d3 = repeat(0, tile)
    for j in range(len(tile)):
        x = vload(tile, j)
        d0 += square(x - centres[np.uintp(c), j])
        d1 += square(x - centres[np.uintp(c1), j])
        d2 += square(x - centres[np.uintp(c2), j])
        d3 += square(x - centres[np.uintp(c3), j])
    return d0, d1, d2, d3


@part
def nearest_two(tile: np.ndarray, centres: np.ndarray, found: np.ndarray) -> None:
    """Fill `found` at INDEX, BEST and SECOND (both squared), for a tile of rows."""
    index, best, second = repeat(0, tile), repeat(np.inf, tile), repeat(np.inf, tile)
    for c in range(0, len(centres), 4):
        d0, d1, d2, d3 = _to_four(tile, centres, c)
        index, best, second = _rank(d0, c, index, best, second)
        if c + 1 < len(centres):
            index, best, second = _rank(d1, c + 1, index, best, second)
        if c + 2 < len(centres):
            index, best, second = _rank(d2, c + 2, index, best, second)
        if c + 3 < len(centres):
            index, best, second = _rank(d3, c + 3, index, best, second)
    vstore(found, INDEX, index)
    vstore(found, BEST, best)
    vstore(found, SECOND, second)


@kernel
def _nearest(rows: np.ndarray, centres: np.ndarray, index: np.ndarray, best: np.ndarray, second: np.ndarray) -> None:
    tile, found = new_tile(rows.shape[1], rows), new_tile(3, rows)
    chosen = np.zeros(LANES, np.uintp)
    for start in range(0, len(rows), LANES):
        used = fill_tile_from(rows, start, chosen, tile)
        nearest_two(tile, centres, found)
        for lane in range(used):
            row = np.uintp(start + lane)
            index[row], best[row], second[row] = found[INDEX, lane], found[BEST, lane], found[SECOND, lane]


@kernel
def _pairwise(rows: np.ndarray, others: np.ndarray, squared: np.ndarray) -> None:
    tile, found, chosen = new_tile(rows.shape[1], rows), new_tile(4, rows), np.zeros(LANES, np.uintp)
    for start in range(0, len(others), LANES):
        used = fill_tile_from(others, start, chosen, tile)
        for first in range(0, len(rows), 4):
            for i, lanes in enumerate(_to_four(tile, rows, first)):
                vstore(found, i, lanes)
            for i in range(min(4, len(rows) - first)):
                for lane in range(used):
                    squared[first + i, np.uintp(start + lane)] = found[i, lane]
