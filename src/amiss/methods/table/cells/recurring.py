"""Large errors that are normal because they recur: a second price on a list, or a second population."""

import numpy as np

from amiss.numerics.gaps import DWARFING, LARGEST_CLUMP, RECURRING
from amiss.numerics.kernels import cell_evidence as fields

# Errors that differ by less than this share are alike.
_ALIKE = 0.15


def highest_recurring(
    form: np.ndarray, cells: np.ndarray, predicted: np.ndarray, residuals: np.ndarray, far: float
) -> float:
    """The largest normal one among the residuals over `far`, or 0."""
    is_far = residuals > far
    if np.count_nonzero(is_far) < RECURRING:
        return 0.0
    both = np.array([cells, predicted]) / 4
    with np.errstate(over="ignore"):
        values, due = np.arcsinh(np.nan_to_num(np.abs(both) / form[fields.UNIT])) if form[fields.UNIT] else both
    in_population = _in_population(values, values - due, is_far)
    return max(_highest_listed(cells, residuals, is_far), float(residuals[in_population].max(initial=0)))


def _in_population(values: np.ndarray, errors: np.ndarray, is_far: np.ndarray) -> np.ndarray:
    """The rows of a clump of errors that only seems small enough to be faults.

    Either many more have that error, in contexts where it is expected. Or two populations are taken for each other.
    """
    partial, mistaken = np.zeros((2, len(values)), bool)
    for own in (errors, -errors):
        if len(far := np.sort(own[is_far & (own > 0)])) < RECURRING:
            continue
        size = far[len(far) // 2]
        is_alike = np.abs(own - size) <= _ALIKE * size
        members = np.abs(own - size) <= 3 * _ALIKE * size
        partial |= members & (is_alike.mean() > LARGEST_CLUMP and is_far[is_alike].mean() < 0.75)
        low, high = np.quantile(values[is_alike & is_far], [0.1, 0.9])
        fellows = np.count_nonzero(~is_far & (values >= low) & (values <= high))
        mistaken |= members & (high - low < size / 2 and fellows > len(far))
    return partial | (mistaken & (mistaken.mean() > LARGEST_CLUMP))


def _highest_listed(cells: np.ndarray, residuals: np.ndarray, is_far: np.ndarray) -> float:
    """In a list, as of prices, a value that recurs in the same context is on the list: the largest such residual.

    Not so one that dwarfs the others, which is likelier a placeholder such as 9999.
    """
    far = np.flatnonzero(is_far)
    if not _is_list(cells):
        return 0.0
    far = far[np.abs(cells[far]) / DWARFING <= np.quantile(np.abs(cells), 0.75, method="lower")]
    _, kind, rows = np.unique(cells[far] + 1j * np.log(residuals[far]).round(1), False, True, True)
    return float(residuals[far[rows[kind] >= RECURRING]].max(initial=0))


def _is_list(cells: np.ndarray) -> bool:
    """Most rows have a value that recurs, and not just because the values are rounded, as ages and ratings are."""
    distinct, counts = np.unique(cells, return_counts=True)
    recurring = counts >= RECURRING / 2
    steps = np.diff(distinct[recurring] / 2)
    if not len(steps) or 2 * counts[recurring].sum() < len(cells):
        return False
    return bool(np.isin((steps / steps.min()).round(2), range(RECURRING)).mean() < 0.5)
