"""Distances between every two series in a window, from sums that roll along with it."""

import numpy as np

from amiss.numerics.compiling import kernel

CENTRE, SUM, PEAK, ENTERING, LEAVING, FACTOR = range(6)
SUMS_ROWS = 6
# A spread this far below the largest sum since the last fresh start has lost half its digits.
_WORN = 1e-8


@kernel
def _swap_rows(sums: np.ndarray, products: np.ndarray) -> None:
    count = len(products)
    for i in range(count):
        entering, leaving = sums[ENTERING, i], sums[LEAVING, i]
        for j in range(count):
            products[i, j] += entering * sums[ENTERING, j] - leaving * sums[LEAVING, j]
        sums[SUM, i] += entering - leaving
        sums[PEAK, i] = max(sums[PEAK, i], products[i, i])


@kernel
def roll(values: np.ndarray, window: int, before: int, end: int, sums: np.ndarray, products: np.ndarray) -> None:
    """Move `sums` and `products` from the window that ends at row `before` (−1 for none) to the one at `end`."""
    count = len(products)
    afresh = before < 0 or not 0 <= end - before < window
    if not afresh:
        for row in range(before + 1, end + 1):
            for j in range(count):
                sums[ENTERING, j] = values[row, j] - sums[CENTRE, j]
                sums[LEAVING, j] = values[row - window, j] - sums[CENTRE, j]
            _swap_rows(sums, products)
        for j in range(count):
            afresh |= products[j, j] - sums[SUM, j] ** 2 / window < _WORN * sums[PEAK, j]
    if afresh:
        # Centring on a row of the window keeps large offsets out, and makes a constant's sums exactly 0.
        for i in range(count):
            sums[CENTRE, i], sums[SUM, i], sums[PEAK, i], sums[LEAVING, i] = values[end, i], 0.0, 0.0, 0.0
            for j in range(count):
                products[i, j] = 0.0
        for row in range(end + 1 - window, end + 1):
            for j in range(count):
                sums[ENTERING, j] = values[row, j] - sums[CENTRE, j]
            _swap_rows(sums, products)


@kernel
def correlation_distances(window: int, sums: np.ndarray, products: np.ndarray, matrix: np.ndarray) -> None:
    """1 − correlation. A series that is constant in the window is correlated with nothing."""
    count = len(products)
    for j in range(count):
        spread = products[j, j] - sums[SUM, j] ** 2 / window
        sums[FACTOR, j] = 1 / np.sqrt(spread) if spread > 0 else 0.0
    for i in range(count):
        mean, factor = sums[SUM, i] / window, sums[FACTOR, i]
        for j in range(count):
            matrix[i, j] = 1 - (products[i, j] - mean * sums[SUM, j]) * (factor * sums[FACTOR, j])
        matrix[i, i] = 0.0


@kernel
def euclidean_distances(window: int, sums: np.ndarray, products: np.ndarray, matrix: np.ndarray) -> None:
    count = len(products)
    for j in range(count):
        sums[FACTOR, j] = products[j, j]
    for i in range(count):
        centre, total, squares = sums[CENTRE, i], sums[SUM, i], sums[FACTOR, i]
        for j in range(count):
            apart = centre - sums[CENTRE, j]
            centred = squares + sums[FACTOR, j] - 2 * products[i, j]
            matrix[i, j] = np.sqrt(max(0.0, centred + apart * (2 * (total - sums[SUM, j]) + window * apart)))
        matrix[i, i] = 0.0
