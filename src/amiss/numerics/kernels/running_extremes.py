"""The highest value in a window that slides along a series."""

import numpy as np

from amiss.numerics.compiling import kernel


@kernel
def highest_between(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Of each `lows[i]:highs[i]`. Neither bound may ever fall, and no window may be empty."""
    highest, falling = np.empty(len(lows), values.dtype), np.empty(len(values), np.int64)
    head, tail, seen = 0, 0, lows[0]
    for i in range(len(lows)):
        while seen < highs[i]:
            while tail > head and values[falling[tail - 1]] <= values[seen]:
                tail -= 1
            falling[tail], tail, seen = seen, tail + 1, seen + 1
        while falling[head] < lows[i]:
            head += 1
        highest[i] = values[falling[head]]
    return highest
