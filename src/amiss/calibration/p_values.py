from functools import cached_property
from typing import Annotated, Self

import numpy as np

from amiss.numerics.kernels.surprises import SCALE, SHAPE, START
from amiss.numerics.score_tail import ScoreTail
from amiss.numerics.tails import CLEAR_SURPRISE
from amiss.runtime.saveable import saved

SMALLEST_P = 1e-300
_KNOTS = 1024
_FAR = 3


@saved("calibration")
class Calibration:
    """How often a normal row scores at least this high.

    Within the normal scores at hand this is the conformal p-value, (as high + 1) / (count + 1).
    Beyond the highest it follows a generalised Pareto tail, so that few rows can still give a small p.
    """

    knots: Annotated[np.ndarray, "knots"]
    """Normal scores, rising: all the highest, and enough of the rest."""
    p_above: Annotated[np.ndarray, "steps"]
    """The p-value below the first knot, then just above each."""
    count: int
    tail_start: float
    tail_share: float
    tail_scale: float
    tail_shape: float

    def sizes(self) -> dict[str, int]:
        return {"steps": len(self.knots) + 1}

    @classmethod
    def of(cls, normal_scores: np.ndarray) -> Self:
        ordered = np.sort(normal_scores)
        count = len(ordered)
        ranks = np.r_[np.geomspace(1, count, _KNOTS), np.linspace(1, count, _KNOTS // 4)].round().astype(int)
        knots = np.unique(ordered[count - ranks])
        higher = count - ordered.searchsorted(knots, "right")
        used = min(count - 1, max(5, min(count // 5, 200)))
        start = float(ordered[-used - 1])
        scale, shape = _pareto(ordered[count - used :] - start)
        # Equal scores leave no spread to go by; a difference of rounding size must still not count.
        scale = max(scale, 1e-6 * max(abs(start), ordered[-1] - ordered[0]), 1e-12 * (not ordered.any()))
        return cls(knots, np.r_[1, (higher + 1) / (count + 1)], count, start, (used + 1) / (count + 1), scale, shape)

    @classmethod
    def of_tail(cls, own: ScoreTail, count: int) -> Self:
        """For `count` scores that were judged against their own bulk."""
        start, scale, shape = own.tail[[START, SCALE, SHAPE]].tolist()
        end = max(own.apart - own.median, start)
        knots = np.unique(own.median + np.r_[own.knots[0], np.geomspace(start, end, _KNOTS)])
        p = np.exp(-own.surprises(np.r_[knots[:-1], knots[-1] + 1e-9 * (end + abs(own.median))])).clip(SMALLEST_P)
        return cls(knots, np.r_[1, p], count, float(knots[-1]), float(p[-1]), scale + shape * (end - start), shape)

    @classmethod
    def of_surprises(cls, count: int) -> Self:
        """For scores that are −ln p already."""
        knots = np.linspace(0, CLEAR_SURPRISE, _KNOTS)
        return cls(knots, np.r_[1, np.exp(-knots)], count, CLEAR_SURPRISE, float(np.exp(-CLEAR_SURPRISE)), 1.0, 0.01)

    @cached_property
    def far(self) -> float:
        """Scores above this are far beyond everything normal: the longer the normal tail, the farther."""
        median, bulk, highest = self.limit(0.5), self.limit(0.1), float(self.knots[-1])
        length = max(highest - median, self.tail_scale)
        return median + length * max(_FAR, min(length / (bulk - median), 1e50) ** 2 / 2 if bulk > median else 0)

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        at = self.knots.searchsorted(scores, "left")
        p = self.p_above[at]
        beyond = at == len(self.knots)
        if np.count_nonzero(beyond):
            with np.errstate(over="ignore"):
                growth = 1 + self.tail_shape * (scores[beyond] - self.tail_start) / self.tail_scale
            p[beyond] = np.clip(self.tail_share * growth ** (-1 / self.tail_shape), SMALLEST_P, p[beyond])
        return p

    def limit(self, p: float) -> float:
        """Scores above this have a p-value of `p` or less."""
        if p >= self.p_above[-1]:
            return float(self.knots[max(0, int((self.p_above <= p).argmax()) - 1)])
        growth = (p / self.tail_share) ** -self.tail_shape
        return max(float(self.knots[-1]), self.tail_start + self.tail_scale * (growth - 1) / self.tail_shape)


def _pareto(excesses: np.ndarray) -> tuple[float, float]:
    """Scale and shape from rising excesses, by probability-weighted moments (Hosking and Wallis).

    The tail is never taken as lighter than exponential, and is made heavier for being estimated.
    """
    count = max(len(excesses), 1)
    mean = excesses.sum() / count
    weighted = excesses @ (1 - (np.arange(len(excesses)) + 0.65) / count) / count
    shape = float(np.clip(2 - mean / (mean - 2 * weighted), 0, 0.5)) if mean > 2 * weighted else 0.0
    return float(mean * (1 - shape)), shape + 1 / count
