"""Columns that come with types, from memory, Parquet, JSON or a database, as a table of numbers, times and text."""

import datetime
import decimal
import json
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.names import as_learned, distinct
from amiss.reading.table import ColumnFormat, Table, check_columns
from amiss.reading.values.inference import TypeInference
from amiss.reading.values.kinds import WORD
from amiss.reading.values.numbers import EXACT_UP_TO
from amiss.reading.values.times import zone_at
from amiss.runtime.forks import require_working_polars

_NO_FRACTION = r"\.0*$"
_MAY_BE_NAN = (float, decimal.Decimal, datetime.datetime)
_DTYPES = (
    (bool, pl.Boolean),
    (numbers.Integral, pl.Int64),
    ((numbers.Real, decimal.Decimal), pl.Float64),
    (str, pl.String),
    (datetime.datetime, None),
    (datetime.date, None),
    (datetime.time, None),
    (datetime.timedelta, None),
)
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
# The capitals are the names that pandas used before 2.2.
_UNITS = {"D": "d", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms", "L": "ms"}
_UNITS |= {"us": "us", "U": "us", "ns": "ns", "N": "ns"}


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Values of mixed kinds, and numbers too long for a float, become text, to be understood like a file's."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    values = [None if isinstance(value, _MAY_BE_NAN) and value != value else value for value in values]
    types = {type(value) for value in values if value is not None}
    if types and all(hasattr(found, "start_time") for found in types):  # pandas' periods
        return column_of(name, [value and value.start_time for value in values])
    if types <= {int, decimal.Decimal} and any(value and abs(value) > EXACT_UP_TO for value in values):
        return pl.Series(name, [v if v is None else _digits(v) for v in values], pl.String)
    if any(issubclass(found, datetime.datetime) for found in types) and not _have_one_zone(values):
        return column_of(name, [as_written(v) if isinstance(v, datetime.datetime) else v for v in values])
    for kind, dtype in _DTYPES:
        if all(issubclass(found, kind) for found in types):
            try:
                cells = [v if v is None else float(v) for v in values] if dtype == pl.Float64 else values
                return pl.Series(name, cells, dtype if types else pl.Null)
            except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
                continue
    return pl.Series(name, [v if v is None else str(v).encode(errors="replace").decode() for v in values], pl.String)


def as_written(time: datetime.datetime) -> str:
    return time.isoformat().replace("+00:00", "Z") if time.tzname() == "UTC" else time.isoformat()


def _have_one_zone(values: Sequence[Any]) -> bool:
    """Or none. Otherwise polars would lose their offsets, which text keeps."""
    first, *others = (value.tzinfo for value in values if isinstance(value, datetime.datetime))
    is_named = first is None or first is datetime.UTC or hasattr(first, "key")
    return is_named and all(zone is first for zone in others)


def frame_of_records(records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    flat = [_flattened(record) for record in records]
    keys = list(dict.fromkeys(key for record in flat for key in record))
    names = distinct(key.encode(errors="replace").decode() for key in keys)
    return pl.DataFrame(
        [column_of(name, [row.get(key) for row in flat]) for name, key in zip(names, keys, strict=True)]
    )


def simplified(cells: pl.Series) -> list[pl.Series]:
    """A struct becomes a column for each field, a duration its seconds, and a decimal a number or its digits."""
    if isinstance(cells.dtype, pl.BaseExtension):
        if cells.dtype.ext_name() == "pandas.period":
            return [period_starts(cells.ext.storage(), json.loads(cells.dtype.ext_metadata() or "")["freq"])]
        return simplified(cells.ext.storage())
    if cells.dtype == pl.Struct:
        fields = (cells.struct.field(name).alias(f"{cells.name}.{name}") for name in cells.struct.fields)
        return [column for field in fields for column in simplified(field)]
    if cells.dtype == pl.Object:
        return simplified(column_of(cells.name, cells.to_list()))
    if isinstance(cells.dtype, pl.Datetime) and (zone := cells.dtype.time_zone) and zone[0] in "+-":
        offset = int(zone[0] + "1") * (60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0))
        return [cells.to_physical().cast(pl.Datetime(cells.dtype.time_unit, zone_at(offset)))]
    if cells.dtype == pl.Duration:
        return [cells.dt.total_seconds(fractional=True)]
    if cells.dtype in (pl.Categorical, pl.Enum):
        return [cells.cast(pl.String)]
    if not (cells.dtype.is_decimal() or cells.dtype in (pl.Int128, pl.UInt128, pl.Float16)):
        return [cells]
    floats = cells.cast(pl.Float64)
    if (floats.abs() > EXACT_UP_TO).any():
        return [cells.cast(pl.String).str.replace(_NO_FRACTION, "")]
    return [floats.cast(pl.Int64) if cells.dtype.is_integer() or getattr(cells.dtype, "scale", None) == 0 else floats]


def _digits(number: int | decimal.Decimal) -> str:
    return re.sub(_NO_FRACTION, "", f"{decimal.Decimal(number):f}")


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def period_starts(counts: pl.Series, frequency: str) -> pl.Series:
    """A frequency such as Q-MAR or W-FRI also names the month that ends the year, or the day that ends the week."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        steps, unit = counts * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11, "mo"
    elif unit == "W":
        steps, unit = counts * 7 + _WEEKDAYS.index(end or "SUN") - 10, "d"
    elif unit == "B":
        steps, unit = (counts + 3) // 5 * 7 + (counts + 3) % 5 - 3, "d"
    elif unit in _UNITS:
        steps, unit = counts, _UNITS[unit]
    else:
        raise AmissError(f"The column {counts.name!r} has periods of the unknown kind {frequency!r}. Give times.")
    starts = pl.datetime(1970, 1, 1).dt.offset_by(pl.lit(steps.cast(pl.String) + unit))
    return pl.select(starts.alias(counts.name)).to_series()


def typed_table(columns: Iterable[pl.Series], table: Table, inference: TypeInference) -> Table:
    """`table` with these columns in it. Those of text are understood like a file's, unless they are categories."""
    given = list(columns)
    if not all(cells.dtype.is_numeric() for cells in given):
        require_working_polars()
    check_columns(len(given), table.name)
    if len({len(cells) for cells in given}) > 1:
        raise AmissError(f"The columns of {table.name} differ in length. Give each a value for every row.")
    found = [(plain, cells.dtype in (pl.Categorical, pl.Enum)) for cells in given for plain in simplified(cells)]
    names = as_learned(distinct(cells.name for cells, _ in found), inference.options.learned)
    for name, (_, is_category) in zip(names, found, strict=True):
        if is_category and not inference.expected_type(name):
            inference.forms[name] = ColumnFormat(WORD)
    renamed = {cells.name: name for name, (cells, _) in zip(names, found, strict=True)}
    frame = pl.DataFrame([cells.alias(name) for name, (cells, _) in zip(names, found, strict=True)])
    orders = {renamed[name]: levels for name, levels in table.orders.items()}
    return inference.typed(replace(table, content=frame, orders=orders))
