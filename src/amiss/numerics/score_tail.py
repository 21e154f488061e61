"""Judges any score against its own bulk."""

from typing import Annotated, Self

import numpy as np

from amiss.numerics.block import Block, Kind
from amiss.numerics.gaps import DWARFING, RECURRING
from amiss.numerics.kernels.surprises import APART, SCALE, START, SURPRISE, surprises_of
from amiss.numerics.tails import fit_tail
from amiss.runtime.saveable import saved

_KNOTS = 64


@saved("score-tail")
class ScoreTail:
    median: float
    tail: Annotated[np.ndarray, "6"]
    """Of the scores' heights above their median."""
    knots: Annotated[np.ndarray, "2 × bulk"]
    """Rising heights within the bulk, and the surprises that their ranks give them."""

    @classmethod
    def of(cls, scores: np.ndarray, block: Block, *, cautious: bool = False) -> Self:
        """`scores` are those of the rows of `block`. A minority that has a level of its own is normal.

        A `cautious` tail is heavier, and is parted from what lies beyond it only if it is short.
        """
        median = float(np.median(scores))
        heights = np.maximum(scores - median, 0)
        # Where most rows score alike, the smallest step is the grain. A difference of rounding size is none.
        dust = 1e-6 * abs(median)
        steps = heights[heights > dust]
        least = steps.min() if len(steps) > RECURRING else dust or 1e-6 * heights.max()
        minority = highest_level_median(heights, block)
        tail = fit_tail(heights, least, normal_up_to=minority, only_if_short=cautious, caution=cautious)
        rising = np.sort(scores[heights < tail[APART]]) - median
        # The tail passes through the quantile whose surprise is twice that at its start.
        above = len(rising) * np.exp(-np.linspace(0, 2 * tail[SURPRISE], _KNOTS))
        bulk = np.unique(rising[len(rising) - np.ceil(above).astype(int)])
        by_rank = -np.log1p(-rising.searchsorted(bulk) / len(rising))
        by_tail = surprises_of(np.maximum(bulk, tail[START]), np.zeros((2, 1)), tail)
        return cls(median, tail, np.array([bulk, np.minimum(by_rank, by_tail)]))

    def check(self) -> None:
        if not self.knots.size or not (self.tail[[START, SCALE]] > 0).all():
            raise ValueError("a tail has no length")

    @property
    def apart(self) -> float:
        """Scores from this on are parted from the normal ones by a gap."""
        return self.median + float(self.tail[APART])

    def surprises(self, scores: np.ndarray) -> np.ndarray:
        """−ln p."""
        return surprises_of(scores - self.median, self.knots, self.tail)


def highest_level_median(sizes: np.ndarray, block: Block) -> float:
    """Among the recurring levels of all categories and switches, and of a table's numbers that are tiers."""
    cells, meant = block.as_cells()
    switches = block.sources[block.kinds == Kind.SWITCH] if block.cells is not None else ()
    rising, highest = sizes.argsort(), 0.0
    for j in (j for j, own in enumerate(meant) if own is not None or j in switches or _are_tiers(cells[j], block)):
        levels = np.nan_to_num(cells[j, rising], nan=-np.inf)
        order = levels.argsort(kind="stable")
        firsts = np.flatnonzero(np.r_[True, levels[order[1:]] != levels[order[:-1]]])
        counts = np.diff(firsts, append=len(order))
        highest = sizes[rising[order[(firsts + counts // 2)[counts >= RECURRING]]]].max(initial=highest)
    return float(highest)


def _are_tiers(cells: np.ndarray, block: Block) -> bool:
    """A few values, of which none dwarfs the others."""
    if block.starts is not None or len(np.unique(cells[: RECURRING**2])) > RECURRING:
        return False
    sizes = np.abs(cells[np.isfinite(cells)])
    return 0 < len(np.unique(sizes)) <= RECURRING and sizes.max() / DWARFING <= np.quantile(sizes, 0.75, method="lower")
