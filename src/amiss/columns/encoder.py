"""Turns cells into features and back, and imputes what is missing."""

from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.columns.recording import Recording
from amiss.numerics.block import Block, Kind
from amiss.numerics.kernels.encoding import CENTRE, FIRST_LEVEL, INFINITE, MISSING, SCALE, encode, impute_by_regression
from amiss.runtime.saveable import saved
from amiss.runtime.threads import in_parallel, row_pieces

MOST_IMPUTED_FEATURES = 400


class Encoded(NamedTuple):
    block: Block
    novelties: np.ndarray | None
    """Columns × rows, as in `kernels.encoding`. None when every cell is ordinary."""


@saved("imputer")
class Imputer:
    """Fills a missing value from the rest of its row. A median there would look like a broken correlation."""

    weights: Annotated[np.ndarray, "features × terms"]
    bounds: Annotated[np.ndarray, "2 × features"]
    sweeps: int = 12
    """Several missing values of one row are estimated in turn, this many times over."""

    @classmethod
    def learn(cls, values: np.ndarray, missing: np.ndarray) -> Self:
        values = values.copy()
        count, features = values.shape
        bounds = np.stack([values.min(axis=0), values.max(axis=0)])
        for _ in range(4):
            mean, spread = values.mean(axis=0), values.std(axis=0)
            spread[spread == 0] = 1
            z = (values - mean) / spread
            precision = np.linalg.inv(z.T @ z / count + (1e-4 + features / count) * np.eye(features))
            slopes = (np.eye(features) - precision / precision.diagonal()[:, None]) * spread[:, None] / spread
            imputer = cls(np.column_stack([slopes, mean - slopes @ mean]), bounds)
            imputer.fill(values, missing)
        return imputer

    def sizes(self) -> dict[str, int]:
        return {"terms": len(self.weights) + 1}

    def fill(self, values: np.ndarray, missing: np.ndarray) -> None:
        impute_by_regression(values, missing, self.weights, self.bounds, self.sweeps)


@saved("encoder")
class Encoder:
    """Cells to features and back. `learn_encoder` makes one."""

    first_feature: Annotated[np.ndarray, "edges", np.integer]
    """Where each column's features start, then their total."""
    kinds: Annotated[np.ndarray, "features", np.integer]
    numbers: Annotated[np.ndarray, "5 × columns"]
    """The centre, scale, median, the largest size of a feature, and the least value that is no novelty."""
    inlier_range: Annotated[np.ndarray, "2 × columns"]
    """The range of the training values that were not gross outliers."""
    gross_outliers: Annotated[np.ndarray, "columns", np.integer]
    """How many training values of each column were gross outliers."""
    first_entry: Annotated[np.ndarray, "edges", np.integer]
    """Where each column's entries in the three level tables start, then their total. A number has none."""
    slots: Annotated[np.ndarray, "entries", np.integer]
    level_values: Annotated[np.ndarray, "entries"]
    level_novelties: Annotated[np.ndarray, "entries", np.integer]
    level_counts: Annotated[np.ndarray, "entries", np.integer]
    imputer: Imputer | None = None
    offsets: Annotated[np.ndarray, "columns"] | None = None
    """How far each column's level has moved by adapting, which `numbers` allow for already."""
    _group: float | None = None
    """In a pool of groups, the level of the group at hand."""

    def check(self) -> None:
        """The kernel trusts every index."""
        widths, entries = np.diff(self.first_feature), np.diff(self.first_entry)
        sound = (
            len(widths) == len(self.gross_outliers)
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
        return np.repeat(np.arange(len(self.gross_outliers)), np.diff(self.first_feature))

    @cached_property
    def tables(self) -> tuple[np.ndarray, ...]:
        """The kernel's arguments."""
        constant = self.kinds[self.first_feature[:-1]] == Kind.CONSTANT
        levels = (self.first_entry, self.slots, self.level_values, self.level_novelties)
        return (self.first_feature, self.numbers, constant, *levels)

    def encode(self, cells: np.ndarray, times: np.ndarray | None = None, starts: np.ndarray | None = None) -> Encoded:
        if len(cells) != len(self.gross_outliers):
            raise ValueError(f"{len(cells)} columns were given to an encoder of {len(self.gross_outliers)}")
        values = np.zeros((cells.shape[1], len(self.kinds)))
        novelties = np.zeros(cells.shape, np.int8)
        is_odd = encode(cells, *self.tables, values, novelties)
        cells = cells if self.offsets is None else cells - self.offsets[:, None]
        cells = cells if self._group is None else np.r_[cells, np.full((1, cells.shape[1]), self._group)]
        if not is_odd:
            return Encoded(Block(values, self.kinds, self.sources, None, times, starts, cells), None)
        absent = (novelties == MISSING) | (novelties == INFINITE)
        missing = np.ascontiguousarray(absent[self.sources].T) if absent.any() else None
        if missing is not None and self.imputer is not None:
            self.imputer.fill(values, missing & (self.kinds != Kind.SLOT))
        return Encoded(Block(values, self.kinds, self.sources, missing, times, starts, cells), novelties)

    def training_block(self, recording: Recording, rows: np.ndarray) -> Block:
        """With the gross outliers missing, so that one typo cannot bend a fit."""
        values, missing = np.empty((len(rows), len(self.kinds))), np.zeros((len(rows), len(self.kinds)), bool)

        def fill(at: slice) -> bool:
            cells = recording.cells(rows[at])
            cells[(cells < self.inlier_range[0, :, None]) | (cells > self.inlier_range[1, :, None])] = np.nan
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

    def expected_cells(self, features: np.ndarray | None, cells: np.ndarray | None) -> np.ndarray | None:
        """From the two ways in which a method may give them."""
        decoded = None if features is None else self.decode(features)
        if cells is None:
            return decoded
        cells = cells if self.offsets is None else cells + self.offsets
        return cells if decoded is None else np.where(np.isnan(decoded), cells, decoded)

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
