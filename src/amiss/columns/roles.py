"""Decides what a scan does with each column, and says why."""

import numpy as np
import polars as pl

from amiss.columns.schema import Column, Schema
from amiss.errors import unknown
from amiss.reading.table import Table
from amiss.settings import Settings

MOST_LEVELS_REMEMBERED = 10_000


def survey(table: Table, settings: Settings, *, needs_series: bool = False) -> Schema:
    """`needs_series`: the method only works on a series, so rows are in time order unless told otherwise."""
    named = [*(settings.columns or ()), *settings.ignore, *settings.ordinal, settings.by]
    if isinstance(settings.time, str) and settings.time != "auto":
        named.append(settings.time)
    for name in named:
        if name is not None and name not in table.names:
            raise unknown("column", name, table.names)
    if isinstance(table.content, np.ndarray):
        columns = [Column(name, "number", *_role(name, "number", settings)) for name in table.names]
    else:
        columns = [_column(series, settings) for series in table.content]
    series = settings.time is not False and (needs_series or settings.time != "auto")
    return Schema(columns, series)


def _column(series: pl.Series, settings: Settings) -> Column:
    kind = "number" if series.dtype.is_numeric() else "time" if series.dtype.is_temporal() else "text"
    column = Column(series.name, kind, *_role(series.name, kind, settings), series.null_count())
    if series.name in settings.ordinal:
        column.levels, column.ordered = list(settings.ordinal[series.name]), True
    elif kind == "text" and column.role == "feature":
        column.levels = series.cast(pl.String).drop_nulls().unique().sort().head(MOST_LEVELS_REMEMBERED).to_list()
    return column


def _role(name: str, kind: str, settings: Settings) -> tuple[str, str]:
    if name == settings.by:
        return "group", "as asked"
    if name == settings.time:
        return "time", "as asked"
    if name in settings.ignore or (settings.columns is not None and name not in settings.columns):
        return "ignored", "as asked"
    return ("ignored", "a date") if kind == "time" else ("feature", "scored")
