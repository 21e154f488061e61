from typing import NamedTuple, Self

import numpy as np

from amiss import clock
from amiss.columns.recording import Recording, as_slice


class Timeline(NamedTuple):
    """The times and fresh starts of one group's rows. Both are None for a table."""

    times: np.ndarray | None = None
    starts: np.ndarray | None = None
    step: int = 0

    @classmethod
    def of(cls, recording: Recording, rows: np.ndarray, step: int | None = None) -> Self:
        """`step` is the model's, so that where a gap lies does not depend on later rows."""
        starts = np.diff(np.searchsorted(recording.table.first_rows, rows, "right"), prepend=0) > 0
        if recording.times is None:
            return cls(None, starts)
        times = clock.carried_forward(recording.times[as_slice(rows)])
        step = clock.usual_step(times) if step is None else step
        return cls(times, starts | clock.breaks(times, step), step)

    def at(self, positions: slice | np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        return (
            None if self.times is None else self.times[positions],
            None if self.starts is None else self.starts[positions],
        )
