"""Decides what a scan does with each column, and says why."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from amiss.columns.guessing import find_sentinels, guess, is_unnamed_id
from amiss.columns.recording import UNKNOWN_LEVEL
from amiss.columns.schema import Column, Schema, as_text, learn_levels, level_numbers
from amiss.columns.time_finding import Timing, find_timing
from amiss.errors import AmissError, unknown
from amiss.options import Settings
from amiss.reading.names import are_default, folded
from amiss.reading.table import ColumnFormat, Table, type_of
from amiss.reading.values.numbers import EXACT_UP_TO
from amiss.runtime.forks import require_working_polars

_ASKED = "as asked"
_MOSTLY_EMPTY = "mostly empty"
_FEWEST_READINGS = 12


def infer_schema(
    table: Table, settings: Settings, *, needs_series: bool = False, sampled_series: bool = False
) -> Schema:
    """`needs_series`: the method only works on a series, so rows are in time order unless told otherwise.

    `sampled_series`: the rows come from a series, though they are no longer in its order.
    """
    if isinstance(table.content, pl.DataFrame):
        require_working_polars()
    settings = _in_the_tables_names(settings, table.names)
    time = settings.time if isinstance(settings.time, str) and settings.time != "auto" else None
    spoken_for = {*settings.ignore, *(settings.columns or ()), *settings.ordinal, settings.by}
    timing = Timing(by=settings.by)
    if settings.time is not False:
        free = [name for name in table.names if name not in spoken_for]
        timing = find_timing(table, free, time, settings.by, settings.timezone)
    roles = _settled_roles(table.names, settings, timing)
    series = settings.time is not False and (needs_series or settings.time is True or timing.time_spec is not None)
    if isinstance(table.content, np.ndarray):
        columns = [Column(name, "number", *roles.get(name, ("feature", "a number"))) for name in table.names]
    else:
        columns = _columns(table, table.content, roles, series or sampled_series)
    orders = {**table.orders, **settings.ordinal}
    for column in columns:
        if column.name in orders and column.role == "feature":
            _give_order(column, table.column(column.name), list(orders[column.name]))
    found = timing.time_spec
    time_spec = found.placed(table, settings.timezone) if found and found.is_dated else None
    return Schema(columns, series, time_spec, table.encoding)


def _in_the_tables_names(settings: Settings, names: list[str]) -> Settings:
    known = {name.removeprefix("x"): name for name in names} if are_default(names) else {}
    known |= {folded(name): name for name in names} | {name: name for name in names}

    def one(given: str) -> str:
        if (name := known.get(given, known.get(folded(given)))) is None:
            raise unknown("column", given, names)
        return name

    def several(given: Iterable[str]) -> list[str]:
        return [one(part) for text in given for part in ([text] if folded(text) in known else text.split(","))]

    is_named = isinstance(settings.time, str) and settings.time != "auto"
    return replace(
        settings,
        time=one(str(settings.time)) if is_named else settings.time,
        by=None if settings.by is None else one(settings.by),
        columns=None if settings.columns is None else several(settings.columns),
        ignore=several(settings.ignore),
        ordinal={one(name): levels for name, levels in settings.ordinal.items()},
    )


def _settled_roles(names: list[str], settings: Settings, timing: Timing) -> dict[str, tuple[str, str]]:
    """The roles that need no guess. Later ones overrule earlier ones."""
    roles = dict.fromkeys(settings.ordinal, ("feature", _ASKED))
    if settings.columns is not None:
        roles = dict.fromkeys(names, ("ignored", _ASKED)) | dict.fromkeys(settings.columns, ("feature", _ASKED))
    roles |= dict.fromkeys(settings.ignore, ("ignored", _ASKED))
    if timing.time_spec is not None:
        reason = "the time" if len(timing.time_spec.parts) == 1 else "part of the time"
        unit = f", in {timing.time_spec.unit}" if timing.time_spec.unit else ""
        roles |= dict.fromkeys(timing.time_spec.parts.values(), ("time", reason + unit))
    if timing.by is not None:
        if timing.by == settings.time:
            raise AmissError(f"{timing.by!r} cannot be both the time and the group. Name two columns.")
        roles[timing.by] = ("group", _ASKED if settings.by else "each has its own series")
    return roles


def _columns(table: Table, frame: pl.DataFrame, roles: dict[str, tuple[str, str]], series: bool) -> list[Column]:
    scorable = [cells for cells in frame if roles.get(cells.name, ("feature",))[0] == "feature"]
    sentinels = find_sentinels([cells for cells in scorable if cells.dtype.is_numeric()])
    columns = [_column(cells, table, roles.get(cells.name), sentinels.get(cells.name, []), series) for cells in frame]
    if not any(column.role == "feature" for column in columns):
        roles = roles | {c.name: ("feature", "sparse, but all there is") for c in columns if c.reason == _MOSTLY_EMPTY}
        columns = [
            _column(cells, table, roles.get(cells.name), sentinels.get(cells.name, []), series) for cells in frame
        ]
    if table.lines is not None and are_default(frame.columns):
        numbers = {c.name: frame[c.name] for c in columns if c.reason == "a number"}
        for column in columns[:3]:
            others = [cells for name, cells in numbers.items() if name != column.name]
            if column.name in numbers and is_unnamed_id(numbers[column.name], others):
                column.role, column.reason = "id", "long numbers that differ in nearly every row"
    return columns


def _column(
    cells: pl.Series, table: Table, settled: tuple[str, str] | None, sentinels: list[float], series: bool
) -> Column:
    present = cells.drop_nulls()
    if cells.dtype.is_float() and math.isnan(present.sum()):
        present = present.drop_nans()
    form = table.forms.get(cells.name, ColumnFormat(""))
    column = Column(cells.name, type_of(cells.dtype) if len(present) else "empty", "ignored", "empty", style=form.style)
    is_category = column.type in ("text", "boolean")
    if settled is not None:
        column.role, column.reason = settled
    elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        column.reason = "neither numbers nor text"
    elif len(present):
        column.role, column.reason, is_category = guess(present, padded=form.padded, series=series)
    if column.role == "group" and cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() > EXACT_UP_TO).any():
        column.type, is_category = "text", True  # a stream reads numbers as floats, which would merge these
    column.missing = len(cells) - len(present)
    if column.role == "feature" and sentinels and not is_category:
        column.sentinels = sentinels
        column.missing += int(present.cast(pl.Float64).is_in(sentinels).sum())
        column.reason += f"; {' or '.join(f'{code:.7g}' for code in sentinels)} means missing"
    # A sensor may report seldom, or only by day.
    is_sensor = series and column.role == "feature" and not is_category and len(present) >= _FEWEST_READINGS
    is_sparse = column.missing > len(cells) / 2 and cells.name not in table.absent and not is_sensor
    if settled is None and column.role in ("feature", "id") and is_sparse:
        column.role, column.reason = "ignored", _MOSTLY_EMPTY
    if column.role in ("feature", "group") and is_category:
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise AmissError(f"The column {cells.name!r} holds neither numbers nor text. Leave it out.")
        column.levels = learn_levels(present)
    return column


def _give_order(column: Column, cells: pl.Series, levels: list[str]) -> None:
    outside = np.flatnonzero(level_numbers(cells, levels) == UNKNOWN_LEVEL)
    if len(outside):
        value = as_text(cells)[int(outside[0])]
        raise AmissError(f"The column {column.name!r} holds {value!r}, which its order lacks. Add it to the order.")
    column.levels, column.ordered, column.sentinels, column.reason = levels, True, [], "an ordered category"
