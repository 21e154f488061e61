"""Adds up the evidence of all lines. They are kept in tiers by how long they remember a fault."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amiss.methods.series.checks.check import Line
from amiss.numerics.compiling import read_only
from amiss.numerics.kernels.line_evidence import BLEND, HIGHEST, SURPRISE, gather_lines
from amiss.numerics.kernels.running_extremes import highest_between

REACHES = np.array([0, 8, 24, 48, 96, 288])
"""Each tier's longest."""
# A quicker tier accounts for a fault that it saw at so many times its tail's start, once it has fallen so many times.
# Among many numbers it must fall farther, for a fault may live on in them where no one line shows it.
_SEEN, _FALLEN, _FARTHER = 5, 2.5, 1.4
_NOTABLE = 4


def place_of(line: Line) -> tuple[int, int]:
    """Its tier and column."""
    return min(int(REACHES.searchsorted(line.reach)), len(REACHES) - 1), line.number


@dataclass
class Tiers:
    totals: np.ndarray
    parts: list[np.ndarray]
    """For each check, if they are kept: tiers × numbers, then the whole row × rows."""
    fallen: float

    @classmethod
    def of(cls, rows: int, checks: int, numbers: int, *, parts: bool) -> Self:
        kept = [np.zeros((len(REACHES), parts * (numbers + 1), rows), np.float32) for _ in range(checks)]
        return cls(np.zeros((3, len(REACHES), rows)), kept, _FALLEN + _FARTHER * np.log(max(numbers, 1)))

    def add(self, check: int, sizes: np.ndarray, scales: np.ndarray, places: np.ndarray) -> None:
        gather_lines(read_only(sizes), scales, places, self.totals, self.parts[check])

    def echoes(self, ages: np.ndarray | None, before: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Tiers × rows: where a tier only remembers a fault that a quicker one has seen end.

        Without `ages` this is hindsight, in which a window also foresees one. Also gives the `before` of the next rows.
        """
        highest = self.totals[HIGHEST]
        seen = np.zeros((len(REACHES) - 1, highest.shape[1]))
        seen = seen if before is None else np.concatenate([before, seen], axis=1)
        echoes, at = np.zeros(highest.shape, bool), np.arange(seen.shape[1] - highest.shape[1], seen.shape[1])
        notable = highest * (self.totals[SURPRISE] > _NOTABLE)
        quicker, faults = highest[0], notable[0]
        for tier, reach in enumerate(REACHES[1:].tolist(), 1):
            own = seen[tier - 1]
            own[at[0] :] = faults
            if own.max() > _SEEN:
                lows = np.maximum(at - (reach if ages is None else np.minimum(ages, reach)), 0)
                lately = highest_between(own, lows, np.minimum(at + 1 + reach * (ages is None), len(own)))
                echoes[tier] = (lately > np.maximum(_SEEN, self.fallen * quicker)) & (faults < _SEEN)
            quicker = np.where(echoes[tier], quicker, np.maximum(quicker, highest[tier]))
            faults = np.where(echoes[tier], faults, np.maximum(faults, notable[tier]))
        return echoes, seen[:, -REACHES[-1] :].copy()

    def surprises(self, echoes: np.ndarray) -> np.ndarray:
        return np.where(echoes, 0, self.totals[SURPRISE]).max(axis=0)

    def blends(self, echoes: np.ndarray, most: np.ndarray) -> np.ndarray:
        """An echo adds no more than its tier's `most`."""
        return np.where(echoes, np.minimum(self.totals[BLEND], most[:, None]), self.totals[BLEND]).sum(axis=0)

    def parts_by_column(self, echoes: np.ndarray, at: slice = slice(None)) -> list[np.ndarray]:
        return [np.where(echoes[:, None, at], 0, own[:, :, at]).sum(axis=0) for own in self.parts]
