"""When a regular feed has rows, so that an outage can be told from a night or a weekend."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np

from amiss.numerics.windows import HOUR, is_clock_change, is_weekend
from amiss.runtime.saveable import saved

_DAY, _WEEK = 24 * HOUR, 168 * HOUR
_MOST_SLOTS_A_DAY = 48
_REGULAR_SHARE = 0.7
_FEWEST_ABSENT = 4
# An absence is normal if this many others are at least half as long.
_RECURRING = 5


@saved("schedule")
class Schedule:
    step: int
    open: Annotated[np.ndarray, "slots", np.bool_]
    """The week in equal slots."""
    allowed: float = 0.0
    """The most rows that may be absent in a row."""

    @classmethod
    def learn(cls, times: np.ndarray | None, gaps: np.ndarray, step: int, *, known_normal: bool) -> Self | None:
        """`gaps` are as in `Timeline`. None where rows come at no regular times."""
        if times is None or not step or np.mean(np.abs(gaps[gaps > 0] - step) <= step / 2) < _REGULAR_SHARE:
            return None
        schedule = cls(step, _open_slots(times, step))
        longest = np.sort(np.r_[np.zeros(_RECURRING), schedule._absent(times, gaps)[1]])
        schedule.allowed = max(_FEWEST_ABSENT - 0.5, 2 * longest[-_RECURRING], 1.5 * longest[-1] * known_normal)
        return schedule

    def check(self) -> None:
        if self.step <= 0 or not len(self.open) or not self.allowed > 0:
            raise ValueError("a schedule is empty")

    def outages(self, times: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that follow one, and how many times longer than allowed each was."""
        rows, absent = self._absent(times, gaps)
        return rows[absent > self.allowed], absent[absent > self.allowed] / self.allowed

    def _absent(self, times: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(gaps > 2 * self.step)
        if not len(rows):
            return rows, np.zeros(0)
        rows = rows[~is_clock_change(times[rows], gaps[rows], self.step)]
        return rows, (
            self._open_until(times[rows]) - self._open_until(times[rows] - gaps[rows] + self.step)
        ) / self.step

    @cached_property
    def _open_before(self) -> np.ndarray:
        return np.r_[0, self.open.cumsum()] * (_WEEK / len(self.open))

    def _open_until(self, times: np.ndarray) -> np.ndarray:
        weeks, within = np.divmod(times, _WEEK)
        return weeks * self._open_before[-1] + np.interp(
            within, np.linspace(0, _WEEK, len(self.open) + 1), self._open_before
        )


def _open_slots(times: np.ndarray, step: int) -> np.ndarray:
    """A slot is open if it has rows in most weeks; or with under two weeks, on most of the days that have any."""
    if step > _DAY:
        return np.ones(1, bool)
    a_day = min(_DAY // step, _MOST_SLOTS_A_DAY)
    days, slots = np.divmod(np.unique(times // (_DAY // a_day)), a_day)
    if np.ptp(times) >= 2 * _WEEK:
        counts = np.bincount(days % 7 * a_day + slots, minlength=7 * a_day)
    else:
        counts = np.tile(np.bincount(slots, minlength=a_day) + (np.ptp(times) < 2 * _DAY) * len(times), (7, 1))
        counts[is_weekend(np.arange(7) * _DAY)] *= is_weekend(times).any() or np.ptp(times) < 3 * _DAY
    return 3 * counts.ravel() > counts.max()
