from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import BooleanType, DoubleType, StringType, StructField, StructType

from amiss.errors import AmissError, quoted
from amiss.explaining.tables import row_table_with_reasons
from amiss.model import Model
from amiss.scoring.timeline import rows_kept
from amiss.spark.tasks import in_time_order, named, recording_of, task_cores, time_order

ROWS_PER_SPLIT = 1_000_000

_ADDED = [
    StructField("score", DoubleType()),
    StructField("p_value", DoubleType()),
    StructField("is_anomaly", BooleanType()),
    StructField("reason", StringType()),
]
_SPLIT, _LEAD_IN, _ORDER = "amiss split", "amiss lead-in", "amiss order"


def scan(df: DataFrame, model: Model, *, splits: int | None = None) -> DataFrame:
    """`df` with `score`, `p_value`, `is_anomaly` and `reason`, and for a series `warming_up`.

    A series without `by` is cut by time into `splits` pieces: by default one for each million rows.
    """
    schema = model.schema
    added = _ADDED + [StructField("warming_up", BooleanType())] * schema.series
    if taken := [field.name for field in added if field.name in map(str.lower, df.columns)]:
        raise AmissError(f"The DataFrame already has {quoted(taken)}. Rename or drop it first.")
    recording_of(df.limit(1).toArrow(), schema)  # a missing column is the driver's error, not every task's
    shared, result = df.sparkSession.sparkContext.broadcast(model), StructType([*df.schema.fields, *added])

    def judge(rows: pa.Table) -> pa.Table:
        with task_cores():
            rows, recording = in_time_order(rows, shared.value.schema)
            judged = row_table_with_reasons(shared.value.scanner().scan(recording))
        for field in added:
            rows = rows.append_column(field.name, judged[field.name].to_arrow().cast(to_arrow_type(field.dataType)))
        return rows

    def judge_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            yield from judge(pa.Table.from_batches([batch])).to_batches()

    if not schema.series:
        return df.mapInArrow(judge_batches, result)
    order = time_order(df, schema)
    if schema.by is not None:
        return df.groupBy(named(schema.by)).applyInArrow(judge, result)
    return _split_by_time(df, order, model, splits, judge, result)


def _split_by_time(
    df: DataFrame,
    order: Column,
    model: Model,
    splits: int | None,
    judge: Callable[[pa.Table], pa.Table],
    result: StructType,
) -> DataFrame:
    """Each piece gets the last rows of the one before as history, and drops them from its result."""
    (method,) = (scorer.method for scorer in model.scorers.values() if scorer is not None)
    # The same windows need the same phase, which a piece cannot know; so a method with a stride is not split.
    overlap, count = max(2 * rows_kept(method), method.warm_up + 1), df.count()
    splits = min(splits or -(-count // ROWS_PER_SPLIT), count // (2 * overlap)) if method.alignment == 1 else 1
    rows = df.withColumn(_ORDER, order)
    edges: Any = (
        np.unique(rows.approxQuantile(_ORDER, [i / splits for i in range(1, splits)], 0.05 / splits))
        if splits > 1
        else []
    )
    split = sql.size(sql.filter(sql.array(*(sql.lit(float(e)) for e in edges)), lambda edge: named(_ORDER) > edge))
    rows = rows.withColumn(_SPLIT, split if len(edges) else sql.lit(0)).withColumn(_LEAD_IN, sql.lit(False))
    latest_first = Window.partitionBy(named(_SPLIT)).orderBy(named(_ORDER).desc())
    history = (
        rows.filter(named(_SPLIT) < len(edges))
        .withColumn(_LEAD_IN, sql.row_number().over(latest_first) <= overlap)
        .filter(named(_LEAD_IN))
        .withColumn(_SPLIT, named(_SPLIT) + 1)
    )

    def judge_piece(piece: pa.Table) -> pa.Table:
        judged = judge(piece)
        return judged.filter(~judged[_LEAD_IN].to_numpy()).select(result.names)

    return rows.unionByName(history).groupBy(named(_SPLIT)).applyInArrow(judge_piece, result)
