import pickle
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DateType, TimestampNTZType, TimestampType

from amiss.columns.levels import MOST_LEVELS_REMEMBERED
from amiss.columns.roles import survey
from amiss.columns.schema import Schema
from amiss.errors import AmissError
from amiss.fitting.training import FitOptions, Training
from amiss.large.sampling import STRETCHES, sample_size, schema_of_sample
from amiss.methods.contract import Method
from amiss.model import Model
from amiss.reading import read_table
from amiss.reading.table import ReadOptions
from amiss.scoring.scorer import Scorer
from amiss.settings import Settings
from amiss.spark.tasks import in_time_order, named, task_cores, time_order

_FIRST_ROWS = 20_000


def fit(
    df: DataFrame, *, method: str | Method = "auto", parameters: Mapping[str, Any] | None = None, **keywords: Any
) -> Model:
    """An ordinary `Model`, with the keywords of `amiss.fit`.

    It is fitted on a sample drawn across the cluster; with `by`, each group is fitted on an executor.
    """
    options = FitOptions.of(keywords | {"method": method, "parameters": parameters})
    settings = options.settings
    first = read_table(_first_rows(df, settings).toArrow(), ReadOptions())
    early = survey(first, settings, needs_series=options.needs_series)
    count = df.count()
    sample = _sample(df, count, early, settings.seed)
    schema = schema_of_sample(read_table(sample, ReadOptions()), early, settings)
    training = Training(in_time_order(sample, schema)[1], schema, settings, options.method_for(schema))
    training.population = {"": count} if schema.by is None else {}
    return Model.of(training.fit(known_normal=True)) if schema.by is None else _fit_each_group(df, training)


def _first_rows(df: DataFrame, settings: Settings) -> DataFrame:
    """In time order if there is a time, for only then can a series be recognised."""
    times = [f.name for f in df.schema if isinstance(f.dataType, TimestampType | TimestampNTZType | DateType)]
    times = [str(settings.time)] if settings.time in df.columns else times[:1] * (settings.time is not False)
    order = [settings.by] * (settings.by in df.columns) + times
    return (df.orderBy(*(named(str(name)) for name in order)) if times else df).limit(_FIRST_ROWS)


def _sample(df: DataFrame, count: int, schema: Schema, seed: int) -> pa.Table:
    """With a row for each category and each column's missing cells that the sample lacks."""
    size = sample_size(len(df.columns))
    order = time_order(df, schema) if schema.series else None
    if count <= size:
        return df.toArrow()
    if order is None or schema.by is not None:
        sample = df.sample(size / count, seed).toArrow()
    else:
        earliest, latest = df.agg(sql.min(order), sql.max(order)).collect()[0]
        stretches = STRETCHES * count // size
        chosen = np.random.default_rng(seed).choice(stretches, STRETCHES, replace=False).tolist()
        sample = df.filter(sql.floor((order - earliest) / (latest - earliest) * stretches).isin(chosen)).toArrow()
    lacking = []
    for column in schema.features:
        cells, seen = named(column.name), sample[column.name]
        if column.levels is not None and len(column.levels) < MOST_LEVELS_REMEMBERED:
            new = df.filter(~cells.isin(seen.unique().drop_null().to_pylist()))
            lacking.append(new.dropDuplicates([column.name]).limit(MOST_LEVELS_REMEMBERED))
    complete = [column.name for column in schema.features if not sample[column.name].null_count]
    nulls = df.agg(*(sql.count_if(named(name).isNull()) for name in complete)).collect()[0] if complete else ()
    lacking += [df.filter(named(name).isNull()).limit(2) for name, some in zip(complete, nulls, strict=True) if some]
    if not lacking:
        return sample
    return pa.concat_tables([sample, reduce(DataFrame.union, lacking).toArrow()], promote_options="permissive")


def _fit_each_group(df: DataFrame, training: Training) -> Model:
    schema, settings, method = training.schema, training.settings, training.method

    def fit_group(rows: pa.Table) -> pa.Table:
        with task_cores():
            own = Training(in_time_order(rows, schema)[1], schema, settings, method)
            try:
                fitted: Any = own.scorers(known_normal=True)
            except AmissError as error:
                fitted = error
        return pa.table({"fitted": [pickle.dumps(fitted)]})

    scorers: dict[str, Scorer | None] = {}
    for row in df.groupBy(named(str(schema.by))).applyInArrow(fit_group, "fitted binary").collect():
        if isinstance(fitted := pickle.loads(row.fitted), AmissError):
            raise fitted
        scorers |= fitted
    return Model.of(training.fitted(dict(sorted(scorers.items())), known_normal=True))
