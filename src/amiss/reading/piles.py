"""The blocks of a file, joined as they come."""

import mmap
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from amiss.reading.joining import concatenated, stacked
from amiss.reading.table import Table

_ROOM = 16


def join_blocks(tables: Iterator[Table]) -> Table:
    first, second = next(tables), next(tables, None)
    if second is None:
        return first
    tables = chain(iter([first, second]), tables)
    del first, second
    piles: dict[str, _Pile] = {}
    rows, emptied = 0, []
    for table in tables:
        for cells in table.frame():
            piles.setdefault(cells.name, _Pile(cells.name)).add(cells, rows)
        rows += len(table)
        emptied.append(replace(table, content=pl.DataFrame()))
    return replace(stacked(emptied), content=pl.DataFrame([pile.column(rows) for pile in piles.values()]))


def _room(count: int, dtype: type) -> np.ndarray:
    """Unlike NumPy's own, with its huge pages, it takes no memory where it is not written to."""
    return np.frombuffer(mmap.mmap(-1, 8 * count, access=mmap.ACCESS_COPY), dtype)


class _Pile:
    """One column. Numbers go into one array at once: joining them later would need twice the memory."""

    def __init__(self, name: str) -> None:
        self._name, self._rows = name, 0
        self._pieces: list[pl.Series] = []
        self._array, self._used = np.empty(0), 0

    def add(self, cells: pl.Series, first_row: int) -> None:
        self._fill_to(first_row)
        self._rows += len(cells)
        if cells.dtype not in (pl.Int64, pl.Float64) or cells.has_nulls():
            self._close_array()
            self._pieces.append(cells)
            return
        dtype, needed = np.int64 if cells.dtype == pl.Int64 else np.float64, self._used + len(cells)
        if self._array.dtype != dtype:
            self._close_array()
        if needed > len(self._array):
            larger = _room(needed * (2 if self._used or self._pieces else _ROOM), dtype)
            larger[: self._used] = self._array[: self._used]
            self._array = larger
        for chunk in cells.get_chunks():
            self._array[self._used : self._used + len(chunk)] = chunk.to_numpy()
            self._used += len(chunk)

    def column(self, rows: int) -> pl.Series:
        self._fill_to(rows)
        self._close_array()
        return concatenated([piece.to_frame() for piece in self._pieces or [pl.Series(self._name)]]).to_series()

    def _fill_to(self, rows: int) -> None:
        """A JSON key may be absent from whole blocks."""
        if rows > self._rows:
            self._close_array()
            self._pieces.append(pl.Series(self._name, dtype=pl.Null).extend_constant(None, rows - self._rows))
            self._rows = rows

    def _close_array(self) -> None:
        if self._used:
            self._pieces.append(pl.Series(self._name, self._array[: self._used]))
        self._array, self._used = np.empty(0), 0
