"""Writes result tables as CSV, Parquet or JSON Lines."""

import os
from pathlib import Path

import polars as pl

from amiss.errors import AmissError
from amiss.storage.atomic import check_writable, replacing

SUFFIXES = (".csv", ".parquet", ".jsonl")

# A spreadsheet runs a cell that starts so as a formula; an apostrophe in front keeps it text.
_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
# Where it splits on semicolons or tabs, a cell also starts after each of those.
_LATER_FORMULA_START = r"([;\t\r\n])(\s*\"*[=+\-@＝＋－＠])"


def check_table_path(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise AmissError(f"Cannot tell the format of {str(path)!r}. End its name in {', '.join(SUFFIXES)}.")
    check_writable(path)


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    check_table_path(path)
    with replacing(path) as file:
        match Path(path).suffix.lower():
            case ".csv":
                _inert(table).write_csv(file)
            case ".parquet":
                table.write_parquet(file)
            case _:
                table.write_ndjson(file)


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(
        pl.col(pl.List(pl.String)).list.join(", "),
        pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String),
    )
    table = table.with_columns(_as_text(pl.col(pl.String)))
    table.columns = pl.select(_as_text(pl.lit(pl.Series(table.columns)))).to_series().to_list()
    return table


def _as_text(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace_all(_LATER_FORMULA_START, "${1}'${2}").str.replace(_FORMULA_START, "'${1}")
