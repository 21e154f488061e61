"""The surprise, −ln p, of a size under a tail that `numerics.tails` has fitted."""

import numpy as np

from amiss.numerics.compiling import kernel, part

# A tail's fields. It starts at a size with a known surprise, and sizes from `APART` on get the `BONUS` too.
START, SURPRISE, SCALE, SHAPE, APART, BONUS = range(6)
TAIL_FIELDS = 6


@part
def surprise_of(size: float, tail: np.ndarray) -> float:
    if size <= tail[START]:
        return tail[SURPRISE] * (size / tail[START]) ** 2
    beyond = np.log1p(tail[SHAPE] * (size - tail[START]) / tail[SCALE]) / tail[SHAPE]
    return tail[SURPRISE] + beyond + (tail[BONUS] if size >= tail[APART] else 0)


@kernel
def surprises_of(heights: np.ndarray, knots: np.ndarray, tail: np.ndarray) -> np.ndarray:
    """Up to the last of `knots`, which are rising heights and their surprises, by those; then by the `tail`."""
    surprises = np.empty(len(heights))
    for row, height in enumerate(heights):
        low, high = 0, knots.shape[1] - 1
        if height > knots[0, high]:
            surprises[row] = max(surprise_of(max(height, 0), tail), knots[1, high])
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if knots[0, middle] < height else (low, middle)
        along = (height - knots[0, low]) / (knots[0, high] - knots[0, low]) if height > knots[0, low] else 0.0
        surprises[row] = knots[1, low] + along * (knots[1, high] - knots[1, low])
    return surprises
