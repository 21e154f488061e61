"""Learns each feature's cycles, and whether it must be differenced."""

from typing import Annotated, Self

import numpy as np

from amiss.methods.series.forecast.cycles import possible_cycles, without_cycles
from amiss.methods.series.forecast.flatlines import allowed_gaps, allowed_repeats
from amiss.methods.series.forecast.stationarity import filled_forward, non_stationary
from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind
from amiss.numerics.columnwise import transposed
from amiss.numerics.folds import sample_rows
from amiss.numerics.kernels.deseasonalised import (
    CENTRE,
    DIFFERENCED,
    GAIN,
    KNOTS,
    MOST_MISSING,
    MOST_REPEATS,
    RESTING,
    deseasonalise,
)
from amiss.numerics.windows import usual_step
from amiss.runtime.saveable import saved
from amiss.runtime.threads import in_parallel, pieces

_SAMPLED_VALUES, _SAMPLED_ROWS = 4_000_000, (20_000, 60_000)
_VALUES_AT_ONCE = 1 << 16
# A switch or a category that changes counts as this much of a number's spread, however rarely it does so.
_FLIP = 1 / 3
_NONE_MISSING, _NO_TIMES = np.zeros((0, 0), bool), np.zeros(0, np.int64)


@saved("deseasonaliser")
class Deseasonaliser:
    """Subtracts cycles and differences non-stationary features, then scales all to zero mean and unit spread."""

    origin: int
    step: int
    cycles: Annotated[np.ndarray, "cycles × 2", np.int64]
    profiles: Annotated[np.ndarray, "knots × features"]
    traits: Annotated[np.ndarray, "6 × features"]
    numbers: Annotated[np.ndarray, "features", np.bool_]
    """Which features are numbers that vary."""
    ranges: Annotated[np.ndarray, "2 × features"]
    """The lowest and highest value, or infinite for a feature that is differenced."""
    largest: float = 1e6
    """Results stop here, so that squared errors fit in single precision."""

    @classmethod
    def learn(cls, block: Block, seed: int, known_normal: bool, flatlines: bool) -> Self:
        origin, step = (0, 0) if block.times is None else (int(block.times[0]), usual_step(block.times))
        ranges = columnwise.ranges(block.values)
        spans = ranges[1] - ranges[0]
        numbers = (block.kinds == Kind.NUMBER) & (spans > 0)
        most = np.clip(_SAMPLED_VALUES // len(spans), *_SAMPLED_ROWS)
        sample = _SeriesSample(block, sample_rows(len(block), most, np.random.default_rng(seed)), origin, step)
        traits = np.zeros((6, len(spans)))
        traits[CENTRE] = sample.values.mean(axis=1)
        traits[GAIN] = np.divide(_FLIP, spans, out=np.ones(len(spans)), where=spans > 0)
        profiles = [np.zeros((cycle.knots, len(spans))) for cycle in sample.cycles]

        def learn_some(columns: np.ndarray) -> None:
            traits[DIFFERENCED, columns], own, levels, rest = sample.stationary_parts(columns)
            for profile, part in zip(profiles, own, strict=True):
                profile[:, columns] = part
            known = ~np.isnan(rest).all(axis=0)
            (centres, spreads), (_, whole) = (_mean_and_spread(part[:, known]) for part in (rest, levels))
            # An exact counter or cycle leaves only rounding errors, which must not be taken for its spread.
            spreads = np.maximum.reduce([spreads, 1e-3 * whole, 1e-9 * spans[columns[known]]])
            traits[CENTRE, columns[known]], traits[GAIN, columns[known]] = centres, 1 / spreads

        varying = np.flatnonzero(numbers)
        in_parallel(learn_some, [varying[at] for at in pieces(len(varying), -(-_VALUES_AT_ONCE // len(sample.times)))])
        traits[MOST_MISSING] = allowed_gaps(block, known_normal) if flatlines else np.inf
        traits[[MOST_REPEATS, RESTING]] = allowed_repeats(block, numbers & flatlines, ranges, known_normal)
        found = [(cycle, profile) for cycle, profile in zip(sample.cycles, profiles, strict=True) if profile.any()]
        cycles = np.array([(cycle.period, cycle.knots) for cycle, _ in found], np.int64).reshape(-1, 2)
        joined = np.concatenate([np.zeros((0, len(spans))), *(profile for _, profile in found)])
        ranges = np.where(traits[DIFFERENCED], [[-np.inf], [np.inf]], ranges)
        return cls(origin, step, cycles, joined, traits, numbers, ranges)

    def apply(self, block: Block, starts: np.ndarray, recent: np.ndarray, rows: np.ndarray, flat: np.ndarray) -> int:
        """Fill `rows` and `flat`, and give the count of unknown values, which are NaN."""
        missing = _NONE_MISSING if block.missing is None else block.missing
        times = block.times - self.origin if self.step and block.times is not None else _NO_TIMES
        learned = (self.step, self.cycles, self.profiles, self.traits, self.largest)
        return deseasonalise(block.values, missing, starts, times, *learned, recent, rows, flat)

    def watched(self, values: np.ndarray) -> np.ndarray:
        """The values at which a feature could be found stuck."""
        return np.isfinite(self.traits[MOST_REPEATS]) & (values != self.traits[RESTING])

    def check(self) -> None:
        knots = self.cycles[:, KNOTS]
        if (self.cycles <= 0).any() or (knots > len(self.profiles)).any() or knots.sum() != len(self.profiles):
            raise ValueError("the cycles do not match their profiles")


def _mean_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, spread = (np.nanmean, np.nanstd) if np.isnan(values).any() else (np.mean, np.std)
    return mean(values, axis=0), spread(values, axis=0)


class _SeriesSample:
    def __init__(self, block: Block, rows: np.ndarray, origin: int, step: int) -> None:
        self._block, self._rows, self._step = block, rows, step
        self.values = transposed(block.values, rows)
        self.times = np.zeros(len(rows), np.int64) if block.times is None else block.times[rows] - origin
        self.cycles = possible_cycles(self.times, step)

    def stationary_parts(self, columns: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], np.ndarray, np.ndarray]:
        """For these numbers: which are differenced, their profiles, and their values with and without the cycles."""
        levels = self._known(self.values[columns].T, self._rows, columns)
        profiles, rest = without_cycles(levels, self.cycles)
        differenced = non_stationary(filled_forward(levels), filled_forward(rest))
        if differenced.any():
            levels[:, differenced] = self._steps(levels[:, differenced], columns[differenced])
            profiles, rest = without_cycles(levels, self.cycles)
        return differenced, profiles, levels, rest

    def _steps(self, levels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        block, before = self._block, np.maximum(self._rows - 1, 0)
        steps = levels - self._known(block.values[before[:, None], columns], before, columns)
        if block.times is not None:
            steps /= np.maximum((block.times[self._rows] - block.times[before]) / max(self._step, 1), 1)[:, None]
        steps[block.starts_given({})[self._rows]] = np.nan
        return steps

    def _known(self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """With NaN for what is missing."""
        values = values.astype(np.float64, copy=False)
        if self._block.missing is not None:
            values[self._block.missing[rows[:, None], columns]] = np.nan
        return values
