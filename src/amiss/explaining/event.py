from typing import Annotated, Self

import numpy as np

from amiss.explaining.attribution import Attribution
from amiss.saveable import saved

# The rows of `Event.totals` and `Event.strongest`.
SHARE, ABSENT, REPEATED = range(3)
CONTRIBUTION, OBSERVED, EXPECTED, SURPRISE, ROW, LAST_REPEATED = range(6)


@saved("event")
class Event:
    """A period of flagged rows, gathered as they come. Times are in microseconds, or else row numbers."""

    group: str
    start_row: int
    start: int
    end_row: int
    end: int
    peak_row: int
    peak_score: float
    p_value: float
    flagged: int
    totals: Annotated[np.ndarray, "3 × columns"]
    """For each column, over the flagged rows: its shares, its missing cells, its values equal to the one before."""
    strongest: Annotated[np.ndarray, "6 × columns"]
    """For each column, at the row where it contributed most; and the last value that it repeated."""
    new_levels: dict[str, str]
    """The text of categories that were new at that row."""
    warning_rows: int | None
    warning_time: int | None
    """How many rows before the start an early warning began, and when."""

    @classmethod
    def starting(cls, group: str, row: int, time: int, columns: int, warning: tuple[int, int] | None) -> Self:
        totals, strongest = np.zeros((3, columns)), np.full((6, columns), np.nan)
        return cls(group, row, time, row, time, row, -np.inf, 1.0, 0, totals, strongest, {}, *(warning or (None, None)))

    def add(
        self,
        rows: np.ndarray,
        end: int,
        scores: np.ndarray,
        p_values: np.ndarray,
        found: Attribution,
        before: np.ndarray,
    ) -> None:
        """`before` holds the cells of the row before each."""
        self.end_row, self.end, self.flagged = int(rows[-1]), end, self.flagged + len(rows)
        if scores[peak := scores.argmax()] > self.peak_score:
            self.peak_row, self.peak_score, self.p_value = int(rows[peak]), float(scores[peak]), float(p_values[peak])
        repeated, columns = found.observed == before, np.arange(before.shape[1])
        self.totals += [found.shares.sum(axis=0), np.isnan(found.observed).sum(axis=0), repeated.sum(axis=0)]
        at = found.contributions.argmax(axis=0)
        candidates = np.array([*(part[at, columns] for part in found), rows[at]])
        stronger = ~(candidates[CONTRIBUTION] <= self.strongest[CONTRIBUTION])
        self.strongest[:LAST_REPEATED, stronger] = candidates[:, stronger]
        last = found.observed[len(rows) - 1 - repeated[::-1].argmax(axis=0), columns]
        self.strongest[LAST_REPEATED] = np.where(repeated.any(axis=0), last, self.strongest[LAST_REPEATED])
