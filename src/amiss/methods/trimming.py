"""Which rows a fit may lean on, so that anomalies do not teach it that they are normal."""

import numpy as np

TRIMMED_SHARE = 0.15


def best_fitting(misfit: np.ndarray) -> np.ndarray:
    """A mask of all rows but the worst."""
    return misfit <= np.quantile(misfit, 1 - TRIMMED_SHARE, method="higher")


def central_rows(rows: np.ndarray) -> np.ndarray:
    """A mask for a first fit: the rows nearest the median."""
    return best_fitting(((rows - np.median(rows, axis=0)) ** 2).sum(axis=1))
