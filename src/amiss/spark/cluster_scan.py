from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, DoubleType, StringType, StructField, StructType

from amiss.errors import AmissError, quoted
from amiss.explaining.result_tables import row_table_with_reasons
from amiss.model import Model
from amiss.scoring.timeline import rows_kept
from amiss.spark.fields import by_position, fields_of, table_of, time_order
from amiss.spark.tasks import task_cores

ROWS_PER_SPLIT = 1_000_000

_ADDED = [
    (StructField("score", DoubleType()), pa.float64()),
    (StructField("p_value", DoubleType()), pa.float64()),
    (StructField("is_anomaly", BooleanType()), pa.bool_()),
    (StructField("severity", StringType()), pa.string()),
    (StructField("reason", StringType()), pa.string()),
    (StructField("warming_up", BooleanType()), pa.bool_()),
]


def scan(df: DataFrame, model: Model, *, splits: int | None = None) -> DataFrame:
    """Judge every row of a Spark DataFrame on the executors.

    Args:
        df: The rows, with the model's columns. A series needs one timestamp or numeric time column.
        model: From `amiss.spark.fit`, `amiss.fit` or `amiss.load`.
        splits: Into how many pieces a series without `by` is cut by time. The default is one for each million rows.

    It gives `df`, in any order, with `score`, `p_value`, `is_anomaly`, `severity` and `reason`, and for a series
    `warming_up`. A `severity` depends on the number of rows, so they are counted first.

    >>> import amiss.spark
    >>> from amiss.samples import faulty_orders, normal_orders
    >>> orders = spark.createDataFrame(faulty_orders().to_arrow())
    >>> scanned = amiss.spark.scan(orders, amiss.fit(normal_orders()))
    >>> scanned.filter("is_anomaly AND region = 'nroth'").count()
    1
    """
    schema, learned = model.schema, model.schema.learned_types
    added = _ADDED if schema.series else _ADDED[:-1]
    names = [field.name for field, _ in added]
    if taken := [name for name in names if name in map(str.lower, df.columns)]:
        raise AmissError(f"The DataFrame already has {quoted(taken)}. Rename or drop it first.")
    rows, fields = by_position(df), fields_of(df, learned)
    # A missing column is the driver's error, not every task's.
    schema.recording(table_of(rows.limit(1).toArrow(), {name: field.path for name, field in fields.items()}, learned))
    paths, count = {name: fields[name].path for name in learned.needed}, rows.count()

    def judge(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scanner = replace(model.scanner(), total_rows=count)
        for batch in filter(len, batches):
            with task_cores():
                # A slice of a recording goes on from the rows before it, where a whole one would start afresh.
                judged = row_table_with_reasons(scanner.scan(schema.recording(table_of(batch, paths, learned))[:]))
            for field, kind in added:
                batch = batch.append_column(field.name, judged[field.name].to_arrow().cast(kind))
            yield batch

    rows = rows.withColumn("lead_in", sql.lit(False))
    if schema.series:
        order = time_order(fields, schema)
        by = fields[schema.by].column if schema.by else None
        rows, piece = _split_by_time(rows, count, order, model, splits) if by is None else (rows, by)
        rows = rows.repartition(piece).sortWithinPartitions(piece, order).drop("split")
    judged = rows.mapInArrow(judge, StructType([*rows.schema, *(field for field, _ in added)]))
    return judged.filter(~sql.col("lead_in")).drop("lead_in").toDF(*df.columns, *names)


def _split_by_time(
    rows: DataFrame, count: int, order: Column, model: Model, splits: int | None
) -> tuple[DataFrame, Column]:
    """The rows, and the number of each one's piece. A piece also gets the last rows of the one before, to lead in."""
    (method,) = (scorer.method for scorer in model.scorers.values() if scorer is not None)
    # The same windows need the same phase, which a piece cannot know; so a method with a stride is not split.
    overlap = max(2 * rows_kept(method), method.warm_up + 1)
    splits = min(splits or -(-count // ROWS_PER_SPLIT), count // (2 * overlap)) if method.alignment == 1 else 1
    split = sql.col("split")
    if splits <= 1:
        return rows.withColumn("split", sql.lit(0)), split
    shares = [i / splits for i in range(1, splits)]
    edges = set(rows.select(order.alias("order")).approxQuantile("order", shares, 0.05 / splits))
    rows = rows.withColumn("split", sql.size(sql.filter(sql.array(*map(sql.lit, edges)), lambda edge: order > edge)))
    history = (
        rows.filter(split < len(edges))
        .withColumn("lead_in", sql.row_number().over(Window.partitionBy(split).orderBy(order.desc())) <= overlap)
        .filter("lead_in")
        .withColumn("split", split + 1)
    )
    return rows.union(history), split
