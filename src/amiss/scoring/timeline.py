"""Where a series starts afresh: at its first row, after a step back in time, and after a gap."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from amiss.columns.recording import Recording
from amiss.methods.contract import Method, State
from amiss.numerics.compiling import kernel
from amiss.numerics.windows import GAP_STEPS, NO_TIME, usual_step
from amiss.runtime.saveable import saved
from amiss.scoring.scorer import Scorer

_MOST_CHUNKS = 64
_NONE = np.zeros(0, np.int64)


def history_grid(method: Method) -> int:
    """A row is explained from a cold start at a multiple of this age, at least `memory` rows before it.

    So its explanation does not depend on which other rows are explained, nor on how the rows arrived.
    """
    return -(-max(method.memory, 1) // method.alignment) * method.alignment


def rows_kept(method: Method) -> int:
    return method.memory + history_grid(method)


@saved("series-state")
class SeriesState:
    """Where one group's series has got to: all that the next batch needs to go on from it."""

    state: State = field(default_factory=dict)
    time: int = NO_TIME
    age: int = 0
    """Rows since the last fresh start; 0 before the first row."""
    cells: tuple[np.ndarray, ...] = ()
    times: tuple[np.ndarray, ...] = ()
    """The latest rows in chunks, kept to explain the next ones."""


@dataclass
class Timeline:
    """The times and fresh starts of one group's rows. Both are None for a table."""

    times: np.ndarray | None = None
    starts: np.ndarray | None = None
    step: int = 0
    before: SeriesState = field(default_factory=SeriesState)
    ages: np.ndarray = field(default_factory=_NONE.copy)
    """How many rows lie between each row and the last fresh start."""
    last_time: int = NO_TIME
    gaps: np.ndarray = field(default_factory=_NONE.copy)
    """The time from the row before to each row; 0 at the first of a file."""

    @classmethod
    def of(
        cls, recording: Recording, rows: np.ndarray, scorer: Scorer | None = None, before: SeriesState | None = None
    ) -> Self:
        """The usual step is the `scorer`'s if there is one, so that where a gap lies does not depend on later rows."""
        starts = np.zeros(len(rows), bool)
        first_of_each = rows.searchsorted(recording.table.first_rows)
        starts[first_of_each[first_of_each < len(rows)]] = True
        times = None if recording.times is None else recording.times[rows]
        if scorer is not None:
            return cls.after(before or SeriesState(), times, starts, scorer.step, scorer.gap_steps)
        step = 0 if times is None else usual_step(times[times != NO_TIME])
        return cls.after(before or SeriesState(), times, starts, step, GAP_STEPS)

    @classmethod
    def after(
        cls, before: SeriesState, times: np.ndarray | None, starts: np.ndarray, step: int, gap_steps: int
    ) -> Self:
        """The rows that follow `before`. Missing `times` are filled in, and `starts` added to, in place."""
        if times is None and before.times:
            times = np.full(len(starts), NO_TIME)
        ages, gaps = np.zeros((2, len(starts)), np.int64)
        known = _NONE if times is None else times
        last = _find_starts(known, starts, ages, gaps, before.time, before.age, gap_steps * step)
        if times is not None and before.cells and not before.times:
            before = replace(before, times=tuple(np.full(chunk.shape[1], times[0]) for chunk in before.cells))
        return cls(times, starts, step if times is not None else 0, before, ages, last, gaps)

    def at(self, positions: slice | np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        return (
            None if self.times is None else self.times[positions],
            None if self.starts is None else self.starts[positions],
        )

    def series_state(self, last_cells: np.ndarray, state: State, method: Method) -> SeriesState:
        """Where these rows leave the series. `last_cells` are those of all of them, or of the last `rows_kept`."""
        count, cells = last_cells.shape[1], (*self.before.cells, last_cells)
        times = () if self.times is None else (*self.before.times, self.times[-count:])
        if len(cells) > _MOST_CHUNKS or len(self.ages) > _MOST_CHUNKS:
            kept = rows_kept(method)
            cells = (np.concatenate(cells, axis=1)[:, -kept:].copy(),)
            times = (np.concatenate(times)[-kept:].copy(),) if times else ()
        return SeriesState(state, self.last_time, self.ages.item(-1) + 1, cells, times)


@kernel
def _find_starts(
    times: np.ndarray, starts: np.ndarray, ages: np.ndarray, gaps: np.ndarray, last: int, age: int, gap: int
) -> int:
    """A row without a time takes that of the row before it, or else the first one known. Gives the last one known."""
    for row in range(len(times)):
        if last == NO_TIME:
            last = times[row]
    for row in range(len(starts)):
        if len(times) and times[row] == NO_TIME:
            times[row] = 0 if last == NO_TIME else last
        elif len(times):
            gaps[row] = 0 if starts[row] or age == 0 else times[row] - last
            starts[row] |= times[row] < last or 0 < gap < times[row] - last
            last = times[row]
        starts[row] |= age == 0
        ages[row] = 0 if starts[row] else age
        age = ages[row] + 1
    return last
