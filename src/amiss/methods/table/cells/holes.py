"""The ranges in which a reference has no value, in columns whose values nearly all recur, such as prices or codes."""

from typing import Annotated, Self

import numpy as np

from amiss.numerics.gaps import RECURRING
from amiss.runtime.saveable import saved

_MOST_VALUES = 2000
# A value off a list is a fault more often than another that is as rare.
_WEIGHT = 1.5


@saved("holes")
class Holes:
    """Every column's holes, end to end."""

    first: Annotated[np.ndarray, "ends", np.int64]
    bounds: Annotated[np.ndarray, "holes × 2"]
    """The known values on either side, rising."""
    surprises: Annotated[np.ndarray, "judged"]
    dust: float = 1e-6
    """So near a known value is that value, which may have passed through single precision."""

    @classmethod
    def learn(cls, columns: list[np.ndarray]) -> Self:
        """From each column's numbers, if any."""
        bounds, surprises = zip(*map(_holes_in, columns), strict=True)
        return cls(np.cumsum([0, *map(len, bounds)]), np.concatenate(bounds), np.array(surprises))

    def check(self) -> None:
        """The kernel trusts every index."""
        is_whole = len(self.first) == len(self.surprises) + 1 and self.first[[0, -1]].tolist() == [0, len(self.bounds)]
        if not is_whole or (np.diff(self.first) < 0).any():
            raise ValueError("the holes do not agree with their columns")


def _holes_in(cells: np.ndarray) -> tuple[np.ndarray, float]:
    """A new value is as likely as one that was seen once (Good and Turing)."""
    distinct, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
    rows, once = counts.sum(), np.count_nonzero(counts == 1)
    if rows < RECURRING**2 or RECURRING * once > rows or not 2 < len(distinct) <= _MOST_VALUES:
        return np.zeros((0, 2)), 0.0
    steps = np.diff(distinct / 4)
    # The smallest step is only rounding, and between two rare values others are to be expected.
    is_hole = (steps > 1.5 * steps.min()) & (np.maximum(counts[:-1], counts[1:]) >= RECURRING / 2)
    return np.c_[distinct[:-1], distinct[1:]][is_hole], _WEIGHT * float(np.log(rows / (once + 0.5)))
