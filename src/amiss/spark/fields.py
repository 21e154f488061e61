"""A DataFrame's columns under the names that amiss gives them.

Spark takes a dot in a name for a struct's field, and ignores letter case. So it is given positions for names.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from amiss.columns.schema import Schema
from amiss.errors import AmissError
from amiss.reading.names import as_learned, distinct
from amiss.reading.sources import read_table
from amiss.reading.table import Learned, ReadOptions, Table

TIME_TYPES = (types.TimestampType, types.TimestampNTZType, types.DateType)
Paths = dict[str, list[int]]


class Field(NamedTuple):
    """A column of `by_position(df)`, or a field of a struct in it."""

    path: list[int]
    column: Column
    type: types.DataType


def by_position(df: DataFrame) -> DataFrame:
    return df.toDF(*map(str, range(len(df.columns))))


def fields_of(df: DataFrame, learned: Learned) -> dict[str, Field]:
    def within(name: str, path: list[int], column: Column, kind: types.DataType) -> Iterator[tuple[str, Field]]:
        if isinstance(kind, types.StructType):
            for j, own in enumerate(kind):
                yield from within(f"{name}.{own.name}", [*path, j], column[own.name], own.dataType)
        else:
            yield name, Field(path, column, kind)

    found = [pair for j, own in enumerate(df.schema) for pair in within(own.name, [j], sql.col(str(j)), own.dataType)]
    names = as_learned(distinct(name for name, _ in found), learned)
    return {name: field for name, (_, field) in zip(names, found, strict=True)}


def table_of(rows: pa.Table | pa.RecordBatch, paths: Paths, learned: Learned) -> Table:
    """Times are read in UTC, because a task gets them in the session's zone, which polars may not know."""
    columns = {}
    for name, (first, *rest) in paths.items():
        cells = reduce(pc.struct_field, rest, rows.column(first))
        if pa.types.is_nested(cells.type):  # Arrays and maps are never scored, and may hold times too.
            cells = pa.nulls(len(cells), pa.binary())
        columns[name] = cells.cast(pa.timestamp("us", "UTC")) if getattr(cells.type, "tz", None) else cells
    return read_table(pa.table(columns), ReadOptions(learned=learned))


def time_order(fields: dict[str, Field], schema: Schema) -> Column:
    """A series' time as a number."""
    match [fields.get(column.name) for column in schema.with_role("time")]:
        case [Field(_, column, types.NumericType() | types.TimestampType())]:
            return column.cast("double")
        case [Field(_, column, types.TimestampNTZType() | types.DateType())]:
            # A cast to an instant would use the session's zone, and shuffle the hour that a clock change skips.
            since = column.cast("timestamp_ntz") - sql.lit("1970-01-01").cast("timestamp_ntz")
            return since.cast("decimal(20, 6)").cast("double")
    raise AmissError("Spark keeps no order of rows. Give a series one timestamp or numeric column, with time=.")
