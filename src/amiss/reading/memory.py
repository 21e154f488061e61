"""Tables that are already in memory: NumPy, pandas, polars and Arrow."""

from typing import Any

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.table import Table, default_names


def from_memory(data: Any) -> Table:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    if hasattr(data, "iloc"):
        return Table(pl.DataFrame([_from_pandas(str(name), column) for name, column in data.items()]))
    if isinstance(data, dict) or hasattr(data, "__arrow_c_stream__"):
        return Table(pl.DataFrame(data))
    array = np.asarray(data)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2:
        raise AmissError(f"Cannot read a {type(data).__name__}. Give a path, a data frame or a 2-D array.")
    if array.dtype.kind in "fiub":
        return Table(array, "the array")
    names = default_names(array.shape[1])
    return Table(pl.DataFrame([pl.Series(n, c.tolist(), strict=False) for n, c in zip(names, array.T, strict=True)]))


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return pl.Series(name, column.to_numpy())
    return pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False)
