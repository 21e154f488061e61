"""A number with a period in rows, against the same phase of the turns before."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.decomposition import LARGEST
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Line
from amiss.numerics.rolling import quantiles_of
from amiss.runtime.saveable import learned, saved

_LONGEST_PERIOD, _MOST_TURNS, _MOST_ROWS = 256, 7, 768
# The turns before must foretell a number this much better than its level does.
_BETTER = 0.6
_WEIGHT, _DRIFT = 10, 1.8


@saved("turn-check")
class TurnCheck(Check):
    lines: Annotated[np.ndarray, "periodic × 3", np.int64] = learned()
    """Each one's number, period and count of turns."""
    bounds: Annotated[np.ndarray, "periodic × 2", np.float32] = learned()
    """Each one's range. Turns well beyond it were faulty themselves."""

    @property
    def memory(self) -> int:
        return int(self.lines[:, 1:].prod(axis=1).max(initial=0))

    def check(self) -> None:
        if (self.lines < [0, 1, 1]).any():
            raise ValueError("a period is empty")

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        lines, bounds = [], []
        for j in np.flatnonzero((seasonal.periods > 0) & (seasonal.periods <= _LONGEST_PERIOD)).tolist():
            values, period, grain = rows.values[j], int(seasonal.periods[j]), seasonal.grains[j]
            line = (j, period, min(_MOST_ROWS // period, _MOST_TURNS) - 1 | 1)
            ends = quantiles_of(values[normal], 0.001, 0.999)
            ends = np.array([-LARGEST, LARGEST]) if seasonal.wanders[j] else ends
            sizes = np.abs(values - _by_turns(rows, line, ends.astype(np.float32)))
            errors = [quantiles_of(own[normal], 0.75)[0] for own in (sizes, np.abs(values))]
            if 0 < errors[0] + grain < _BETTER * errors[1]:
                lines.append(line)
                bounds.append(ends)
                yield Evidence(Line(j, _WEIGHT, grain, drift=_DRIFT), sizes)
        self.lines, self.bounds = np.array(lines, np.int64).reshape(-1, 3), np.array(bounds, np.float32).reshape(-1, 2)

    def _expected(self, rows: Residuals) -> np.ndarray:
        expected = [_by_turns(rows, *own) for own in zip(self.lines.tolist(), self.bounds, strict=True)]
        return np.array(expected, np.float32).reshape(-1, len(rows.block))

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        return np.abs(rows.values[self.lines[:, 0], rows.first :] - self._expected(rows)), {}

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        """In hindsight, the level is judged beside all turns."""
        self.lines, self.bounds = np.zeros((0, 3), np.int64), np.zeros((0, 2), np.float32)
        return iter(())

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if not len(self.lines):
            return Account()
        expected = np.full(rows.cells.shape, np.nan, np.float32)
        expected[self.lines[:, 0]] = self._expected(rows)
        return Account(seasonal.in_units(rows, expected), is_surest=True)


def _by_turns(rows: Residuals, line: tuple[int, int, int], bounds: np.ndarray) -> np.ndarray:
    (j, period, turns), at = line, np.arange(rows.first, len(rows.ages))
    earlier = np.sort(rows.values[j, np.maximum(at[:, None] - period * np.arange(1, turns + 1), 0)])[:, turns // 2]
    is_faulty = np.abs(earlier - earlier.clip(*bounds)) > (bounds[1] - bounds[0]) / 4
    expected = np.where(is_faulty, rows.values[j, at].clip(*bounds), earlier)
    return np.where(rows.ages[at] >= period * turns, expected, np.nan)
