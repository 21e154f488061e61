"""What the windows of a series look like, and how far that is from the nearest of some others."""

import numpy as np

from amiss.numerics.compiling import kernel
from amiss.numerics.simd.lanes import LANES, repeat, vload
from amiss.numerics.simd.operators import absolute, if_less, max_across, minimum, square

MEAN, SPREAD, HIGHEST, LOWEST, MEAN_STEP, LARGEST_STEP = range(6)
STATISTICS, OUTLINE = 6, 16


@kernel
def describe_windows(values: np.ndarray, ends: np.ndarray, length: int, gains: np.ndarray) -> np.ndarray:
    """Windows × traits: the statistics times their `gains`, or with one gain, the outline.

    An outline is divided by its spread plus that gain. A window that is a quarter blank, or ends so, has NaN.
    """
    is_outline = len(gains) == 1
    found = np.full((len(ends), OUTLINE if is_outline else STATISTICS), np.nan, np.float32)
    window = np.empty(length, np.float32)
    for i, end in enumerate(ends):
        if end < length - 1 or values[end] != values[end]:
            continue
        held, blanks, total, steps = values[end], 0, np.float32(0), np.float32(0)
        highest, lowest, largest = held, held, np.float32(0)
        for back in range(length):
            value = values[np.uintp(end - back)]
            blanks, value = blanks + (value != value), value if value == value else held
            step, held = abs(value - held), value
            window[np.uintp(length - 1 - back)] = value
            total, steps, largest = total + value, steps + step, max(largest, step)
            highest, lowest = max(highest, value), min(lowest, value)
        if 4 * blanks > length:
            continue
        mean, squares, own = total / np.float32(length), np.float32(0), found[i]
        for at in range(length):
            squares += (window[at] - mean) ** 2
        spread = np.sqrt(squares / length)
        if not is_outline:
            own[MEAN], own[SPREAD], own[HIGHEST], own[LOWEST] = mean, spread, highest - mean, lowest - mean
            own[MEAN_STEP], own[LARGEST_STEP] = steps / (length - 1), largest
            for k in range(STATISTICS):
                own[k] *= gains[k]
        for point in range(OUTLINE * is_outline):
            first, last, total = point * length // OUTLINE, (point + 1) * length // OUTLINE, np.float32(0)
            for at in range(first, last):
                total += window[np.uintp(at)]
            own[point] = (total / (last - first) - mean) / (4 * (spread + gains[0]))
    return found


@kernel
def nearest_windows(windows: np.ndarray, places: np.ndarray, known: np.ndarray, apart: float) -> np.ndarray:
    """Each window's distance to the nearest known one whose place is at least `apart` from its own, or NaN.

    `known` is tiles × (traits, then the place) × `LANES`. Four windows share each load of it.
    """
    distances, traits, last = np.empty(len(windows), np.float32), windows.shape[1], len(windows) - 1
    far, gap = repeat(np.inf, known), repeat(apart, known)
    for first in range(0, len(windows), 4):
        i1, i2, i3 = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        w0, w1, w2, w3 = windows[first], windows[i1], windows[i2], windows[i3]
        b0 = b1 = b2 = b3 = far
        for tile in range(0, known.size // LANES, traits + 1):
            d0 = d1 = d2 = d3 = repeat(0, known)
            for k in range(traits):
                x = vload(known, tile + k)
                d0, d1, d2, d3 = (
                    d0 + square(x - w0[k]),
                    d1 + square(x - w1[k]),
                    d2 + square(x - w2[k]),
                    d3 + square(x - w3[k]),
                )
            at = vload(known, tile + traits)
            b0 = minimum(b0, if_less(absolute(at - places[first]), gap, far, d0))
            b1 = minimum(b1, if_less(absolute(at - places[i1]), gap, far, d1))
            b2 = minimum(b2, if_less(absolute(at - places[i2]), gap, far, d2))
            b3 = minimum(b3, if_less(absolute(at - places[i3]), gap, far, d3))
        for i, best in ((first, b0), (i1, b1), (i2, b2), (i3, b3)):
            nearest = -max_across(repeat(0, known) - best)
            distances[i] = np.sqrt(nearest) if nearest < np.inf and windows[i, 0] == windows[i, 0] else np.nan
    return distances


@kernel
def measure_windows(
    values: np.ndarray,
    ages: np.ndarray,
    ticks: np.ndarray,
    lines: np.ndarray,
    gains: np.ndarray,
    known: np.ndarray,
    apart: int,
    sizes: np.ndarray,
) -> None:
    """Fill `sizes`, lines × the last rows, after its first column, which holds the distances before those rows.

    A line is a series of `values`, a length and a stride. A distance is held until `ticks` pass the next stride.
    With `apart`, a window is not compared with the known ones that overlap it or lie within so many rows.
    """
    count = sizes.shape[1] - 1
    first, ends = len(ages) - count, np.empty(count, np.int64)
    for line in range(len(lines)):
        length, stride, due, own = lines[line, 1], lines[line, 2], 0, sizes[line]
        for i in range(first, len(ages)):
            if ages[i] >= length - 1 and (stride == 1 or ticks[i] // stride != ticks[i - 1] // stride):
                ends[due], due = i, due + 1
        windows = describe_windows(values[lines[line, 0]], ends[:due], length, gains[line])
        distances = nearest_windows(windows, ends[:due].astype(np.float32), known[line], apart and max(apart, length))
        done = 0
        for i in range(count):
            own[i + 1] = own[i] if ages[first + i] else np.nan
            if done < due and ends[done] == first + i:
                own[i + 1], done = distances[done], done + 1
