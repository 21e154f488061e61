"""The matrix of features that methods work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from amiss.errors import AmissError
from amiss.runtime.threads import in_parallel, pieces, row_pieces


class Kind(IntEnum):
    NUMBER = 0  # a measurement, a count or an ordered category
    SWITCH = 1  # a whole column with two values
    SLOT = 2  # one level of an unordered category
    CONSTANT = 3  # had one value in training: 0 while it stays there, ±1 once it moves


@dataclass(frozen=True)
class Block:
    """Rows as a method sees them. A batch is one big block, and a stream is many small ones."""

    values: np.ndarray
    """Rows × features: contiguous, finite floats. Missing cells are filled in. Never write to it."""
    kinds: np.ndarray
    """Each feature's `Kind`."""
    sources: np.ndarray
    """For each feature, the number of the user's column that it came from."""
    missing: np.ndarray | None = None
    """Rows × features: which values were filled in. None when none were."""
    times: np.ndarray | None = None
    """Microseconds since 1970 on the clock as written, where a series has times."""
    starts: np.ndarray | None = None
    """For a series: the rows at which it starts afresh, forgetting all before. None for a table."""
    cells: np.ndarray | None = None
    """Columns × rows: the numbers and level numbers that the features came from. A last row may be only context."""
    meant: Sequence[np.ndarray | None] = ()
    """When fitting, for each row of `cells` that is a category: the level that each level misspells, or −1."""

    wild: np.ndarray | None = None
    """When fitting without a reference: `values`, with the gross outliers that were taken out of those."""

    @classmethod
    def of(cls, data: Any) -> "Block":
        """A plain numeric array as a block, unscaled."""
        if isinstance(data, Block):
            return data
        try:
            values = np.asarray(data)
            values = _contiguous(np.atleast_1d(values), np.float32 if values.dtype == np.float32 else np.float64)
        except (TypeError, ValueError) as error:
            raise AmissError("A method alone takes only numbers. Use amiss.fit for other columns.") from error
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or not values.size:
            raise AmissError(f"The array has shape {values.shape}. Give one of rows × columns, not empty.")
        sums = in_parallel(lambda at: np.einsum("ij->", values[at]), pieces(len(values), 1 << 17))
        if not np.isfinite(sums).all() and not np.isfinite(values).all():
            raise AmissError("The array has missing or infinite values. Use amiss.fit, which handles them.")
        return cls(values, np.zeros(values.shape[1], np.int8), np.arange(values.shape[1]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        def pick(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array[rows]

        return replace(
            self,
            values=self.values[rows],
            missing=pick(self.missing),
            times=pick(self.times),
            starts=pick(self.starts),
            wild=pick(self.wild),
            cells=None if self.cells is None else np.ascontiguousarray(self.cells[:, rows]),
        )

    @property
    def columns(self) -> int:
        return self.values.shape[1] if self.cells is None else int(self.sources[-1]) + 1

    def as_read(self) -> Self:
        """The rows as they will be scored."""
        return self if self.wild is None else replace(self, values=self.wild, wild=None)

    def as_cells(self) -> tuple[np.ndarray, Sequence[np.ndarray | None]]:
        """`cells` and `meant`. Where there are none, each feature is a column of numbers."""
        if self.cells is None:
            return np.ascontiguousarray(self.values.T, np.float64), [None] * self.columns
        return self.cells, self.meant

    def starts_given(self, state: dict[str, Any]) -> np.ndarray:
        """`starts`, with the first row among them when there is no state to go on from. Never write to it."""
        starts = np.zeros(len(self), bool) if self.starts is None else self.starts
        return starts if state or starts[0] else np.append(True, starts[1:])


def _contiguous(values: np.ndarray, dtype: type) -> np.ndarray:
    """An array from pandas lies by columns, and NumPy is slow to turn all of a large one at once."""
    if values.flags.c_contiguous and values.dtype == dtype:
        return values
    rows: np.ndarray = np.empty(values.shape, dtype)
    in_parallel(lambda at: np.copyto(rows[at], values[at], "unsafe"), row_pieces(len(rows), 1 + rows[:1].size))
    return rows
