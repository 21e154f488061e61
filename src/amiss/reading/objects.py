"""Python objects, and polars types that nothing else here knows, as columns of numbers, times or text."""

import datetime
import decimal
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from amiss.reading.names import distinct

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


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Values of mixed kinds become text, to be understood like a file's."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    values = [None if isinstance(value, float) and value != value else value for value in values]
    types = {type(value) for value in values if value is not None}
    for kind, dtype in _DTYPES:
        if all(issubclass(found, kind) for found in types):
            try:
                cells = [v if v is None else float(v) for v in values] if dtype == pl.Float64 else values
                return pl.Series(name, cells, dtype if types else pl.Null)
            except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
                continue
    return pl.Series(name, [v if v is None else str(v).encode(errors="replace").decode() for v in values], pl.String)


def frame_of_records(records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    flat = [_flattened(record) for record in records]
    keys = list(dict.fromkeys(key for record in flat for key in record))
    names = distinct(key.encode(errors="replace").decode() for key in keys)
    return pl.DataFrame(
        [column_of(name, [row.get(key) for row in flat]) for name, key in zip(names, keys, strict=True)]
    )


def simplified(cells: pl.Series) -> list[pl.Series]:
    """A struct becomes a column for each field, a duration its seconds, and a decimal a float."""
    if cells.dtype == pl.Struct:
        fields = (cells.struct.field(name).alias(f"{cells.name}.{name}") for name in cells.struct.fields)
        return [column for field in fields for column in simplified(field)]
    if cells.dtype == pl.Object:
        return simplified(column_of(cells.name, cells.to_list()))
    if cells.dtype == pl.Duration:
        return [cells.dt.total_seconds(fractional=True)]
    if cells.dtype in (pl.Categorical, pl.Enum):
        return [cells.cast(pl.String)]
    is_unusual = cells.dtype.is_decimal() or cells.dtype in (pl.Int128, pl.UInt128, pl.Float16)
    return [cells.cast(pl.Float64) if is_unusual else cells]


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
