"""Parquet files and Arrow tables, with what pandas has put in them."""

import base64
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from amiss.reading.formats.objects import simplified

_HAS_OFFSET = re.compile(rb"[-+]\d\d:?\d\d").search
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_IS_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__").fullmatch


def parquet_size(source: Path | bytes) -> tuple[int, int]:
    """Rows and columns."""
    with _opened(source) as (lazy, _):
        return lazy.select(pl.len()).collect().item(), len(lazy.collect_schema())


def parquet_columns(source: Path | bytes, first: int = 0, rows: int | None = None) -> list[pl.Series]:
    with _opened(source) as (lazy, pandas):
        return _index_first(lazy.slice(first, rows).collect().get_columns(), pandas, first)


def arrow_columns(data: Any) -> list[pl.Series]:
    schema = None if isinstance(data, pl.LazyFrame) else getattr(data, "schema", None)
    with _offsets_allowed(str(schema).encode(errors="replace")):
        if hasattr(data, "column_names"):  # polars would refuse names that are not distinct
            columns = [pl.Series(name, column) for name, column in zip(data.column_names, data.columns, strict=True)]
        else:
            columns = (data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data)).get_columns()
        return _index_first(columns, (getattr(schema, "metadata", None) or {}).get(b"pandas"))


@contextmanager
def _opened(source: Path | bytes) -> Iterator[tuple[pl.LazyFrame, str | None]]:
    metadata = pl.read_parquet_metadata(source)
    with _offsets_allowed(base64.b64decode(metadata.get("ARROW:schema", ""))):
        yield pl.scan_parquet(source, glob=False), metadata.get("pandas")


@contextmanager
def _offsets_allowed(schema: bytes) -> Iterator[None]:
    """polars panics at a zone like +05:30 unless its check is off. `simplified` then gives such a zone a name."""
    is_needed = _HAS_OFFSET(schema) and _ANY_ZONE not in os.environ
    if is_needed:
        os.environ[_ANY_ZONE] = "1"
    try:
        yield
    finally:
        if is_needed:
            os.environ.pop(_ANY_ZONE, None)


def _index_first(columns: list[pl.Series], pandas: str | bytes | None, first: int = 0) -> list[pl.Series]:
    """As in pandas itself, a level of the index is a column if it has a name or holds times."""
    try:
        levels = list(json.loads(pandas or "")["index_columns"])
    except (ValueError, KeyError, TypeError):
        levels = []
    index: list[pl.Series] = []
    others: list[pl.Series] = []
    names = {cells.name for cells in columns}
    for level in levels:
        if isinstance(level, dict) and level.get("name") not in (None, *names) and columns:  # a range is not stored
            counts = pl.int_range(first, first + len(columns[0]), eager=True)
            index.append((counts * level["step"] + level["start"]).alias(str(level["name"])))
    for cells in columns:
        plain = [cells] if cells.dtype in (pl.Categorical, pl.Enum, pl.Duration) else simplified(cells)
        if _IS_UNNAMED_LEVEL(cells.name):
            index += [level.alias("time") for level in plain if level.dtype.is_temporal() and "time" not in names]
        else:
            (index if cells.name in levels else others).extend(plain)
    return index + others
