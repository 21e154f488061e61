from array import array
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from amiss.columns.schema import Schema
from amiss.errors import AmissError
from amiss.reading import read_table
from amiss.reading.table import ReadOptions

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


class Row(NamedTuple):
    cells: np.ndarray
    """Columns × 1."""
    time: int | None
    group: str


class RowReader:
    """One dict or 1-D array as cells. A data frame would cost a hundred times the score, so plain rows skip it."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._by = schema, schema.by
        features = schema.features
        self._names = [column.name for column in features]
        self._levels = [
            (j, {level: number for number, level in enumerate(column.levels)})
            for j, column in enumerate(features)
            if column.levels is not None
        ]
        self._has_sentinels = any(column.sentinels for column in features)
        self._sentinels = {float(np.float32(code)) for column in features for code in column.sentinels}
        self._groups = {level for column in schema.with_role("group") for level in column.levels or ()}
        clockwork = schema.clockwork
        self._time = (
            None if clockwork is None else clockwork.parts.get("stamp", "") if len(clockwork.parts) == 1 else ""
        )
        self._takes_arrays = not (self._levels or self._by)

    def read(self, row: Any) -> Row:
        try:
            plain = self._plain_mapping(row) if isinstance(row, dict) else self._plain_array(row)
        except (KeyError, TypeError, ValueError, OverflowError):
            plain = None
        if plain is not None and self._has_sentinels and not self._sentinels.isdisjoint(array("f", plain.cells[:, 0])):
            plain = None
        return plain or self._through_schema(row)

    def _plain_mapping(self, row: dict[str, Any]) -> Row | None:
        values = [row[name] for name in self._names]
        for j, numbers in self._levels:
            values[j] = numbers[values[j]]
        group = "" if self._by is None else row[self._by]
        if self._by is not None and group not in self._groups and type(group) is not int:
            return None
        time = None if self._time is None else _microseconds(row[self._time])
        return Row(np.frombuffer(array("d", values))[:, None], time, str(group))

    def _plain_array(self, row: Any) -> Row | None:
        if (
            self._takes_arrays
            and type(row) is np.ndarray
            and row.shape == (len(self._names),)
            and row.dtype.kind in "fiub"
        ):
            return Row(row.astype(np.float64)[:, None], None, "")
        return None

    def _through_schema(self, row: Any) -> Row:
        data: Any
        if isinstance(row, Mapping) or hasattr(row, "iloc"):
            data = pl.DataFrame({str(name): [value] for name, value in row.items()}, strict=False)
        elif np.ndim(row) == 1:
            data = np.asarray(row)[None]
        else:
            raise AmissError("push takes one row: a dict or a 1-D array. Use push_many for more.")
        recording = self._schema.recording(read_table(data, ReadOptions(learned=self._schema.learned_types)))
        if problems := recording.table.problems:
            raise AmissError(f"This row cannot be read: {problems[0].message}. Mend it, or give None for the value.")
        time = None if recording.times is None else int(recording.times[0])
        return Row(recording.cells(np.arange(1)), time, next(iter(recording.rows_by_group())))


def _microseconds(time: Any) -> int:
    if isinstance(time, str) and time[4:5] == "-" and time[-1] != "Z" and "+" not in time and time.count("-") == 2:
        time = datetime.fromisoformat(time)
    if not isinstance(time, datetime):
        raise TypeError
    return (time - (_EPOCH if time.tzinfo is None else _EPOCH.replace(tzinfo=UTC))) // _MICROSECOND
