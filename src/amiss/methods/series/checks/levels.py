"""How far each number is from its level and cycles."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.decomposition import level_reach
from amiss.methods.series.panel.scales import E
from amiss.methods.series.baseline.operating_states import MOST_STATES, nearest_states, states_of
from amiss.methods.series.baseline.phases import Phases
from amiss.methods.series.baseline.profiles import profile_of
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Line
from amiss.numerics.running import medians_around, medians_between, quantiles_of, slow_medians
from amiss.runtime.saveable import learned, saved

_LONGEST_PERIOD, _MOST_TURNS, _ROWS_OF_TURNS = 256, 7, 768
# The turns before must foretell a number this much better than its level does.
_BETTER = 0.6
# A number that wanders may go so many times its range beyond it.
_ROAMING = 2.0


@saved("levels")
class Levels(Check):
    """Each number is set beside its recent level and its usual one, alone and as a running median."""

    recent_rows: int = 256
    lasting_rows: int = 21
    brief_rows: int = 5

    turns: Annotated[np.ndarray, "numbers", np.int64] = learned()
    """How many earlier periods foretell each number; 0 where they do not."""
    states: Annotated[np.ndarray, "numbers × states", np.float32] = learned()
    leeway: Annotated[np.ndarray, "numbers", np.float32] = learned()
    trends: Annotated[np.ndarray, "numbers"] = learned()
    """How much the leeway grows with each step of time after the `last_tick`."""
    last_tick: int = learned()
    span: int = learned()
    _centred: np.ndarray | None = None

    @property
    def memory(self) -> int:
        return max(self.recent_rows, self.span)

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        periods, values = seasonal.periods, rows.values
        self.turns = np.where(periods <= _LONGEST_PERIOD, np.minimum(_ROWS_OF_TURNS // np.maximum(periods, 1), _MOST_TURNS) - 1 | 1, 0) * (periods > 0)
        for j in np.flatnonzero(self.turns):
            errors = [np.abs(values[j] - own)[normal] for own in (self._by_turns(rows, j, periods[j]), 0)]
            self.turns[j] *= 0 < quantiles_of(errors[0], 0.75)[0] + seasonal.grains[j] < _BETTER * quantiles_of(errors[1], 0.75)[0]
        self.span = int((self.turns * periods).max(initial=0))
        self.states = np.array([states_of(*own) for own in zip(values, seasonal.grains, strict=True)], np.float32).reshape(-1, MOST_STATES)
        floors = np.maximum(seasonal.grains, [_noise(own) for own in values])
        ranges = np.array([np.ptp(quantiles_of(own[normal], 0.01, 0.99)) for own in values], np.float32) * (seasonal.wanders & ~self.states.any(axis=1))
        self.leeway, self.last_tick = _ROAMING * ranges, int(rows.ticks[-1])
        self.trends = ranges.astype(np.float64) / max(np.ptp(rows.ticks), 1) * (rows.block.times is not None)
        sizes = iter(self.measure(seasonal, rows, {})[0])
        for weight, reach, is_level in ((1, 0, False), (0, self.brief_rows, False), (0, self.lasting_rows, False), (1, 0, True), (0.5, self.lasting_rows, True)):
            for j, floor in enumerate(floors):
                yield Evidence(Line(j, weight, max(floor, is_level * ranges[j] / 4), reach, reach > 0), next(sizes))
        for j in np.flatnonzero(self.turns):
            yield Evidence(Line(j, 3, seasonal.grains[j]), next(sizes))

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        within = rows._replace(values=rows.values - nearest_states(rows.values, self.states))
        now = within.values[:, rows.first :]
        level, brief, lasting = (_trailing(within, own) for own in (self.recent_rows, self.brief_rows, self.lasting_rows))
        smoothed = np.where(np.isnan(now), np.nan, [now, brief, lasting])
        leeway = self.leeway[:, None]
        if self.trends.any() and rows.block.times is not None:
            leeway = leeway + self.trends[:, None] * np.abs(rows.ticks[rows.first :] - self.last_tick)
        # A return to the usual level is no fault, though it leaves the recent one.
        sizes = [np.minimum(np.abs(smoothed - level), np.abs(smoothed)), np.maximum(np.abs(smoothed[::2]) - leeway, 0)]
        lines = [(own / rows.noise).reshape(-1, now.shape[1]) for own in sizes]
        lines += [np.abs(rows.values[j, rows.first :] - self._by_turns(rows, j, seasonal.periods[j]))[None] for j in np.flatnonzero(self.turns)]
        return np.concatenate(lines, dtype=np.float32), {}

    def _by_turns(self, rows: Residuals, j: int, period: int) -> np.ndarray:
        """The median of the same phase in the turns before."""
        lags, at = period * np.arange(1, self.turns[j] + 1), np.arange(rows.first, len(rows.ages))
        earlier = np.sort(rows.values[j, np.maximum(at[:, None] - lags, 0)])
        return np.where(rows.ages[at] >= lags[-1], earlier[:, len(lags) // 2], np.nan)

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        reach, self._centred = level_reach(len(normal)), np.zeros(rows.values.shape, np.float32)
        for j, (values, noise, grain) in enumerate(zip(rows.values, rows.noise, seasonal.grains, strict=True)):
            period = seasonal.periods[j]
            cycle = profile_of(values, Phases(-1, period, np.arange(len(values))), held_out=False) if period else None
            usual = cycle.fitted if cycle else nearest_states(values[None], states_of(values, grain)[None])[0]
            values = values - usual
            grain = max(grain, _noise(values))
            level, blank = slow_medians(values, reach, reach), np.where(np.isnan(values), np.nan, 1 / noise)
            brief, lasting = (medians_around(values, own // 2, own // 2) for own in (self.brief_rows, self.lasting_rows))
            # A running median follows a lasting step at once. So each row is also set beside the rows before it.
            before, past = slow_medians(values, max(int(E("BF",1) * reach), self.lasting_rows * 2), 0), slow_medians(values, len(values), 0)
            self._centred[j] = np.where(np.abs(before - past) < np.abs(level - past), before, level) if seasonal.wanders[j] else past
            self._centred[j] += usual
            for weight, smoothed in ((1, values), (0, brief), (0.5, lasting)):
                yield Evidence(Line(j, weight, grain, 0, smoothed is not values), np.abs(smoothed) * blank)
            yield Evidence(Line(j, 1, grain), np.abs(values - level) * blank)
            for weight, smoothed in ((0, brief), (0.5, lasting)):
                sizes = np.minimum(np.abs(smoothed - before), np.abs(smoothed - past)) * blank
                yield Evidence(Line(j, weight, grain, 0, True), sizes)

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if self._centred is not None:
            return Account(seasonal.in_units(rows, self._centred))
        states = nearest_states(rows.values, self.states)
        recent = _trailing(rows._replace(values=rows.values - states), self.recent_rows)
        expected = states + np.where(np.abs(recent) < self.leeway[:, None], recent, 0)
        for j in np.flatnonzero(self.turns):
            by_turns = self._by_turns(rows, j, seasonal.periods[j])
            expected[j] = np.where(np.isnan(by_turns), expected[j], by_turns)
        return Account(seasonal.in_units(rows, expected))


def _noise(values: np.ndarray) -> float:
    """The least spread of a running median, which few rows may not show."""
    return float(quantiles_of(np.abs(np.diff(values)), 0.5)[0] / 4)


def _trailing(rows: Residuals, count: int) -> np.ndarray:
    at = np.arange(rows.first, len(rows.ages))
    return medians_between(rows.values, at - np.minimum(rows.ages[at], count - 1), at + 1)
