import pickle
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from amiss.columns.recording import Recording
from amiss.columns.roles import infer_schema
from amiss.columns.schema import MOST_LEVELS_REMEMBERED, Schema
from amiss.errors import AmissError
from amiss.fitting.sampling import STRETCHES, sample_size, schema_of_sample
from amiss.fitting.training import FitOptions, Training
from amiss.methods.contract import Method
from amiss.model import Model
from amiss.options import Settings
from amiss.reading.names import folded
from amiss.reading.table import Learned
from amiss.scoring.scorer import Scorer
from amiss.spark.fields import TIME_TYPES, Field, Paths, by_position, fields_of, table_of, time_order
from amiss.spark.tasks import task_cores

_FIRST_ROWS = 20_000


def fit(
    df: DataFrame, *, method: str | Method = "auto", parameters: Mapping[str, Any] | None = None, **keywords: Any
) -> Model:
    """Learn what is normal from a Spark DataFrame. The `Model` can be saved and used without Spark.

    The model is fitted on a sample drawn across the cluster; with `by`, each group is fitted on an executor.

    Args:
        df: The rows. The field `b` of a struct `a` is the column `a.b`.
        method: The name of a method, or an instance of one.
        parameters: The method's own parameters, by name.
        keywords: Those of `amiss.fit`, such as `time` and `by`, but none for reading files.

    >>> import amiss.spark
    >>> from amiss.samples import normal_orders
    >>> model = amiss.spark.fit(spark.createDataFrame(normal_orders().to_arrow()), false_alarm_rate=0.001)
    >>> model.false_alarm_rate
    0.001
    """
    options = FitOptions.of(keywords | {"method": method, "parameters": parameters})
    settings, nested = options.settings, fields_of(df, Learned())
    df = by_position(by_position(df).select(*(field.column for field in nested.values())))
    fields = dict(zip(nested, fields_of(df, Learned()).values(), strict=True))
    paths = {name: field.path for name, field in fields.items()}
    first = table_of(_first_rows(df, fields, settings).toArrow(), paths, Learned())
    early = infer_schema(first, settings, needs_series=options.needs_series)
    count = df.count()
    sample = _sample(df, fields, count, early, settings.seed)
    schema = schema_of_sample(table_of(sample, paths, Learned()), early, settings)
    training = Training(_in_time_order(sample, paths, schema), schema, settings, options.method_for(schema))
    if schema.by is not None:
        return _fit_each_group(df, fields[schema.by].column, paths, training)
    training.population = {"": count}
    return Model.of(training.fit(known_normal=True))


def _first_rows(df: DataFrame, fields: dict[str, Field], settings: Settings) -> DataFrame:
    """In time order if there is a time, for only then can a series be recognised."""
    by, time = (
        [field.column for name, field in fields.items() if folded(name) == asked]
        for asked in (settings.by and folded(settings.by), isinstance(settings.time, str) and folded(settings.time))
    )
    time += [field.column for field in fields.values() if isinstance(field.type, TIME_TYPES)]
    return (df.orderBy(*by, time[0]) if time and settings.time is not False else df).limit(_FIRST_ROWS)


def _sample(df: DataFrame, fields: dict[str, Field], count: int, schema: Schema, seed: int) -> pa.Table:
    """With a row for each category and each column's missing cells that the sample lacks."""
    size = sample_size(len(fields))
    order = time_order(fields, schema) if schema.series else None
    if count <= size:
        return df.toArrow()
    if order is None or schema.by is not None:
        sample = df.sample(size / count, seed).toArrow()
    else:
        earliest, latest = df.agg(sql.min(order), sql.max(order)).collect()[0]
        stretches = STRETCHES * count // size
        chosen = np.random.default_rng(seed).choice(stretches, STRETCHES, replace=False).tolist()
        sample = df.filter(sql.floor((order - earliest) / (latest - earliest) * stretches).isin(chosen)).toArrow()
    lacking, complete = [], []
    for column in schema.features:
        (position,), cells, _ = fields[column.name]
        if column.levels is not None and len(column.levels) < MOST_LEVELS_REMEMBERED:
            new = df.filter(~cells.isin(sample[position].unique().drop_null().to_pylist()))
            lacking.append(new.dropDuplicates([str(position)]).limit(MOST_LEVELS_REMEMBERED))
        complete += [cells] * (not sample[position].null_count)
    nulls = df.agg(*(sql.count_if(cells.isNull()) for cells in complete)).collect()[0] if complete else ()
    lacking += [df.filter(cells.isNull()).limit(2) for cells, some in zip(complete, nulls, strict=True) if some]
    if not lacking:
        return sample
    return pa.concat_tables([sample, reduce(lambda a, b: a.union(b), lacking).toArrow()], promote_options="permissive")


def _in_time_order(rows: pa.Table, paths: Paths, schema: Schema) -> Recording:
    """Spark keeps no order of rows, so a series is sorted here."""
    recording = schema.recording(table_of(rows, paths, schema.learned_types))
    # By the moment, since the local clock repeats an hour in autumn.
    if (times := replace(recording, clock=None).times) is None or (times[1:] >= times[:-1]).all():
        return recording
    return schema.recording(table_of(rows.take(times.argsort(kind="stable")), paths, schema.learned_types))


def _fit_each_group(df: DataFrame, by: Column, paths: Paths, training: Training) -> Model:
    schema, settings, method = training.schema, training.settings, training.method

    def fit_group(rows: pa.Table) -> pa.Table:
        with task_cores():
            own = Training(_in_time_order(rows, paths, schema), schema, settings, method)
            try:
                fitted: Any = own.scorers(known_normal=True)
            except AmissError as error:
                fitted = error
        return pa.table({"fitted": [pickle.dumps(fitted)]})

    scorers: dict[str, Scorer | None] = {}
    for row in df.groupBy(by).applyInArrow(fit_group, "fitted binary").collect():
        if isinstance(fitted := pickle.loads(row.fitted), AmissError):
            raise fitted
        scorers |= fitted
    return Model.of(training.fitted(dict(sorted(scorers.items())), known_normal=True))
