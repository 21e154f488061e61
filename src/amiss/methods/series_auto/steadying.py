from dataclasses import dataclass
from typing import Self

import numpy as np

from amiss.block import Block, Kind
from amiss.clock import usual_step
from amiss.kernels.steadying import CENTRE, GAIN, KNOTS, MOST_MISSING, MOST_REPEATS, PERIOD, RESTING, WANDERS, steady
from amiss.methods.series_auto.cycles import learn_cycles
from amiss.methods.series_auto.silences import most_in_a_row, resting_value
from amiss.methods.series_auto.wandering import wandering
from amiss.saveable import Saveable

# A switch or a category that changes counts as this much of a number's spread, however rarely it does so.
_FLIP = 1 / 3
_NONE_MISSING, _NO_TIMES = np.zeros((0, 0), bool), np.zeros(0, np.int64)


@dataclass
class Steadying(Saveable):
    """Turns features into steady ones, with zero mean and unit spread: without cycles, and as steps if they wander."""

    origin: int
    step: int
    cycles: np.ndarray
    profiles: np.ndarray
    traits: np.ndarray
    numbers: np.ndarray
    """Which features are numbers that vary."""
    ranges: np.ndarray
    """2 × features: the lowest and highest value, or none for a feature that wanders."""

    @classmethod
    def learn(cls, block: Block) -> Self:
        values, starts = np.asarray(block.values, np.float64), block.starts_given({})
        missing = np.zeros(values.shape, bool) if block.missing is None else block.missing
        origin, step = (0, 0) if block.times is None else (int(block.times[0]), usual_step(block.times))
        times = np.arange(len(values)) if block.times is None else block.times - origin
        spans = np.ptp(values, axis=0)
        numbers = (block.kinds == Kind.NUMBER) & (spans > 0)

        levels = np.where(missing | ~numbers, np.nan, values)
        cycles, profiles, rest = learn_cycles(levels, times, step)
        wanders = wandering(_held(levels), _held(rest))
        if wanders.any():
            steps = np.diff(levels[:, wanders], axis=0, prepend=np.nan)
            steps[starts] = np.nan
            levels[:, wanders] = steps / np.maximum(np.diff(times, prepend=0) / (step or np.inf), 1)[:, None]
            cycles, profiles, rest = learn_cycles(levels, times, step)

        traits = np.zeros((6, values.shape[1]))
        traits[WANDERS], traits[CENTRE] = wanders, values.mean(axis=0)
        traits[GAIN] = np.divide(_FLIP, spans, out=np.ones(len(spans)), where=spans > 0)
        for j in np.flatnonzero(numbers):
            known = rest[~np.isnan(rest[:, j]), j]
            if len(known):
                # An exact counter or cycle leaves only rounding errors, which must not be taken for its spread.
                least = max(1e-3 * np.abs(np.nan_to_num(np.diff(levels[:, j]))).mean(), 1e-9 * spans[j])
                traits[CENTRE, j], traits[GAIN, j] = known.mean(), 1 / max(known.std(), least)
        repeated = np.diff(values, axis=0, prepend=np.nan) == 0
        repeated &= ~missing & ~starts[:, None]
        traits[RESTING] = [resting_value(*column) for column in zip(values.T, repeated.T, strict=True)]
        repeated &= values != traits[RESTING]
        for row, silent in ((MOST_REPEATS, repeated), (MOST_MISSING, missing)):
            traits[row] = [most_in_a_row(column, known_normal=block.known_normal) for column in silent.T]
        traits[MOST_REPEATS, ~numbers] = np.inf
        ranges = np.where(wanders, [[-np.inf], [np.inf]], [values.min(axis=0), values.max(axis=0)])
        return cls(origin, step, cycles, profiles, traits, numbers, ranges)

    def apply(self, block: Block, starts: np.ndarray, recent: np.ndarray, rows: np.ndarray, silent: np.ndarray) -> int:
        """Fill `rows` and `silent`, and give the count of unknown values, which are NaN."""
        missing = _NONE_MISSING if block.missing is None else block.missing
        times = block.times - self.origin if self.step and block.times is not None else _NO_TIMES
        return steady(
            block.values,
            missing,
            starts,
            times,
            self.step,
            self.cycles,
            self.profiles,
            self.traits,
            recent,
            rows,
            silent,
        )

    def watched(self, values: np.ndarray) -> np.ndarray:
        """The values at which a feature could be found stuck."""
        return np.isfinite(self.traits[MOST_REPEATS]) & (values != self.traits[RESTING])

    def fits(self, features: int) -> bool:
        return (
            self.traits.shape == (6, features)
            and self.cycles.shape == (len(self.cycles), 2)
            and bool((self.cycles[:, PERIOD] > 0).all())
            and bool(((self.cycles[:, KNOTS] > 0) & (self.cycles[:, KNOTS] <= len(self.profiles))).all())
            and self.profiles.shape == (self.cycles[:, KNOTS].sum(), features)
        )


def _held(values: np.ndarray) -> np.ndarray:
    """Each NaN is replaced by the last value before it, or else the first after it, or else 0."""
    known = ~np.isnan(values)
    if known.all():
        return values
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0)))
    return np.nan_to_num(np.take_along_axis(values, latest, axis=0))
