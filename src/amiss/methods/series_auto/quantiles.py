import numpy as np

from amiss import columnwise

_STRETCHES = 7
_FEWEST_ROWS = 20


def normal_quantiles(values: np.ndarray, shares: float | list[float], *, known_normal: bool) -> np.ndarray:
    """Down each column. Without a reference, the median over stretches of the series, as a fault may fill a few."""
    count = 1 if known_normal else min(_STRETCHES, max(1, len(values) // _FEWEST_ROWS))
    return np.median([columnwise.quantiles(part, shares) for part in np.array_split(values, count)], axis=0)
