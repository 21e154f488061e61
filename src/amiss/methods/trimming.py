"""Which rows a fit may lean on, so that anomalies do not teach it that they are normal."""

import numpy as np

from amiss import columnwise
from amiss.kernels.nearest import nearest

TRIMMED_SHARE = 0.15
_MARGIN = 8


def best_fitting(misfit: np.ndarray, optimism: float = 0) -> np.ndarray:
    """A mask of all rows but the worst.

    `optimism` is how much better a row fits just for having been fitted. A row must be worse by several times that
    to be left out, or in a short, wide table leaving it out would be what makes it stand out.
    """
    return misfit <= np.quantile(misfit, 1 - TRIMMED_SHARE, method="higher") + _MARGIN * optimism


def central_rows(rows: np.ndarray) -> np.ndarray:
    """A mask for a first fit: the rows nearest the median."""
    return best_fitting(off_centre(rows))


def off_centre(rows: np.ndarray) -> np.ndarray:
    """Each row's squared distance from the median."""
    return nearest(rows, columnwise.medians(rows)[None]).squared
