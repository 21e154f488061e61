"""Tells another kind of row from faults, where both stand apart in a reference."""

import numpy as np

from amiss.numerics.gaps import RECURRING

# In spreads of a number's middle half.
_DIFFERENT = 2


def of_a_kind(numbers: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """Many like rows that differ from the others in several `numbers` at once, and are like them in most.

    A fault is in one number, or scattered, or foreign throughout. `numbers` has a row for each.
    """
    kind = np.zeros(len(apart), bool)
    if np.count_nonzero(apart) < RECURRING or len(numbers) < 4:
        return kind
    standard, found = np.array([_in_spreads(own, apart) for own in numbers]), kind[apart]
    for members in (*(standard > _DIFFERENT), *(standard < -_DIFFERENT)):
        if np.count_nonzero(members) >= RECURRING:
            low, middle, high = np.quantile(standard[:, members], [0.25, 0.5, 0.75], axis=1)
            differs = np.abs(middle) > _DIFFERENT
            if 2 <= differs.sum() <= len(differs) / 2 and (high - low)[differs].min() < _DIFFERENT:
                found |= (standard[differs] * np.sign(middle[differs, None]) > _DIFFERENT / 2).all(axis=0)
    kind[apart] = found
    return kind


def _in_spreads(cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
    known = cells[np.isfinite(cells)] / 2  # halved, so that no difference overflows
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75], method="lower") if len(known) else np.zeros(3)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.nan_to_num((cells[rows] / 2 - middle) / (high - low or np.inf)).clip(-1e15, 1e15)
