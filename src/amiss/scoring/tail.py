from dataclasses import field

import numpy as np

from amiss.clock import NO_TIME
from amiss.methods.contract import Method, State
from amiss.saveable import saved

_MOST_CHUNKS = 64


def history_grid(method: Method) -> int:
    """A row is explained from a cold start at a multiple of this age, at least `memory` rows before it.

    So its explanation does not depend on which other rows are explained, nor on how the rows arrived.
    """
    return -(-max(method.memory, 1) // method.alignment) * method.alignment


@saved("series-state")
class Tail:
    """Where one group's series has got to: all that the next block needs to go on from it."""

    state: State = field(default_factory=dict)
    time: int = NO_TIME
    age: int = 0
    """Rows since the last fresh start; 0 before the first row."""
    cells: tuple[np.ndarray, ...] = ()
    times: tuple[np.ndarray, ...] = ()
    """The latest rows in chunks, kept to explain the next ones."""

    def extended(self, cells: np.ndarray, times: np.ndarray | None, age: int, state: State, method: Method) -> "Tail":
        all_cells, all_times = (*self.cells, cells), self.times if times is None else (*self.times, times)
        if len(all_cells) > _MOST_CHUNKS or cells.shape[1] > _MOST_CHUNKS:
            kept = rows_kept(method)
            all_cells = (np.concatenate(all_cells, axis=1)[:, -kept:].copy(),)
            all_times = (np.concatenate(all_times)[-kept:].copy(),) if all_times else ()
        return Tail(state, NO_TIME if times is None else int(times[-1]), age, all_cells, all_times)


def rows_kept(method: Method) -> int:
    return method.memory + history_grid(method)
