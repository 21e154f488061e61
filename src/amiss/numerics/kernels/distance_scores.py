"""The whole of the scoring of `Distance`, for `LANES` rows at a time."""

import numpy as np

from amiss.numerics.compiling import kernel, part
from amiss.numerics.kernels.nearest import BEST, INDEX, SECOND, nearest_two
from amiss.numerics.simd.lanes import LANES, repeat, vload, vstore
from amiss.numerics.simd.operators import absolute, clip, if_less, maximum, sqrt
from amiss.numerics.simd.tiles import fill_tile_from, new_tile

# The rows of `columns`.
MEDIAN, SPREAD, GUARD_OFFSET = range(3)
# The last axis of `traits`.
WEIGHT, OWN_WEIGHT, ITSELF = range(3)


@part
def _soften(tile: np.ndarray, soft: np.ndarray, knee: float) -> None:
    """8 sinh(asinh(u) / 8), by square roots alone."""
    for j in range(len(tile)):
        u = absolute(vload(tile, j)) * (1 / knee)
        grown = sqrt(sqrt(sqrt(u + sqrt(u * u + 1))))
        vstore(soft, j, (grown - 1 / grown) * if_less(vload(tile, j), 0, -4 * knee, 4 * knee))


@part
def _multiply(tile: np.ndarray, matrix: np.ndarray, product: np.ndarray) -> None:
    """A matrix of one row stands for a diagonal one."""
    features = len(tile)
    if len(matrix) == 1:
        for j in range(features):
            vstore(product, j, vload(tile, j) * matrix[0, j])
        return
    for k in range(0, features, 4):
        k1, k2, k3 = min(k + 1, features - 1), min(k + 2, features - 1), min(k + 3, features - 1)
        s0 = s1 = s2 = s3 = repeat(0, tile)
        for j in range(features):
            x = vload(tile, j)
            s0 += x * matrix[j, np.uintp(k)]
            s1 += x * matrix[j, np.uintp(k1)]
            s2 += x * matrix[j, np.uintp(k2)]
            s3 += x * matrix[j, np.uintp(k3)]
        vstore(product, k, s0)
        vstore(product, k1, s1)
        vstore(product, k2, s2)
        vstore(product, k3, s3)


@part
def _distances(
    tile: np.ndarray, centres: np.ndarray, traits: np.ndarray, found: np.ndarray, totals: np.ndarray, floor: float
) -> None:
    for lane in range(LANES):
        totals[lane] = floor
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
    largest: float,
    knee: float,
    floor: float,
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
    plain = new_tile(features, guard)
    soft = new_tile(features, guard)
    mapped = new_tile(features, guard)
    found = new_tile(3, guard)
    first, second = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    given, chosen = new_tile(features, columns), np.zeros(LANES, np.uintp)
    for start in range(0, len(rows), LANES):
        used = fill_tile_from(rows, start, chosen, given)
        for j in range(features):
            vstore(plain, j, clip((vload(given, j) - columns[MEDIAN, j]) * (1 / columns[SPREAD, j]), largest))
        _soften(plain, soft, knee)
        _multiply(soft, soft_matrix, mapped)
        _distances(mapped, soft_centres, soft_traits, found, first, floor)
        if len(plain_centres):
            _multiply(plain, plain_matrix, mapped)
            _distances(mapped, plain_centres, plain_traits, found, second, floor)
        _multiply(plain, guard, mapped)
        worst = repeat(0, plain)
        for j in range(features):
            worst = maximum(worst, absolute(vload(mapped, j) + columns[GUARD_OFFSET, j]))
        vstore(found, 0, worst)
        for lane in range(used):
            core[start + lane] = np.sqrt(np.float64(first[lane]) * second[lane]) if len(plain_centres) else first[lane]
            guarded[start + lane] = found[0, lane] + guard_shift
