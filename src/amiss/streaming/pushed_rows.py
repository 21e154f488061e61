"""Pushed rows as cells, read as a scan would read them all in one table."""

import re
from array import array
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from amiss.columns.recording import Recording
from amiss.columns.schema import Schema
from amiss.errors import AmissError
from amiss.reading.sources import read_table
from amiss.reading.table import Problem, ReadOptions
from amiss.reading.values.times import read_times

_EPOCH = datetime(1970, 1, 1)
# Python takes +00:00 for UTC, but it may be London in winter.
_GREENWICH = timezone(timedelta(), "+00:00")
_MICROSECOND, _MINUTE = timedelta(microseconds=1), timedelta(minutes=1)
_IS_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?").fullmatch


class Row(NamedTuple):
    cells: np.ndarray
    """Columns × 1."""
    times: np.ndarray | None
    group: str


class RowReader:
    """`recording` reads any rows. A data frame costs a hundred times a score, so `read` skips it for a plain row."""

    def __init__(self, schema: Schema, offset: int | None) -> None:
        self.offset = offset
        """Minutes by which the first time was ahead of UTC. A later time that names no offset has this one."""
        self.problems: list[Problem] = []
        self._schema, self._by = schema, schema.by
        features = schema.features
        self._names = [column.name for column in features]
        self._levels = [
            (j, {level: number for number, level in enumerate(column.levels)})
            for j, column in enumerate(features)
            if column.levels is not None
        ]
        self._sentinels = {float(np.float32(code)) for column in features for code in column.sentinels}
        self._groups = {level for column in schema.with_role("group") for level in column.levels or ()}
        self._time_parts = schema.time_spec.parts if schema.time_spec else {}
        self._stamp = self._time_parts.get("stamp", "")

    def recording(self, rows: Any) -> Recording:
        learned, stamp = self._schema.learned_types, self._stamp
        if stamp and self.offset:
            learned.forms[stamp].offset = self.offset
        table = read_table(rows, ReadOptions(learned=learned))
        if stamp in table.names and isinstance(table.content, pl.DataFrame):
            times = table.column(stamp)
            if times.dtype in (pl.Date, pl.Datetime) and times.count():
                zone = getattr(times.dtype, "time_zone", None)
                if self.offset is None:
                    first = times.drop_nulls()[0].utcoffset() // _MINUTE if zone else 0
                    self.offset = getattr(table.forms.get(stamp), "offset", None) or first
                elif self.offset and not zone:
                    read = read_times(times.cast(pl.String), "", self.offset)
                    assert read.stamps is not None
                    table = replace(table, content=table.content.with_columns(read.values), stamps={stamp: read.stamps})
        self.problems = table.problems
        return self._schema.recording(table)

    def read(self, row: Any) -> Row:
        try:
            plain = self._plain_mapping(row) if isinstance(row, dict) else self._plain_array(row)
            if plain and (not self._sentinels or self._sentinels.isdisjoint(array("f", plain.cells[:, 0]))):
                self.problems = []
                return plain
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        if isinstance(row, Mapping) or (hasattr(row, "iloc") and row.ndim == 1):
            recording = self.recording([dict(row)])
        elif np.asarray(row, object).ndim == 1:
            recording = self.recording([row])
        else:
            raise AmissError("push takes one row: a dict or a 1-D array. Use push_many for more.")
        times = None if recording.times is None else recording.times.copy()
        return Row(recording.cells(np.arange(1)), times, next(iter(recording.rows_by_group())))

    def _plain_mapping(self, row: dict[str, Any]) -> Row | None:
        values = [row[name] for name in self._names]
        for j, numbers in self._levels:
            values[j] = numbers[values[j]]
        group = "" if self._by is None else row[self._by]
        if self._by is not None and group not in self._groups and type(group) is not int:
            return None
        times = None
        if time_spec := self._schema.time_spec:
            time = row[self._stamp]
            if isinstance(text := time, str) and _IS_ISO(text):
                time = datetime.fromisoformat(text)
                time = time.replace(tzinfo=_GREENWICH) if text.endswith("+00:00") else time
            if self.offset is None or len(self._time_parts) > 1 or not isinstance(time, datetime):
                return None
            if time.tzinfo:
                time = time_spec.clock_of(time)
            elif not time_spec.is_local:
                time -= self.offset * _MINUTE
            times = np.array([int((time - _EPOCH) // _MICROSECOND)])
        return Row(np.frombuffer(array("d", values))[:, None], times, str(group))

    def _plain_array(self, row: Any) -> Row | None:
        is_numbers = type(row) is np.ndarray and row.shape == (len(self._names),) and row.dtype.kind in "fiub"
        return Row(row.astype(float)[:, None], None, "") if is_numbers and not (self._levels or self._by) else None
