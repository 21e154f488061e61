"""A tile is `LANES` rows laid side by side, features × `LANES`, so that one instruction serves them all."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from amiss.numerics.compiling import kernel, part
from amiss.numerics.simd.lanes import LANES, shuffled

_RUN = 4


@kernel
def _aligned_in_memory(room: np.ndarray) -> np.ndarray:
    """All but `LANES` of these values, such that no `Lanes` straddle two lines of the processor's cache."""
    start = LANES - np.intp(room.ctypes.data) // room.itemsize % LANES
    return room[start : start + len(room) - LANES]


@kernel
def new_tile(height: int, like: np.ndarray) -> np.ndarray:
    """Zeros, in the precision of `like`."""
    return _aligned_in_memory(np.zeros((height + 1) * LANES, like.dtype)).reshape(height, LANES)


@kernel
def empty_planes(planes: int, rows: int, width: int) -> np.ndarray:
    return _aligned_in_memory(np.empty(planes * rows * width + LANES, np.float32)).reshape(planes, rows, width)


def _joined_halves(builder: Any, a: Any, b: Any) -> Any:
    return shuffled(builder, a, b, range(2 * len(a.type)))


def _interleaved(builder: Any, a: Any, b: Any, pattern: list[int]) -> list[Any]:
    """The same pattern within every run of four, for the front half of the runs and then for the back half."""
    runs = range(0, LANES, _RUN)
    return [shuffled(builder, a, b, [run + half + place for run in runs for place in pattern]) for half in (0, 2)]


def _four_columns(builder: Any, runs: list[Any]) -> list[Any]:
    """From four neighbouring values of each row. These very steps are single instructions on most processors."""
    a, b, c, d = (
        _joined_halves(
            builder, _joined_halves(builder, runs[q], runs[q + 4]), _joined_halves(builder, runs[q + 8], runs[q + 12])
        )
        for q in range(_RUN)
    )
    upper, lower = (_interleaved(builder, *pair, [0, LANES, 1, LANES + 1]) for pair in ((a, b), (c, d)))
    pairs = zip(upper, lower, strict=True)
    return [column for pair in pairs for column in _interleaved(builder, *pair, [0, 1, LANES, LANES + 1])]


@intrinsic
def _fill_by_runs(typing: Any, rows: Any, chosen: Any, first: Any, tile: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, numbers, out = (context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 3))
        width, whole, value = builder.extract_value(table.shape, 1), args[2].type, context.get_value_type(rows.dtype)
        chosen_rows = [builder.gep(numbers.data, [builder.add(args[2], whole(lane))]) for lane in range(LANES)]
        offsets = [builder.mul(builder.load(row), width) for row in chosen_rows]
        last, run = builder.sub(width, whole(_RUN)), ir.VectorType(value, _RUN).as_pointer()
        with cgutils.for_range_slice(builder, whole(0), width, whole(_RUN)) as (start, _):
            column = builder.select(builder.icmp_signed("<", start, last), start, last)
            corner = builder.gep(table.data, [column])
            runs = [builder.load(builder.bitcast(builder.gep(corner, [at]), run), align=1) for at in offsets]
            target = builder.gep(builder.bitcast(out.data, ir.VectorType(value, LANES).as_pointer()), [column])
            for j, lanes in enumerate(_four_columns(builder, runs)):
                builder.store(lanes, builder.gep(target, [whole(j)]), align=1)

    return types.void(rows, chosen, types.intp, tile), emit


@part
def fill_tile(rows: np.ndarray, chosen: np.ndarray, first: int, tile: np.ndarray) -> None:
    """With the rows whose numbers (`uintp`) are in `chosen`, from `first` on. Both have one precision."""
    if rows.shape[1] >= _RUN:
        _fill_by_runs(rows, chosen, first, tile)
        return
    for j in range(rows.shape[1]):
        for lane in range(LANES):
            tile[j, lane] = rows[chosen[np.uintp(first + lane)], j]


@part
def fill_tile_from(rows: np.ndarray, start: int, chosen: np.ndarray, tile: np.ndarray) -> int:
    """With the rows from `start` on, the last repeated if they are too few. Gives how many. `chosen` is scratch."""
    for lane in range(LANES):
        chosen[lane] = min(start + lane, len(rows) - 1)
    fill_tile(rows, chosen, 0, tile)
    return min(LANES, len(rows) - start)
