"""What the methods that invert a covariance matrix have in common."""

import numpy as np

from amiss import columnwise
from amiss.block import Block, Kind
from amiss.errors import AmissError

_MOST_FEATURES = 4000
_SPREADS_PER_FLIP = 4


def require_narrow(method: str, block: Block) -> None:
    if (features := block.values.shape[1]) > _MOST_FEATURES:
        raise AmissError(
            f"{method} cannot relate {features:,} features, only {_MOST_FEATURES:,}. Give fewer columns, or use pca."
        )


def two_valued_floors(block: Block) -> np.ndarray:
    """The least variance of each feature; 0 for a number. A rare switch or level must not drown all other columns."""
    return np.where(block.kinds == Kind.NUMBER, 0, (columnwise.spans(block.values) / _SPREADS_PER_FLIP) ** 2)
