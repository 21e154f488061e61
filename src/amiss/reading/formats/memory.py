"""Tables that are already in memory: NumPy, pandas, polars, Arrow, and plain lists and dicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.formats.arrow import arrow_columns
from amiss.reading.formats.objects import column_of, frame_of_records, typed_table
from amiss.reading.table import ReadOptions, Table, check_columns, default_names
from amiss.reading.values.inference import TypeInference

_REMEDY = "Give a path, a data frame or a 2-D array."


def from_memory(data: Any, options: ReadOptions, name: str = "") -> Table:
    orders: dict[str, list[str]] = {}
    if hasattr(data, "iloc"):
        columns = _from_pandas(data if data.ndim == 2 else data.to_frame(), orders)
    elif isinstance(data, Mapping):
        columns = [_from_values(str(key), values) for key, values in data.items()]
    elif isinstance(data, list | tuple) and data and all(isinstance(item, Mapping) for item in data):
        columns = frame_of_records(data).get_columns()
    elif isinstance(data, pl.LazyFrame | pl.DataFrame | pl.Series) or hasattr(data, "__arrow_c_stream__"):
        columns = _from_arrow(data)
    else:
        array = _as_array(data)
        if array.dtype.kind in "fiub":
            check_columns(array.shape[1], name or "The array")
            return Table(array, name or "the array")
        names = array.dtype.names or default_names(array.shape[1])
        columns = [_from_values(n, array[n][:, 0] if array.dtype.names else array[:, j]) for j, n in enumerate(names)]
    return typed_table(columns, Table(pl.DataFrame(), name or "the table", orders=orders), TypeInference(options))


def _as_array(data: Any) -> np.ndarray:
    if np.ma.is_masked(data) and data.dtype.kind in "fiub":
        data = data.astype(float).filled(np.nan)
    try:
        array = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError as error:
        raise AmissError("The rows differ in length. Give each the same number of values.") from error
    if array.ndim not in (1, 2):
        what = f"an array of {array.ndim} dimensions" if array.ndim else f"a {type(data).__name__}"
        raise AmissError(f"Cannot read {what}. {_REMEDY}")
    return array[:, None] if array.ndim == 1 else array


def _from_arrow(data: Any) -> list[pl.Series]:
    try:
        return arrow_columns(data)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise AmissError(f"Cannot read the table: {str(error).splitlines()[0]}. {_REMEDY}") from error


def _from_values(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "iloc") and values.ndim == 1:
        return _from_pandas_column(name, values)
    if not isinstance(values, np.ndarray):
        if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
            raise AmissError(f"The column {name!r} is one value. Give a list of values for each column.")
        return column_of(name, list(values))
    if values.dtype.kind in "cV" or values.ndim != 1:
        raise AmissError(f"The column {name!r} holds neither real numbers nor text. Convert it, or leave it out.")
    if values.dtype.kind in "mM":
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind == "f" and values.dtype not in (np.float32, np.float64):
        return pl.Series(name, values.astype(np.float64))
    if values.dtype.kind in "fiub":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    return column_of(name, (values.astype(str) if values.dtype.kind == "S" else values).tolist())


def _from_pandas(frame: Any, orders: dict[str, list[str]]) -> list[pl.Series]:
    """A level of the index is a column too, if it has a name or holds times."""
    labels = list(frame.columns)
    names = [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]
    if labels == list(range(len(labels))):
        names = default_names(len(labels))
    columns = []
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if hasattr(level, "to_timestamp"):
            level = level.to_timestamp()
        if (level.name is not None or level.dtype.kind in "mM") and str(level.name) not in names:
            columns.append(_from_pandas_column("time" if level.name is None else str(level.name), level.to_series()))
    for name, (_, column) in zip(names, frame.items(), strict=True):
        columns.append(_from_pandas_column(name, column))
        if getattr(column.dtype, "ordered", False) and len(column.cat.categories) > 1:
            orders[name] = [str(level) for level in column.cat.categories]
    return columns


def _from_pandas_column(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_values(name, column.to_numpy())
    if column.dtype.name == "category":
        levels = pl.Series(name, [str(level) for level in column.cat.categories], pl.String).extend_constant(None, 1)
        return levels.gather(column.cat.codes.to_numpy().astype(np.int64)).cast(pl.Categorical)
    if column.dtype.name.startswith("period"):
        return _from_pandas_column(name, column.dt.to_timestamp())
    if (zone := getattr(column.dtype, "tz", None)) is not None:
        key = "UTC" if str(zone) == "UTC" else getattr(zone, "key", None)
        if key is None:  # a fixed offset, which polars reads best as text
            return column_of(name, [None if time != time else time.isoformat() for time in column])
        return _from_values(name, column.dt.tz_convert(None).to_numpy()).dt.convert_time_zone(key)
    if column.dtype.name in ("str", "string") and column.dtype.storage == "pyarrow":
        return pl.Series(name, column.array.__arrow_array__())
    values = column.to_numpy(dtype=object, na_value=None).tolist()
    if column.dtype.name in ("str", "string"):
        return pl.Series(name, values, pl.String)
    return column_of(name, values)
