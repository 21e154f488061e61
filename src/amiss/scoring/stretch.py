from dataclasses import dataclass

import numpy as np

from amiss.columns.recording import Recording
from amiss.scoring.scorer import Scorer
from amiss.scoring.timeline import Timeline


@dataclass
class Stretch:
    """Rows that one scorer judges: a group, or one block of a walk forward."""

    group: str
    scorer: Scorer | None
    """None where there were too few rows to learn from, or the group is `unknown`."""
    rows: np.ndarray
    timeline: Timeline
    lead_in: int = 0
    """The first rows are only history; another stretch judges them."""
    unknown: bool = False
    """The model has never seen this group."""

    @property
    def judged_rows(self) -> np.ndarray:
        return self.rows[self.lead_in :]

    def reach(self, recording: Recording, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Cells and times at these positions among `rows`. A negative one lies in the blocks before."""
        own = np.maximum(positions, 0)
        distinct, which = np.unique(own, return_inverse=True)
        cells, times = recording.cells(self.rows[distinct])[:, which], self.timeline.at(own)[0]
        earlier, before = positions < 0, self.timeline.before
        if earlier.any() and before.cells:
            cells[:, earlier] = np.concatenate(before.cells, axis=1)[:, positions[earlier]]
            if times is not None:
                times[earlier] = np.concatenate(before.times)[positions[earlier]]
        return np.ascontiguousarray(cells), times
