from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.methods.contract import Method
from amiss.runtime.saveable import saved

SMALLEST_P = 1e-300
_KNOTS = 1024
_HIGHEST = 20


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
    def of_simulated(cls, scores: np.ndarray, caution: float, least_shape: float = 0.0) -> Self:
        """For 1,000 or more scores that are only a guess at normal ones: p-values are multiplied by `caution`.

        Scans reach far beyond these scores, so the tail comes from the very highest.
        """
        plain, highest = cls.of(scores), np.sort(scores)[-_HIGHEST - 1 :]
        start, share = float(highest[0]), caution * (_HIGHEST + 1) / (len(scores) + 1)
        scale = max(float(np.median(highest[1:] - start) / np.log(2)), plain.tail_scale / 4)
        p_above, shape = np.minimum(caution * plain.p_above, 1), max(far_shape(scores), least_shape)
        return cls(plain.knots, p_above, len(scores), start, share, scale, shape)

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


def far_shape(values: np.ndarray) -> float:
    """The Pareto shape of the very highest values (after Hill): about 0 for a light tail, 1/ν for Student's t."""
    heights = np.sort(values)[-_HIGHEST - 1 :] - np.median(values)
    growth = max(np.log(heights[1:] / heights[0]).mean() if heights[0] > 0 else 0, 0.01)
    exponential_growth = 1 / np.log(len(values) / _HIGHEST)
    return float(np.clip(growth - exponential_growth**2 / growth, 0.01, 1))


def _pareto(excesses: np.ndarray) -> tuple[float, float]:
    """Scale and shape from rising excesses, by probability-weighted moments (Hosking and Wallis).

    The tail is never taken as lighter than exponential, and is made heavier for being estimated.
    """
    count = max(len(excesses), 1)
    mean = excesses.sum() / count
    weighted = excesses @ (1 - (np.arange(len(excesses)) + 0.65) / count) / count
    shape = float(np.clip(2 - mean / (mean - 2 * weighted), 0, 0.5)) if mean > 2 * weighted else 0.0
    return float(mean * (1 - shape)), shape + 1 / count


class Calibrated(NamedTuple):
    method: Method
    calibration: Calibration
    warning: Calibration | None = None
    """For the second score of a method that forecasts."""
    held_out_error: float | None = None
    """The mean of `Method.errors` over normal rows that were not fitted, where there are any."""
