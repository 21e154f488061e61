"""Cells to features."""

import numpy as np

from amiss.numerics.compiling import kernel

# The ways in which a cell can be novel, whatever its size.
ORDINARY, MISSING, UNSEEN, INFINITE, MOVED, NEGATIVE = NOVELTIES = range(6)

# A category's entries in the level tables.
MISSING_ENTRY, UNKNOWN_ENTRY, FIRST_LEVEL = range(3)

# The rows of `numbers`.
CENTRE, SCALE, MEDIAN, LIMIT, LEAST = range(5)

_ROWS_AT_ONCE = 256


@kernel
def encode(
    cells: np.ndarray,
    first_feature: np.ndarray,
    numbers: np.ndarray,
    constant: np.ndarray,
    first_entry: np.ndarray,
    slots: np.ndarray,
    level_values: np.ndarray,
    level_novelties: np.ndarray,
    values: np.ndarray,
    novelties: np.ndarray,
) -> int:
    """Fill `values` (rows × features) and `novelties` (like `cells`), both zeroed. Gives the count of odd cells."""
    odd = 0
    for start in range(0, cells.shape[1], _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, cells.shape[1])
        for j in range(len(cells)):
            feature, entries = first_feature[j], first_entry[j + 1] - first_entry[j]
            centre, scale = numbers[CENTRE, j], numbers[SCALE, j]
            median, limit, least = numbers[MEDIAN, j], numbers[LIMIT, j], numbers[LEAST, j]
            for i in range(start, stop):
                row = np.uintp(i)
                cell, novelty = cells[j, row], ORDINARY
                if entries:
                    entry = MISSING_ENTRY if np.isnan(cell) else UNKNOWN_ENTRY
                    if 0 <= cell < entries - FIRST_LEVEL:
                        entry = int(cell) + FIRST_LEVEL
                    entry += first_entry[j]
                    values[row, feature + slots[entry]] = level_values[entry]
                    novelty = level_novelties[entry]
                else:
                    if not np.isfinite(cell):
                        cell, novelty = median, MISSING if np.isnan(cell) else INFINITE
                    value = (cell - centre) / scale
                    if constant[j] and cell != median:
                        novelty = MOVED
                    elif cell < least:
                        novelty = NEGATIVE
                    values[row, np.uintp(feature)] = min(max(value, -limit), limit)
                if novelty != ORDINARY:
                    novelties[j, row] = novelty
                    odd += 1
    return odd


@kernel
def impute_by_regression(
    values: np.ndarray, missing: np.ndarray, weights: np.ndarray, bounds: np.ndarray, sweeps: int
) -> None:
    """Replace missing values by their regression on the rest of the row; the last weight is the intercept."""
    features = values.shape[1]
    for i in range(len(values)):
        count = 0
        for j in range(features):
            count += missing[i, j]
        for _ in range(count if count < 2 else sweeps):
            for j in range(features):
                if missing[i, j]:
                    guess = weights[j, features]
                    for k in range(features):
                        guess += weights[j, k] * min(max(values[i, k], bounds[0, k]), bounds[1, k])
                    values[i, j] = min(max(guess, bounds[0, j]), bounds[1, j])
