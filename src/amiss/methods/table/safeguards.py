"""What keeps a fit sound: trimming the rows that fit worst, and floors and limits for a covariance."""

import numpy as np

from amiss.errors import AmissError
from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind
from amiss.numerics.kernels.nearest import nearest

TRIMMED_SHARE = 0.15
_MARGIN = 8
_MOST_FEATURES = 4000
_SPREADS_PER_FLIP = 4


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


def require_narrow(method: str, block: Block) -> None:
    if (features := block.values.shape[1]) > _MOST_FEATURES:
        raise AmissError(
            f"{method} cannot relate {features:,} features, only {_MOST_FEATURES:,}. Give fewer columns, or use pca."
        )


def two_valued_floors(block: Block) -> np.ndarray:
    """The least variance of each feature; 0 for a number. A rare switch or level must not drown all other columns."""
    return np.where(block.kinds == Kind.NUMBER, 0, (columnwise.spans(block.values) / _SPREADS_PER_FLIP) ** 2)
