import os
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.memory import from_memory
from amiss.reading.table import ReadOptions, Table, default_names


def read(
    data: Any, *, sheet: str | int | None = None, query: str | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """The table in a file, with each column in its own type."""
    return read_table(data, ReadOptions(sheet, query, encoding)).frame()


def read_table(data: Any, options: ReadOptions) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, list | tuple) and data and all(_is_recording(item) for item in data):
        return _joined([read_table(item, options) for item in data])
    table = _from_file(Path(data), options) if isinstance(data, str | os.PathLike) else from_memory(data)
    if not len(table):
        raise AmissError(f"There are no rows in {table.name}. Give a table with data in it.")
    return table


def _is_recording(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) or len(getattr(item, "shape", ())) == 2


def _from_file(path: Path, options: ReadOptions) -> Table:
    if not path.is_file():
        raise AmissError(f"There is no file {str(path)!r}. Check the path.")
    try:
        if path.suffix == ".parquet":
            return Table(pl.read_parquet(path, glob=False), path.name)
        if path.suffix == ".npy":
            return Table(np.load(path), path.name)
        frame = pl.read_csv(path, infer_schema_length=None, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise AmissError(f"Cannot read {path.name}: {str(error).splitlines()[0]}. Check the file.") from error
    if pl.Series(frame.columns).str.strip_chars().cast(pl.Float64, strict=False).null_count() == 0:
        values = np.loadtxt(path, delimiter=",", ndmin=2)
        frame = pl.DataFrame(values, default_names(frame.width), orient="row")
        return Table(frame, path.name, np.arange(len(frame)) + 1)
    return Table(frame, path.name, np.arange(len(frame)) + 2)


def _joined(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    content: pl.DataFrame | np.ndarray
    if all(isinstance(table.content, np.ndarray) for table in tables):
        if len({table.content.shape[1] for table in tables}) > 1:
            raise AmissError("The arrays differ in width. Give recordings with the same columns.")
        content = np.concatenate([table.content for table in tables])
    else:
        shared = [name for name in tables[0].names if all(name in table.names for table in tables)]
        content = pl.concat([table.frame().select(shared) for table in tables], how="vertical_relaxed")
    lines = [table.lines for table in tables if table.lines is not None]
    return Table(
        content,
        f"{len(tables)} recordings",
        np.concatenate(lines) if len(lines) == len(tables) else None,
        tuple(accumulate((len(table) for table in tables[:-1]), initial=0)),
        [note for table in tables for note in table.notes],
        [problem for table in tables for problem in table.problems],
    )
