"""Dynamic time warping between every two series in a window, `LANES` pairs at a time."""

import numpy as np

from amiss.numerics.compiling import kernel
from amiss.numerics.simd.lanes import LANES, repeat, vload, vstore
from amiss.numerics.simd.operators import minimum, square


@kernel
def dtw_distances(values: np.ndarray, band: int, matrix: np.ndarray) -> None:
    """The root of the least sum of squared differences, where matched rows lie at most `band` apart."""
    window, count = values.shape
    tile = np.zeros((window, LANES))
    costs = np.zeros((window, LANES))
    never = repeat(np.inf, tile)
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        for row in range(window):
            for lane in range(used):
                tile[row, lane] = values[row, first + lane]
        for i in range(first + used):
            for row in range(window):
                vstore(costs, row, never)
            # `costs` holds the previous row of the warping table, and is overwritten from left to right.
            for row in range(window):
                own, low = repeat(values[row, i], tile), max(0, row - band)
                left = never
                diagonal = vload(costs, low - 1) if low else (never if row else repeat(0, tile))
                for other in range(low, min(window, row + band + 1)):
                    above = vload(costs, other)
                    left = minimum(left, minimum(above, diagonal)) + square(own - vload(tile, other))
                    vstore(costs, other, left)
                    diagonal = above
            for lane in range(used):
                matrix[i, first + lane] = matrix[first + lane, i] = np.sqrt(costs[window - 1, lane])
