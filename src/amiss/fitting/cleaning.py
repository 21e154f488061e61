"""Finds the rows of a table's reference that clearly stand apart, so that it does not vouch for them.

Leaving out a normal row raises the false-alarm rate. So a row must lie beyond a gap, at the end of a short tail.
"""

import numpy as np

from amiss.methods.table.cells.cells import Cells
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.minorities import of_a_kind
from amiss.numerics.score_tail import ScoreTail, highest_level_median
from amiss.numerics.tails import CLEAR_SURPRISE, fit_tail

_FEWEST_ROWS, _ENOUGH_ROWS = 100, 10_000


def rows_apart(block: Block, rng: np.random.Generator, *, in_context: bool) -> np.ndarray:
    """In one number or in all together, and if asked, `in_context` too."""
    apart = np.zeros(len(block), bool)
    if len(block) < _FEWEST_ROWS:
        return apart
    sample, numbers = sample_of(block, _ENOUGH_ROWS, rng), block.sources[block.kinds == Kind.NUMBER]
    cells, sampled = block.as_cells()[0], sample.as_cells()[0]
    together, sampled_together = np.zeros(len(block)), np.zeros(len(sample))
    for j in numbers:
        known = np.sort(sampled[j][np.isfinite(sampled[j])]) / 2  # halved, so that no difference overflows
        if len(known) < _FEWEST_ROWS or not (width := known[3 * len(known) // 4] - known[len(known) // 4]):
            continue
        own, sizes = (_sizes(values[j], known[len(known) // 2], width) for values in (cells, sampled))
        together, sampled_together = together + own**2, sampled_together + sizes**2
        if fit_tail(sizes, 1, only_if_short=True, tests=len(numbers))[APART] <= sizes.max():
            apart |= (
                own >= fit_tail(sizes, 1, normal_up_to=highest_level_median(sizes, sample), only_if_short=True)[APART]
            )
    if sampled_together.any():
        apart |= _beyond(
            np.sqrt(together), ScoreTail.of(sizes := np.sqrt(sampled_together), sample, cautious=True), sizes
        )
    if apart.any():
        apart &= ~of_a_kind(cells[numbers], apart)
    if in_context:
        apart |= Cells().fit(sample).anomaly_score(block) > CLEAR_SURPRISE
    return apart


def _sizes(cells: np.ndarray, half_median: float, half_width: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.where(np.isfinite(cells), np.abs(cells / 2 - half_median) / half_width, 0).clip(max=1e15)


def _beyond(scores: np.ndarray, own: ScoreTail, fitted: np.ndarray) -> np.ndarray:
    return (scores >= own.apart) & (own.apart <= fitted.max())
