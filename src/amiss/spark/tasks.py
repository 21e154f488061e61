"""What the driver and its tasks share."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import DateType, NumericType, TimestampNTZType, TimestampType
from threadpoolctl import threadpool_limits

from amiss import threads
from amiss.columns.recording import Recording
from amiss.columns.schema import Schema
from amiss.errors import AmissError
from amiss.reading import read_table
from amiss.reading.table import ReadOptions


def named(name: str) -> Column:
    """A column whose name may hold dots or backticks."""
    return functions.col("`" + name.replace("`", "``") + "`")


@contextmanager
def task_cores() -> Iterator[None]:
    """Kernels and BLAS use only the cores that Spark gave this task."""
    context = TaskContext.get()
    cores = context.cpus() if context is not None else 1
    with threads.at_most(cores), threadpool_limits(cores):
        yield


def in_time_order(rows: pa.Table, schema: Schema) -> tuple[pa.Table, Recording]:
    """Spark keeps no order of rows, so a series is sorted here."""
    recording = recording_of(rows, schema)
    if recording.times is not None and (recording.times[1:] < recording.times[:-1]).any():
        rows = rows.take(recording.times.argsort(kind="stable"))
        recording = recording_of(rows, schema)
    return rows, recording


def recording_of(rows: pa.Table | pa.RecordBatch, schema: Schema) -> Recording:
    return schema.recording(read_table(pl.DataFrame(rows), ReadOptions(learned=schema.learned_types)))


def time_order(df: DataFrame, schema: Schema) -> Column:
    """A series' time as a number."""
    names = [column.name for column in schema.with_role("time")]
    kind = df.schema[names[0]].dataType if len(names) == 1 else None
    if isinstance(kind, NumericType):
        return named(names[0]).cast("double")
    if isinstance(kind, TimestampType | TimestampNTZType | DateType):
        return named(names[0]).cast("timestamp").cast("double")
    raise AmissError("Spark keeps no order of rows. Give a series one timestamp or numeric column, with time=.")
