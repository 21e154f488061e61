from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from amiss.block import Block, Kind
from amiss.columns.filling import Filler
from amiss.columns.recording import Recording
from amiss.kernels.encoding import CENTRE, FIRST_LEVEL, INFINITE, MISSING, SCALE, encode
from amiss.saveable import saved
from amiss.threads import in_parallel, row_pieces


class Encoded(NamedTuple):
    block: Block
    oddities: np.ndarray | None
    """Columns × rows, as in `kernels.encoding`. None when every cell is ordinary."""


@saved("encoder")
class Encoder:
    """Cells to features and back. `columns.learning` makes one."""

    first_feature: Annotated[np.ndarray, "edges", np.integer]
    """Where each column's features start, then their total."""
    kinds: Annotated[np.ndarray, "features", np.integer]
    numbers: Annotated[np.ndarray, "5 × columns"]
    """The centre, scale, median, the largest size of a feature, and the least value that is no surprise."""
    tame: Annotated[np.ndarray, "2 × columns"]
    """The range of the training values that were not wild."""
    wild: Annotated[np.ndarray, "columns", np.integer]
    """How many training values of each column were wild."""
    first_entry: Annotated[np.ndarray, "edges", np.integer]
    """Where each column's entries in the three level tables start, then their total. A number has none."""
    slots: Annotated[np.ndarray, "entries", np.integer]
    level_values: Annotated[np.ndarray, "entries"]
    level_oddities: Annotated[np.ndarray, "entries", np.integer]
    level_counts: Annotated[np.ndarray, "entries", np.integer]
    filler: Filler | None = None

    def check(self) -> None:
        """The kernel trusts every index."""
        widths, entries = np.diff(self.first_feature), np.diff(self.first_entry)
        sound = (
            len(widths) == len(self.wild)
            and self.first_feature[0] == self.first_entry[0] == 0
            and (self.first_feature[-1], self.first_entry[-1]) == (len(self.kinds), len(self.slots))
            and (widths > 0).all()
            and ((entries == 0) | (entries >= FIRST_LEVEL)).all()
            and ((self.slots >= 0) & (self.slots < np.repeat(widths, entries))).all()
        )
        if not sound:
            raise ValueError("the encoder's tables do not agree")

    @cached_property
    def sources(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.wild)), np.diff(self.first_feature))

    @cached_property
    def tables(self) -> tuple[np.ndarray, ...]:
        """The kernel's arguments."""
        constant = self.kinds[self.first_feature[:-1]] == Kind.CONSTANT
        levels = (self.first_entry, self.slots, self.level_values, self.level_oddities)
        return (self.first_feature, self.numbers, constant, *levels)

    def encode(self, cells: np.ndarray, times: np.ndarray | None = None, starts: np.ndarray | None = None) -> Encoded:
        if len(cells) != len(self.wild):
            raise ValueError(f"{len(cells)} columns were given to an encoder of {len(self.wild)}")
        values = np.zeros((cells.shape[1], len(self.kinds)))
        oddities = np.zeros(cells.shape, np.int8)
        if not encode(cells, *self.tables, values, oddities):
            return Encoded(Block(values, self.kinds, self.sources, None, times, starts), None)
        absent = (oddities == MISSING) | (oddities == INFINITE)
        missing = np.ascontiguousarray(absent[self.sources].T) if absent.any() else None
        if missing is not None and self.filler is not None:
            self.filler.fill(values, missing & (self.kinds != Kind.SLOT))
        return Encoded(Block(values, self.kinds, self.sources, missing, times, starts), oddities)

    def training_block(self, recording: Recording, rows: np.ndarray) -> Block:
        """With the wild values missing, so that one typo cannot bend a fit."""
        values, missing = np.empty((len(rows), len(self.kinds))), np.zeros((len(rows), len(self.kinds)), bool)

        def fill(at: slice) -> bool:
            cells = recording.cells(rows[at])
            cells[(cells < self.tame[0, :, None]) | (cells > self.tame[1, :, None])] = np.nan
            piece = self.encode(cells).block
            values[at] = piece.values
            if piece.missing is not None:
                missing[at] = piece.missing
            return piece.missing is not None

        has_gaps = any(in_parallel(fill, row_pieces(len(rows), len(self.kinds))))
        return Block(values, self.kinds, self.sources, missing if has_gaps else None)

    def by_column(self, per_feature: np.ndarray) -> np.ndarray:
        """Rows × features, summed into rows × columns."""
        return np.add.reduceat(per_feature, self.first_feature[:-1], axis=1)

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Rows × features to the nearest cells, rows × columns. NaN where there is no such cell."""
        with np.errstate(over="ignore"):
            cells = values[:, self.first_feature[:-1]] * self.numbers[SCALE] + self.numbers[CENTRE]
        for j in np.flatnonzero(np.diff(self.first_entry)).tolist():
            cells[:, j] = self._nearest_level(j, values[:, self.first_feature[j] : self.first_feature[j + 1]])
        return cells

    def _nearest_level(self, column: int, values: np.ndarray) -> np.ndarray:
        entries = slice(self.first_entry[column] + FIRST_LEVEL, self.first_entry[column + 1])
        counts = self.level_counts[entries]
        seen = np.flatnonzero(counts)
        if not len(seen):
            return np.full(len(values), np.nan)
        commonest = seen[np.argsort(-counts[seen], kind="stable")[:128]]
        slots, heights = self.slots[entries][commonest], self.level_values[entries][commonest]
        nearest = commonest[(heights * (heights - 2 * values[:, slots])).argmin(axis=1)]
        return np.where(np.isnan(values).any(axis=1), np.nan, nearest)
