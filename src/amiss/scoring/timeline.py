from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from amiss import clock
from amiss.columns.recording import Recording, as_slice
from amiss.scoring.tail import Tail


@dataclass
class Timeline:
    """The times and fresh starts of one group's rows. Both are None for a table."""

    times: np.ndarray | None = None
    starts: np.ndarray | None = None
    step: int = 0
    before: Tail = field(default_factory=Tail)

    @classmethod
    def of(cls, recording: Recording, rows: np.ndarray, step: int | None = None, before: Tail | None = None) -> Self:
        """`step` is the model's, so that where a gap lies does not depend on later rows."""
        before = before or Tail()
        starts = np.zeros(len(rows), bool)
        first_of_each = rows.searchsorted(recording.table.first_rows)
        starts[first_of_each[first_of_each < len(rows)]] = True
        starts[0] |= not before.age
        if recording.times is None:
            return cls(None, starts, 0, before)
        times = clock.carried_forward(recording.times[as_slice(rows)], before.time)
        step = clock.usual_step(times) if step is None else step
        return cls(times, starts | clock.breaks(times, step, before.time), step, before)

    @cached_property
    def ages(self) -> np.ndarray:
        """How many rows lie between each row and the last fresh start."""
        assert self.starts is not None
        return clock.rows_since_start(self.starts, self.before.age)

    def at(self, positions: slice | np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        return (
            None if self.times is None else self.times[positions],
            None if self.starts is None else self.starts[positions],
        )
