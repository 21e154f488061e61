from dataclasses import dataclass
from typing import Self

import numpy as np

from amiss.block import Block, Kind
from amiss.clock import usual_step
from amiss.folds import sample_rows
from amiss.kernels.steadying import CENTRE, GAIN, KNOTS, MOST_MISSING, MOST_REPEATS, PERIOD, RESTING, WANDERS, steady
from amiss.methods.series_auto.cycles import learn_cycles
from amiss.methods.series_auto.silences import allowed_gaps, allowed_repeats
from amiss.methods.series_auto.wandering import wandering
from amiss.saveable import Saveable

_MOST_ROWS = 60_000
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
    """2 × features: the lowest and highest value, or infinite for a feature that wanders."""

    @classmethod
    def learn(cls, block: Block, seed: int) -> Self:
        origin, step = (0, 0) if block.times is None else (int(block.times[0]), usual_step(block.times))
        ranges = np.array([block.values.min(axis=0), block.values.max(axis=0)], np.float64)
        spans = ranges[1] - ranges[0]
        numbers = (block.kinds == Kind.NUMBER) & (spans > 0)

        rows = sample_rows(len(block), _MOST_ROWS, np.random.default_rng(seed))
        sample, before = block[rows], block[np.maximum(rows - 1, 0)]
        levels, times = _known(sample, numbers), _clock(sample, origin)
        cycles, profiles, rest = learn_cycles(levels, times, step)
        wanders = wandering(_held(levels), _held(rest))
        if wanders.any():
            steps_taken = np.maximum((times - _clock(before, origin)) / max(step, 1), 1)
            steps = (levels - _known(before, numbers)) / steps_taken[:, None]
            steps[block.starts_given({})[rows]] = np.nan
            levels = np.where(wanders, steps, levels)
            cycles, profiles, rest = learn_cycles(levels, times, step)

        traits = np.zeros((6, len(spans)))
        traits[WANDERS], traits[CENTRE] = wanders, sample.values.mean(axis=0)
        traits[GAIN] = np.divide(_FLIP, spans, out=np.ones(len(spans)), where=spans > 0)
        for j in np.flatnonzero(~np.isnan(rest).all(axis=0)):
            # An exact counter or cycle leaves only rounding errors, which must not be taken for its spread.
            spread = max(np.nanstd(rest[:, j]), 1e-3 * np.nanstd(levels[:, j]), 1e-9 * spans[j])
            traits[CENTRE, j], traits[GAIN, j] = np.nanmean(rest[:, j]), 1 / spread
        traits[MOST_MISSING] = allowed_gaps(block)
        traits[[MOST_REPEATS, RESTING]] = allowed_repeats(block, numbers, ranges)
        return cls(origin, step, cycles, profiles, traits, numbers, np.where(wanders, [[-np.inf], [np.inf]], ranges))

    def apply(self, block: Block, starts: np.ndarray, recent: np.ndarray, rows: np.ndarray, silent: np.ndarray) -> int:
        """Fill `rows` and `silent`, and give the count of unknown values, which are NaN."""
        missing = _NONE_MISSING if block.missing is None else block.missing
        times = block.times - self.origin if self.step and block.times is not None else _NO_TIMES
        learned = (self.step, self.cycles, self.profiles, self.traits)
        return steady(block.values, missing, starts, times, *learned, recent, rows, silent)

    def watched(self, values: np.ndarray) -> np.ndarray:
        """The values at which a feature could be found stuck."""
        return np.isfinite(self.traits[MOST_REPEATS]) & (values != self.traits[RESTING])

    def fits(self, features: int) -> bool:
        return (
            self.traits.shape == (6, features)
            and self.cycles.shape == (len(self.cycles), 2)
            and self.cycles.dtype == np.int64
            and bool((self.cycles[:, PERIOD] > 0).all())
            and bool(((self.cycles[:, KNOTS] > 0) & (self.cycles[:, KNOTS] <= len(self.profiles))).all())
            and self.profiles.shape == (self.cycles[:, KNOTS].sum(), features)
        )


def _known(block: Block, numbers: np.ndarray) -> np.ndarray:
    """NaN for what is missing or not a number."""
    return np.where(numbers if block.missing is None else numbers & ~block.missing, block.values.astype(float), np.nan)


def _clock(block: Block, origin: int) -> np.ndarray:
    return np.zeros(len(block), np.int64) if block.times is None else block.times - origin


def _held(values: np.ndarray) -> np.ndarray:
    """Each NaN is replaced by the last value before it, or else the first after it, or else 0."""
    known = ~np.isnan(values)
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0)))
    return np.nan_to_num(np.take_along_axis(values, latest, axis=0))
