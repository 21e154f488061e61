"""Some rows from all over a series, from which to learn which features wander and what cycles they have."""

import numpy as np

from amiss.block import Block
from amiss.columnwise import transposed
from amiss.methods.series_auto.cycles import possible_cycles, without_cycles
from amiss.methods.series_auto.wandering import wandering


class Sample:
    def __init__(self, block: Block, rows: np.ndarray, origin: int, step: int) -> None:
        self._block, self._rows, self._step = block, rows, step
        self.values = transposed(block.values, rows)
        self.times = np.zeros(len(rows), np.int64) if block.times is None else block.times[rows] - origin
        self.cycles = possible_cycles(self.times, step)

    def steadied(self, columns: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], np.ndarray, np.ndarray]:
        """For these numbers: which wander, their profiles, and their values or steps with and without the cycles."""
        levels = self._known(self.values[columns].T, self._rows, columns)
        profiles, rest = without_cycles(levels, self.cycles)
        wanders = wandering(_held(levels), _held(rest))
        if wanders.any():
            levels[:, wanders] = self._steps(levels[:, wanders], columns[wanders])
            profiles, rest = without_cycles(levels, self.cycles)
        return wanders, profiles, levels, rest

    def _steps(self, levels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        block, before = self._block, np.maximum(self._rows - 1, 0)
        steps = levels - self._known(block.values[before[:, None], columns], before, columns)
        if block.times is not None:
            steps /= np.maximum((block.times[self._rows] - block.times[before]) / max(self._step, 1), 1)[:, None]
        steps[block.starts_given({})[self._rows]] = np.nan
        return steps

    def _known(self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """With NaN for what is missing."""
        values = values.astype(np.float64, copy=False)
        if self._block.missing is not None:
            values[self._block.missing[rows[:, None], columns]] = np.nan
        return values


def _held(values: np.ndarray) -> np.ndarray:
    """Each NaN is replaced by the last value before it, or else the first after it, or else 0."""
    known = ~np.isnan(values)
    if known.all():
        return values
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0)))
    return np.asfortranarray(np.nan_to_num(np.take_along_axis(values, latest, axis=0)))
