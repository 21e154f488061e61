"""The whole of the default table method's scoring, for `LANES` rows at a time."""

import numpy as np

from amiss.kernels.compiling import kernel
from amiss.kernels.lanes import LANES, add_product, divide, if_less, load, repeat, square_root, store
from amiss.kernels.nearest import BEST, INDEX, SECOND, nearest_two

LARGEST = 1e12
"""Scaled values stop here, so that their squares fit in single precision."""
KNEE = 3.0
"""Soft values grow in proportion up to about this many spreads, then as the eighth root."""
FLOOR = 0.05
"""Added to each view's distance, so that a zero in one view does not silence the other."""

# The rows of `columns`.
MEDIAN, SPREAD, GUARD_OFFSET = range(3)
# The last axis of `traits`.
WEIGHT, OWN_WEIGHT, ITSELF = range(3)


@kernel
def _soften(tile: np.ndarray, soft: np.ndarray) -> None:
    """8 sinh(asinh(u) / 8), by square roots alone."""
    zero, one, minus_one = repeat(0, tile), repeat(1, tile), repeat(-1, tile)
    for j in range(len(tile)):
        sign = if_less(load(tile, j), zero, minus_one, one)
        size = add_product(zero, add_product(zero, load(tile, j), sign), repeat(1 / KNEE, tile))
        grown = add_product(size, one, square_root(add_product(one, size, size)))
        grown = square_root(square_root(square_root(grown)))
        difference = add_product(grown, minus_one, divide(one, grown))
        store(soft, j, add_product(zero, difference, add_product(zero, sign, repeat(4 * KNEE, tile))))


@kernel
def _multiply(tile: np.ndarray, matrix: np.ndarray, product: np.ndarray) -> None:
    """A matrix of one row stands for a diagonal one."""
    features, zero = len(tile), repeat(0, tile)
    if len(matrix) == 1:
        for j in range(features):
            store(product, j, add_product(zero, load(tile, j), repeat(matrix[0, j], tile)))
        return
    for k in range(0, features, 4):
        k1, k2, k3 = min(k + 1, features - 1), min(k + 2, features - 1), min(k + 3, features - 1)
        s0 = s1 = s2 = s3 = zero
        for j in range(features):
            x = load(tile, j)
            s0 = add_product(s0, x, repeat(matrix[j, np.uintp(k)], tile))
            s1 = add_product(s1, x, repeat(matrix[j, np.uintp(k1)], tile))
            s2 = add_product(s2, x, repeat(matrix[j, np.uintp(k2)], tile))
            s3 = add_product(s3, x, repeat(matrix[j, np.uintp(k3)], tile))
        store(product, k, s0)
        store(product, k1, s1)
        store(product, k2, s2)
        store(product, k3, s3)


@kernel
def _distances(
    tile: np.ndarray, centres: np.ndarray, traits: np.ndarray, found: np.ndarray, totals: np.ndarray
) -> None:
    for lane in range(LANES):
        totals[lane] = FLOOR
    for bag in range(len(centres)):
        nearest_two(tile, centres[bag], found)
        for lane in range(LANES):
            centre = np.uintp(found[INDEX, lane])
            itself = found[BEST, lane] < traits[bag, centre, ITSELF]
            squared = found[SECOND if itself else BEST, lane]
            totals[lane] += np.sqrt(squared) * traits[bag, centre, OWN_WEIGHT if itself else WEIGHT]


@kernel
def core_and_guard(
    rows: np.ndarray,
    columns: np.ndarray,
    guard: np.ndarray,
    guard_shift: float,
    soft_matrix: np.ndarray,
    soft_centres: np.ndarray,
    soft_traits: np.ndarray,
    plain_matrix: np.ndarray,
    plain_centres: np.ndarray,
    plain_traits: np.ndarray,
    core: np.ndarray,
    guarded: np.ndarray,
) -> None:
    """Fill `core` and `guarded`. Without bags, the plain view is left out."""
    features = rows.shape[1]
    plain = np.zeros((features, LANES), np.float32)
    soft = np.zeros((features, LANES), np.float32)
    mapped = np.zeros((features, LANES), np.float32)
    found = np.zeros((3, LANES), np.float32)
    first, second = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    zero, one, minus_one = repeat(0, plain), repeat(1, plain), repeat(-1, plain)
    for start in range(0, len(rows), LANES):
        used = min(LANES, len(rows) - start)
        for j in range(features):
            median, inverse = columns[MEDIAN, j], 1 / columns[SPREAD, j]
            for lane in range(used):
                plain[j, lane] = min(max((rows[np.uintp(start + lane), j] - median) * inverse, -LARGEST), LARGEST)
        _soften(plain, soft)
        _multiply(soft, soft_matrix, mapped)
        _distances(mapped, soft_centres, soft_traits, found, first)
        if len(plain_centres):
            _multiply(plain, plain_matrix, mapped)
            _distances(mapped, plain_centres, plain_traits, found, second)
        _multiply(plain, guard, mapped)
        worst = zero
        for j in range(features):
            residual = add_product(load(mapped, j), one, repeat(columns[GUARD_OFFSET, j], plain))
            size = if_less(residual, zero, add_product(zero, residual, minus_one), residual)
            worst = if_less(worst, size, size, worst)
        store(found, 0, worst)
        for lane in range(used):
            core[start + lane] = np.sqrt(np.float64(first[lane]) * second[lane]) if len(plain_centres) else first[lane]
            guarded[start + lane] = found[0, lane] + guard_shift
