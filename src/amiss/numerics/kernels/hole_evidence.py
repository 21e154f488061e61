"""The surprise of a number that lies between the values that its column is known to take."""

import numpy as np

from amiss.numerics.compiling import kernel, part
from amiss.numerics.kernels.cell_evidence import CONTEXT, EXPECTED


@part
def _nearest_known(value: float, bounds: np.ndarray, low: int, high: int) -> float:
    """`value` itself, unless it lies in one of the holes from `low` up to `high`."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if bounds[middle, 0] < value else (low, middle)
    below, above = bounds[low, 0], bounds[low, 1]
    if below < value < above:
        return below if value - below < above - value else above
    return value


@kernel
def judge_holes(
    cells: np.ndarray, first: np.ndarray, bounds: np.ndarray, surprises: np.ndarray, dust: float,
    evidence: np.ndarray, details: np.ndarray,
) -> None:  # fmt: skip
    """Raise `evidence`. In `details`, unless it is empty, no expected value is left in a hole."""
    for j in range(len(evidence)):
        low, high = first[j], first[j + 1]
        for i in range(cells.shape[1] if high > low else 0):
            known = _nearest_known(cells[j, i], bounds, low, high)
            if abs(cells[j, i] - known) > dust * abs(known) and surprises[j] > evidence[j, i]:
                evidence[j, i] = surprises[j]
                if details.size:
                    details[EXPECTED, j, i], details[CONTEXT, j, i] = known, -1
            elif details.size:
                details[EXPECTED, j, i] = _nearest_known(details[EXPECTED, j, i], bounds, low, high)
