"""How far each number is from its level and cycles."""

from collections.abc import Iterator
from functools import reduce
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.decomposition import level_reach
from amiss.methods.series.baseline.operating_states import nearest_states
from amiss.methods.series.baseline.phases import Phases
from amiss.methods.series.baseline.profiles import profile_of
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Guard, Line
from amiss.numerics.rolling import medians_around, medians_between, quantiles_of, slow_medians, without_long_faults
from amiss.runtime.saveable import learned, saved

_LONGEST_PERIOD, _MOST_TURNS, _ROWS_OF_TURNS = 256, 7, 768
# The turns before must foretell a number this much better than its level does.
_BETTER = 0.6
# In floors, of which about four make the spread of the noise.
_OTHER_LEVEL = 12
_DRIFT, _DRIFT_OF_SPIKES = 1.8, 1.25
# A number that wanders may go so many times its range from its level: once more in each span as long as the reference.
_ROAMING, _FARTHEST_ROAMING = 1.5, 4


@saved("level-check")
class LevelCheck(Check):
    """Each number is set beside its recent level and its usual one, alone and as a running median."""

    recent_rows: int = 256
    lasting_rows: int = 21
    brief_rows: int = 5

    turns: Annotated[np.ndarray, "numbers", np.int64] = learned()
    """How many earlier periods foretell each number; 0 where they do not."""
    ranges: Annotated[np.ndarray, "numbers", np.float32] = learned()
    """Of the numbers that wander; 0 for the others."""
    lags: Annotated[np.ndarray, "numbers", np.float32] = learned()
    """How far those usually are ahead of their recent level, as on a trend."""
    ticks: Annotated[np.ndarray, "2", np.int64] = learned()
    """The reference's first and last."""
    span: int = learned()
    _expected: np.ndarray | None = None

    @property
    def memory(self) -> int:
        return max(self.recent_rows, self.span)

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        periods, values = seasonal.periods, rows.values
        self.turns = np.where(
            periods <= _LONGEST_PERIOD, np.minimum(_ROWS_OF_TURNS // np.maximum(periods, 1), _MOST_TURNS) - 1 | 1, 0
        ) * (periods > 0)
        for j in np.flatnonzero(self.turns).tolist():
            errors = [np.abs(values[j] - own)[normal] for own in (self._by_turns(rows, j, periods[j]), 0)]
            self.turns[j] *= (
                0 < quantiles_of(errors[0], 0.75)[0] + seasonal.grains[j] < _BETTER * quantiles_of(errors[1], 0.75)[0]
            )
        self.span = int((self.turns * periods).max(initial=0))
        floors = [_floor(seasonal, j, own) for j, own in enumerate(values)]
        ranges = np.array([np.ptp(quantiles_of(own[normal], 0.01, 0.99)) for own in values], np.float32) * (
            seasonal.wanders & ~seasonal.states.any(axis=1)
        )
        self.ranges, self.ticks = ranges, np.array([rows.ticks.min(), rows.ticks.max()])
        self.lags = np.zeros(len(ranges), np.float32)
        if len(wandering := np.flatnonzero(ranges)):
            ahead = values[wandering] - _trailing(rows._replace(values=values[wandering]), self.recent_rows)
            self.lags[wandering] = [quantiles_of(own[normal], 0.5)[0] for own in ahead]
        sizes = iter(self.measure(seasonal, rows, {})[0])
        kinds = [
            (2, 0, False),
            (0, self.brief_rows, False),
            (0, self.lasting_rows, False),
            (1, 0, True),
            (0, self.lasting_rows, True),
        ]
        for weight, reach, is_level in kinds:
            drift = _DRIFT if reach or is_level else _DRIFT_OF_SPIKES
            for j, floor in enumerate(floors):
                yield Evidence(Line(j, weight, max(floor, is_level * ranges[j] / 4), reach, drift=drift), next(sizes))
        for j in np.flatnonzero(self.turns).tolist():
            yield Evidence(Line(j, 6, seasonal.grains[j], drift=_DRIFT), next(sizes))

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        within = rows._replace(values=rows.values - nearest_states(rows.values, seasonal.states))
        now = within.values[:, rows.first :]
        level, brief, lasting = (
            _trailing(within, own) for own in (self.recent_rows, self.brief_rows, self.lasting_rows)
        )
        level += self._lags(rows)
        smoothed = np.where(np.isnan(now), np.nan, [now, brief, lasting])
        leeway = self._leeway(seasonal, rows)
        # A return to the usual level is no fault, though it leaves the recent one.
        sizes = [np.minimum(np.abs(smoothed - level), np.abs(smoothed)), np.maximum(np.abs(smoothed[::2]) - leeway, 0)]
        lines = [(own / rows.noise).reshape(-1, now.shape[1]) for own in sizes]
        lines += [
            np.abs(rows.values[j, rows.first :] - self._by_turns(rows, j, seasonal.periods[j]))[None]
            for j in np.flatnonzero(self.turns).tolist()
        ]
        return np.concatenate(lines, dtype=np.float32), {}

    def _lags(self, rows: Residuals) -> np.ndarray:
        return self.lags[:, None] * np.minimum(rows.ages[rows.first :] / self.recent_rows, 1).astype(np.float32)

    def _leeway(self, seasonal: Seasonal, rows: Residuals) -> np.ndarray:
        spans: np.ndarray | int = 1
        if seasonal.step and rows.block.times is not None and self.ranges.any():
            ticks = rows.ticks[rows.first :]
            spans = np.abs(ticks - ticks.clip(*self.ticks)) / max(np.ptp(self.ticks), 1)
        return self.ranges[:, None] * np.minimum(_ROAMING + spans, _FARTHEST_ROAMING)

    def _by_turns(self, rows: Residuals, j: int, period: int) -> np.ndarray:
        """The median of the same phase in the turns before."""
        lags, at = period * np.arange(1, self.turns[j] + 1), np.arange(rows.first, len(rows.ages))
        earlier = np.sort(rows.values[j, np.maximum(at[:, None] - lags, 0)])
        return np.where(rows.ages[at] >= lags[-1], earlier[:, len(lags) // 2], np.nan)

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self._expected = np.zeros(rows.values.shape, np.float32)
        for j in range(len(rows.values)):
            yield from self._review(seasonal, rows, j, self._expected[j])

    def _review(self, seasonal: Seasonal, rows: Residuals, j: int, expected: np.ndarray) -> Iterator[Evidence]:
        values, period, count = rows.values[j], seasonal.periods[j], len(expected)
        cycle = profile_of(values, Phases(-1, period, np.arange(count)), held_out=False) if period else None
        usual = cycle.fitted if cycle else nearest_states(values[None], seasonal.states[j, None])[0]
        values, reach = values - usual, level_reach(count)
        floor, gains = _floor(seasonal, j, values), np.where(np.isnan(values), np.nan, 1 / rows.noise[j])
        level, past = slow_medians(values, reach, reach), slow_medians(values, count, 0)
        before = slow_medians(values, max(reach, 2 * self.lasting_rows), 0)
        # A level that was there first, for longer than faults last, is no fault though a later one lasts longer.
        opening = 9 * count // 20
        first = np.float32(quantiles_of(values[:opening], 0.5)[0])
        first *= abs(first) > _OTHER_LEVEL * floor and not seasonal.wanders[j]

        def from_usual(smoothed: np.ndarray) -> np.ndarray:
            return np.minimum(np.abs(smoothed), np.abs(smoothed - first)) * gains

        sudden = np.abs(values - level) * gains
        yield Evidence(Line(j, 1.5, floor), from_usual(values))
        yield Evidence(Line(j, 1.5, floor), sudden)
        # Where single rows often reach a level, it is no fault to stay there.
        floor = max(floor, quantiles_of(without_long_faults(sudden, floor), 0.9)[0] / 5)
        for weight, length in ((0, self.brief_rows), (0.5, self.lasting_rows)):
            smoothed, line = medians_around(values, length // 2, length // 2), Line(j, weight, floor, 0, Guard.LASTING)
            yield Evidence(line, from_usual(smoothed))
            # A lasting step may become the usual level, so each row is also set beside the rows before it.
            yield Evidence(line, reduce(np.minimum, (np.abs(smoothed - own) for own in (before, past, first))) * gains)
        if seasonal.wanders[j]:
            past = np.where(np.abs(before - past) < np.abs(level - past), before, level)
        else:
            past = np.where(np.arange(count) < opening, first, past)
        expected[:] = usual + past

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if self._expected is not None:
            return Account(seasonal.in_units(rows, self._expected))
        states = nearest_states(rows.values, seasonal.states)
        recent = _trailing(rows._replace(values=rows.values - states), self.recent_rows) + self._lags(rows)
        expected = states + np.where(np.abs(recent) < self._leeway(seasonal, rows), recent, 0)
        for j in np.flatnonzero(self.turns).tolist():
            by_turns = self._by_turns(rows, j, seasonal.periods[j])
            expected[j] = np.where(np.isnan(by_turns), expected[j], by_turns)
        return Account(seasonal.in_units(rows, expected))


def _floor(seasonal: Seasonal, j: int, values: np.ndarray) -> float:
    """The least spread of a running median, which few rows may not show, nor a machine that is often off."""
    noise = quantiles_of(np.abs(np.diff(values)), 0.5)[0]
    return float(max(noise / 4, seasonal.grains[j], np.ptp(seasonal.states[j]) / 100))


def _trailing(rows: Residuals, count: int) -> np.ndarray:
    at = np.arange(rows.first, len(rows.ages))
    return medians_between(rows.values, at - np.minimum(rows.ages[at], count - 1), at + 1)
