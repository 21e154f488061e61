"""With a reference: every row is normal, so the views follow the rows as closely as they can."""

import numpy as np

from amiss import columnwise
from amiss.clustering import k_means
from amiss.folds import distinct_rows
from amiss.kernels.nearest import nearest
from amiss.methods.table_auto.view import TableView, times, whitening
from amiss.soft_scale import softened

_CENTRES = 320
_SHRINKAGE = 0.02
_PRIOR_ROWS = 4
_LEAST_DISTANCE = 0.01


def reference_views(plain: np.ndarray, rng: np.random.Generator) -> tuple[TableView, TableView]:
    """The soft view judges the relations among columns. The plain one judges a row by its neighbours' spacing."""
    soft = softened(plain)
    ranges = columnwise.spans(plain)[None].astype(np.float32)
    by_range = 1 / np.where(ranges > 0, ranges, 2)
    # Where columns are mostly one value, spacing says how rare a pattern is, and must not be divided out.
    graded = np.sum(np.count_nonzero(plain, axis=0) > 0.6 * len(plain)) / max(np.count_nonzero(ranges), 1)
    return (
        _view(soft, whitening(soft, _SHRINKAGE, rng), 0, rng),
        _view(plain, by_range, graded, rng),
    )


def _view(rows: np.ndarray, matrix: np.ndarray, locality: float, rng: np.random.Generator) -> TableView:
    """At a `locality` of 1, a distance is divided by the usual distance at that centre; at 0 it is left alone."""
    mapped = times(rows, matrix)
    first, _ = distinct_rows(rows)
    centres = mapped[first]
    if len(centres) > _CENTRES:
        start = rng.choice(centres, _CENTRES, replace=False)
        centres = k_means(mapped, _CENTRES, rng, init=start, max_iter=2, tol=0).centres
    own, squared, runner_up = nearest(mapped, centres)
    sizes = np.bincount(own, minlength=len(centres))
    # The distances that the rows would have had, had each been left out.
    others = sizes[own] - 1
    left_out = np.where(others > 0, np.sqrt(squared) * (1 + 1 / np.maximum(others, 1)), np.sqrt(runner_up))
    left_out[np.isinf(left_out)] = 0
    usual = max(float(left_out.mean()), _LEAST_DISTANCE)
    radii = (np.bincount(own, left_out / usual, len(centres)) + _PRIOR_ROWS) / (sizes + _PRIOR_ROWS)
    return TableView.of(matrix, centres[None], radii**-locality, sizes == 1, usual)
