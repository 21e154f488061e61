"""Numbers that are stuck at one value, or blank, for far longer than usual."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Check, Evidence, Guard, Line
from amiss.methods.series.forecast.flatlines import most_in_a_row
from amiss.numerics.rolling import rows_since, runs_of
from amiss.runtime.saveable import learned, saved

# A run just longer than allowed has this surprise, which grows by so much with its logarithm.
_SURPRISE, _GROWTH = 7.0, 3.5
_LONGEST = 12
# A number rests at an end of its range if it has stopped there so often, for this share of its rows.
_FEWEST_RESTS, _SHARE_AT_REST = 3, 0.04


@saved("flat-check")
class FlatCheck(Check):
    allowed: Annotated[np.ndarray, "2 × numbers"] = learned()
    """The most repeats in a row, and the most blanks."""
    resting: Annotated[np.ndarray, "2 × numbers"] = learned()
    """The ends of its range, or NaN, at which a number may stay for as long as it likes, as at rated power."""

    @property
    def memory(self) -> int:
        return _LONGEST * int(self.allowed[np.isfinite(self.allowed)].max(initial=0)) + 2

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self._learn_runs(seasonal, rows, known_normal=bool(normal.all()))
        return (
            Evidence(Line(j, 0, 1, 0, Guard.OWN), np.zeros(len(normal), np.float32)) for j in range(len(rows.cells))
        )

    def _learn_runs(self, seasonal: Seasonal, rows: Residuals, *, known_normal: bool) -> np.ndarray:
        self.resting = np.array([_rests(own) for own in rows.readings]).reshape(-1, 2).T.copy()
        self.resting[:, seasonal.counters] = np.nan
        flat = self._flat(rows, {})
        self.allowed = np.array([[most_in_a_row(own, known_normal) for own in kind] for kind in flat], float)
        self.allowed[0, seasonal.switches] = np.inf
        return flat

    def _flat(self, rows: Residuals, state: State) -> np.ndarray:
        """Which cells repeat the one before, and which are blank."""
        cells = rows.cells
        before = np.c_[state["last"] if state else cells[:, 0], cells[:, :-1]]
        repeats = (cells == before) & (cells != self.resting[:, :, None]).all(axis=0) & (rows.ages[rows.first :] > 0)
        return np.array([repeats, np.isnan(cells)])

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        runs = rows_since(~self._flat(rows, state), state["runs"] if state else 0)
        runs = np.minimum(runs, rows.ages[rows.first :] + 1)
        state = {"last": rows.cells[:, -1].copy(), "runs": runs[:, :, -1].copy()}
        return _surprises((runs / self.allowed[:, :, None]).max(axis=0)), state

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        flat = self._learn_runs(seasonal, rows, known_normal=False)
        for j in range(len(rows.cells)):
            sizes = np.zeros(len(normal), np.float32)
            for marks, allowed in zip(flat[:, j], self.allowed[:, j], strict=True):
                runs = np.array(runs_of(marks))
                for first, last in runs.T[runs[1] - runs[0] > allowed]:
                    sizes[first:last] = _surprises((last - first) / allowed)
            yield Evidence(Line(j, 0, 1, 0, Guard.OWN), sizes)


def _surprises(lengths: np.ndarray) -> np.ndarray:
    """From runs' lengths over what is allowed."""
    return np.where(lengths > 1, _SURPRISE + _GROWTH * np.log(np.clip(lengths, 1, _LONGEST)), 0).astype(np.float32)


def _rests(cells: np.ndarray) -> list[float]:
    stops = cells[runs_of(cells[1:] == cells[:-1])[0]]
    if len(stops) < _FEWEST_RESTS:
        return [np.nan, np.nan]
    known = cells[~np.isnan(cells)]
    # A limit is often passed by a few readings, as zero is by a turbine that draws power.
    ends = np.quantile(known, [0.01, 0.99], method="nearest")
    return [
        end if np.count_nonzero(stops == end) >= _FEWEST_RESTS and np.mean(known == end) >= _SHARE_AT_REST else np.nan
        for end in ends
    ]
