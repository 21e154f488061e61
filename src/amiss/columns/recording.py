from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from amiss.numerics.windows import NO_TIME
from amiss.reading.table import Table
from amiss.reading.values.stamps import instants_in
from amiss.runtime.threads import pieces

UNKNOWN_LEVEL = -1
_ROWS_IN_CACHE = 4096


class Chunked:
    """Numbers that lie in many pieces, as a large file's do. Joining them would double the memory."""

    def __init__(self, cells: pl.Series) -> None:
        self._cells = cells

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self._cells[rows].to_numpy()


@dataclass
class Recording:
    """A table as a schema reads it."""

    table: Table
    columns: Sequence[np.ndarray | Chunked]
    """One for each feature column: numbers, or level numbers (`UNKNOWN_LEVEL` for a new one). NaN is missing."""
    time: pl.Series | None = None
    """A series' times: a Datetime (with or without a zone), or plain numbers in any unit."""
    groups: pl.Series | None = None
    """The `by` column."""
    clock: pl.Series | None = None
    """For times with a zone: their microseconds on the local clock."""

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice) -> "Recording":
        part = replace(self.table.sliced(rows), first_rows=(), problems=[])
        time, groups, clock = (None if own is None else own[rows] for own in (self.time, self.groups, self.clock))
        return Recording(part, [column[rows] for column in self.columns], time, groups, clock)

    def cells(self, rows: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        """Columns × rows, float64. `rows` must be rising."""
        chosen = self.columns[columns]
        cells = np.empty((len(chosen), len(rows)))
        for part in pieces(len(rows), _ROWS_IN_CACHE if self.lies_by_rows else max(len(rows), 1)):
            at = as_slice(rows[part])
            for out, column in zip(cells[:, part], chosen, strict=True):
                out[:] = column[at]
        return cells

    @property
    def lies_by_rows(self) -> bool:
        """If so, reading one column brings its neighbours into the processor's cache too."""
        return isinstance(self.table.content, np.ndarray) and self.table.content.flags.c_contiguous

    def written(self, name: str, rows: np.ndarray) -> pl.Series:
        """A column's cells as the user gave them."""
        return self.table.column(name).gather(rows)

    @cached_property
    def times(self) -> np.ndarray | None:
        """int64 microseconds on the local clock, `NO_TIME` where missing. Plain numbers count as seconds."""
        if self.time is None:
            return None
        if self.clock is not None:
            micros = self.clock
        elif self.time.dtype.is_temporal():
            micros = self.time.dt.epoch("us")
        else:
            micros = (self.time.cast(pl.Float64) * 1e6).round().cast(pl.Int64, strict=False)
        return micros.fill_null(NO_TIME).to_numpy()

    def as_times(self, micros: pl.Series) -> pl.Series:
        """`instants` in the type of `time`. Without times, the numbers are row numbers and stay so."""
        if self.time is None:
            return micros
        if self.time.dtype.is_temporal():
            return micros.cast(pl.Datetime("us", getattr(self.time.dtype, "time_zone", None))).cast(self.time.dtype)
        return (micros / 1e6).cast(self.time.dtype)

    def instants(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The microseconds in UTC of these rows. `times` are theirs on the clock, with the missing ones filled in."""
        if self.time is None or self.clock is None:
            return times
        own, zone = self.time.gather(rows).to_physical(), getattr(self.time.dtype, "time_zone", "UTC")
        return (own.fill_null(instants_in(zone, pl.Series(times))) if own.has_nulls() else own).to_numpy()

    def rows_by_group(self) -> dict[str, np.ndarray]:
        """Without `by`, all rows are the one group "". So are rows whose group is missing."""
        if self.groups is None:
            return {"": np.arange(len(self))}
        labelled = self.groups.cast(pl.String).fill_null("").to_frame("group").with_row_index("row")
        grouped = labelled.group_by("group", maintain_order=True).agg("row")
        rows = grouped["row"].explode().to_numpy().astype(np.intp)
        ends = grouped["row"].list.len().to_numpy().cumsum()
        return dict(zip(grouped["group"], np.split(rows, ends[:-1]), strict=True))


def as_slice(rows: np.ndarray) -> slice | np.ndarray:
    """Rising row numbers as a slice where they have no holes, which is much faster to take."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else rows
