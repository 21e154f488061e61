"""Groups of rows that are plainly apart, and each too large to be anomalies."""

import numpy as np

from amiss.numerics import columnwise
from amiss.numerics.clustering import k_means
from amiss.numerics.folds import sample_rows
from amiss.numerics.kernels.nearest import nearest

_LEAST_SHARE = 0.08
_FEWEST_ROWS = 15
_ROWS_TRIED = 2000
# Two groups are apart when their middles are this many times the wider one's 10–90% span from each other.
_SEPARATION = 2.25


def populations(rows: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The row numbers of each group; usually there is one. Stray rows go with the nearest.

    Only the `numbers` (a mask) count, because any category parts a table in two.
    """
    if not numbers.any():
        return [np.arange(len(rows))]
    rows = rows[:, numbers]
    sample = rows[rng.permutation(sample_rows(len(rows), _ROWS_TRIED, rng))]
    least = max(_FEWEST_ROWS, _LEAST_SHARE * len(sample))
    own = nearest(rows, np.array(_middles(sample, least, rng))).centre
    return [np.flatnonzero(own == group) for group in np.unique(own)]


def _middles(rows: np.ndarray, least: float, rng: np.random.Generator) -> list[np.ndarray]:
    for k in (2, 3, 5):
        if len(rows) < k * least:
            break
        # Half of the rows find the centres and the other half judge them: any k-means split looks good to its own.
        found = k_means(rows[::2], k, rng, init="forgy", trials=4, max_iter=8, tol=1e-3)
        centres = found.centres[found.sizes > least / 4]
        own = nearest(rows, centres).centre
        for group, centre in enumerate(centres):
            inside = own == group
            if least <= inside.sum() <= len(rows) - least and all(
                _apart(rows[1::2] @ (centre - centres[other]), own[1::2] == group, own[1::2] == other)
                for other in range(len(centres))
                if other != group
            ):
                return _middles(rows[inside], least, rng) + _middles(rows[~inside], least, rng)
    return [columnwise.medians(rows)]


def _apart(positions: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> bool:
    sides = np.sort(positions[ours]), np.sort(positions[theirs])
    if min(map(len, sides)) < 4:
        return False
    (low, middle, high), (other_low, other_middle, other_high) = (
        side[[len(side) // 10, len(side) // 2, -1 - len(side) // 10]] for side in sides
    )
    return bool(middle - other_middle > _SEPARATION * max(high - low, other_high - other_low))
