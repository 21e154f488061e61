"""How far each number is from its level and cycles."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.operating_states import nearest_states
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Line
from amiss.methods.series.checks.level_review import BRIEF_ROWS, LASTING_ROWS, floor_of, review_level
from amiss.numerics.rolling import quantiles_of, trailing_medians
from amiss.runtime.saveable import learned, saved

_DRIFT, _DRIFT_OF_SPIKES = 1.8, 1.25
# A number that wanders may go so many times its range from its level: once more in each span as long as the reference.
_ROAMING, _FARTHEST_ROAMING = 2, 4


@saved("level-check")
class LevelCheck(Check):
    """Each number is set beside its recent level and its usual one, alone and as a running median."""

    recent_rows: int = 256
    lasting_rows: int = LASTING_ROWS
    brief_rows: int = BRIEF_ROWS

    ranges: Annotated[np.ndarray, "numbers", np.float32] = learned()
    """Of the numbers that wander; 0 for the others."""
    lags: Annotated[np.ndarray, "numbers", np.float32] = learned()
    """How far those usually are ahead of their recent level, as on a trend."""
    ticks: Annotated[np.ndarray, "2", np.int64] = learned()
    """The reference's first and last."""
    _expected: np.ndarray | None = None

    @property
    def memory(self) -> int:
        return self.recent_rows

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self.ranges, self.lags = np.zeros((2, len(rows.values)), np.float32)
        self.ticks = np.array([rows.ticks.min(), rows.ticks.max()])
        for j in np.flatnonzero(seasonal.wanders & ~seasonal.states.any(axis=1)):
            ahead = rows.values[j] - trailing_medians(rows.values[j], rows.ages, self.recent_rows)
            self.ranges[j] = np.ptp(quantiles_of(rows.values[j, normal], 0.01, 0.99))
            self.lags[j] = quantiles_of(ahead[normal], 0.5)[0]
        floors = np.array([floor_of(seasonal, j, own) for j, own in enumerate(rows.values)])
        wide = np.maximum(floors, self.ranges / 4)
        kinds = [
            (2, floors, 0, _DRIFT_OF_SPIKES),
            (0, floors, self.brief_rows, _DRIFT),
            (0, floors, self.lasting_rows, _DRIFT),
            (1, wide, 0, _DRIFT),
            (0, wide, self.brief_rows, _DRIFT),
            (0, wide, self.lasting_rows, _DRIFT),
        ]
        lines = [
            Line(j, weight, floor, reach, drift=_DRIFT if self.ranges[j] else drift)
            for weight, own, reach, drift in kinds
            for j, floor in enumerate(own)
        ]
        return map(Evidence, lines, self.measure(seasonal, rows, {})[0])

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        values = rows.values - nearest_states(rows.values, seasonal.states)
        now, leeway = values[:, rows.first :], self._leeway(seasonal, rows)
        ages = rows.ages[rows.first :]
        smoothed = np.array(
            [now, *(trailing_medians(values, ages, own) for own in (self.brief_rows, self.lasting_rows))]
        )
        smoothed[:, np.isnan(now)] = np.nan
        level, from_usual = self._recent_level(values, rows), np.abs(smoothed)
        beyond = np.maximum(from_usual - leeway, 0)
        # A return to the usual level is no fault, though it leaves the recent one.
        from_recent = np.minimum(np.abs(smoothed - level), np.where(np.abs(level) > leeway, beyond, from_usual))
        sizes = np.concatenate([from_recent, beyond]) / rows.noise
        return sizes.reshape(-1, now.shape[1]), {}

    def _recent_level(self, values: np.ndarray, rows: Residuals) -> np.ndarray:
        ages = rows.ages[rows.first :]
        filled = np.minimum(ages / self.recent_rows, 1).astype(np.float32)
        return trailing_medians(values, ages, self.recent_rows) + self.lags[:, None] * filled

    def _leeway(self, seasonal: Seasonal, rows: Residuals) -> np.ndarray:
        spans: np.ndarray | int = 1
        if seasonal.step and rows.block.times is not None and self.ranges.any():
            ticks, (first, last) = rows.ticks[rows.first :], self.ticks.tolist()
            spans = np.maximum(np.maximum(ticks - last, first - ticks), 0) / max(last - first, 1)
        return self.ranges[:, None] * np.minimum(_ROAMING + spans, _FARTHEST_ROAMING, dtype=np.float32)

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self._expected = np.zeros(rows.values.shape, np.float32)
        for j, expected in enumerate(self._expected):
            yield from review_level(seasonal, rows, j, expected)

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if self._expected is not None:
            return Account(seasonal.in_units(rows, self._expected[:, rows.within]))
        states = nearest_states(rows.values, seasonal.states)
        recent = self._recent_level(rows.values - states, rows)
        return Account(
            seasonal.in_units(rows, states + np.where(np.abs(recent) < self._leeway(seasonal, rows), recent, 0))
        )
