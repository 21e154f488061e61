"""Evidence that no distance can weigh: a new level, a first missing cell, a constant that moves, a first negative."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np

from amiss.calibration.p_values import Calibration
from amiss.columns.encoder_fit import NoveltyCounts
from amiss.numerics.kernels.encoding import INFINITE, MOVED, ORDINARY, UNSEEN
from amiss.runtime.saveable import saved

# What never happened, where nothing like it did either, counts as having happened this often.
_NEVER = 0.01
_COMMON = 0.05
_SHORT = 5
_ELSEWHERE = 0.004


@saved("novelty-rules")
class NoveltyRules:
    """Raises the score of a row with a novel cell to the score that is as rare as that cell."""

    floors: Annotated[np.ndarray, "6 × columns"]
    """For each kind of novelty and each column: the least score of such a row; −inf where the kind is usual."""
    steps: Annotated[np.ndarray, "steps"]
    """The distinct floors, rising."""
    p_added: Annotated[np.ndarray, "steps and 1"]
    """The share of normal rows raised to each step or higher, then 0. It keeps p-values honest."""

    def sizes(self) -> dict[str, int]:
        return {"steps and 1": len(self.steps) + 1}

    @classmethod
    def of(cls, counts: NoveltyCounts, rows: int, calibration: Calibration, *, known_normal: bool) -> Self:
        own = 0 if known_normal else np.minimum(counts.seen, 1)
        new = counts.seen == own
        new[UNSEEN], new[ORDINARY] = True, False
        if not known_normal:
            new[INFINITE] |= counts.seen[INFINITE] <= _COMMON * rows
        # A first in one column makes a first of that kind likelier in the others. Levels are each column's own.
        firsts = np.broadcast_to(counts.firsts.sum(axis=1, keepdims=True), new.shape).copy()
        firsts[UNSEEN] = counts.firsts[UNSEEN]
        others = np.maximum(firsts - own, 0)
        new &= others <= _COMMON * rows
        # Within a short table, something that happens only once is no rarity.
        never = _NEVER if known_normal else max(_NEVER / 2, _SHORT / rows)
        floors, likely, rare = np.full(new.shape, -np.inf), others.astype(float), firsts[UNSEEN] > 0
        # Within a table whose other columns have rare levels, one in this column is less of a surprise.
        likely[UNSEEN] += _ELSEWHERE * (rare.sum() - rare) * (not known_normal)
        for count in np.unique(likely[new]):
            floors[new & (likely == count)] = np.nextafter(calibration.limit((count + never) / rows), np.inf)
        happened = np.where(new, others, 0) / rows
        pooled = np.arange(len(new)) != UNSEEN
        happened[pooled] /= np.maximum(new[pooled].sum(axis=1, keepdims=True), 1)
        steps, step_of = np.unique(floors[happened > 0], return_inverse=True)
        at_step = np.bincount(step_of, happened[happened > 0], len(steps) + 1)
        return cls(floors, steps, at_step[::-1].cumsum()[::-1].astype(np.float64))

    def with_moves_up_to(self, score: float) -> Self:
        floors = self.floors.copy()
        floors[MOVED] = np.minimum(floors[MOVED], np.nextafter(score, np.inf))
        return replace(self, floors=floors)

    def floors_of(self, novelties: np.ndarray) -> np.ndarray:
        """Columns × rows, like `novelties`."""
        return self.floors[novelties, np.arange(len(novelties))[:, None]]

    def raised(self, scores: np.ndarray, novelties: np.ndarray) -> np.ndarray:
        odd = np.flatnonzero(novelties.any(axis=0))
        scores = scores.copy()
        scores[odd] = np.maximum(scores[odd], self.floors_of(novelties[:, odd]).max(axis=0))
        return scores

    def adjusted(self, p_values: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if not len(self.steps):
            return p_values
        return np.minimum(p_values + self.p_added[self.steps.searchsorted(scores, "left")], 1)
