"""Writes result tables as CSV, Parquet or JSON Lines."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from amiss.errors import AmissError
from amiss.storage.atomic import check_writable, draft_of, replacing

SUFFIXES = (".csv", ".parquet", ".jsonl")

# A spreadsheet runs a cell that starts so as a formula; an apostrophe in front keeps it text.
_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
# Where it splits on semicolons or tabs, a cell also starts after each of those.
_LATER_FORMULA_START = r"([;\t\r\n])(\s*\"*[=+\-@＝＋－＠])"


def check_table_path(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise AmissError(f"Cannot tell the format of {str(path)!r}. End its name in {', '.join(SUFFIXES)}.")
    check_writable(path)


def write_tables(blocks: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """One file from the blocks of one table, holding one block at a time."""
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    with replacing(path) as file:
        if suffix == ".parquet":
            return _write_parquet(blocks, file, Path(path))
        for number, block in enumerate(blocks):
            if suffix == ".csv":
                _inert(block).write_csv(file, include_header=number == 0)
            else:
                block.write_ndjson(file)
    return None


def _write_parquet(blocks: Iterable[pl.DataFrame], file: BinaryIO, target: Path) -> None:
    """polars cannot append to a Parquet file, so the blocks wait on disk."""
    with draft_of(target) as waiting:
        waiting.mkdir(mode=0o700)
        parts = []
        for number, block in enumerate(blocks):
            parts.append(waiting / f"{number}.arrow")
            block.write_ipc(parts[-1], compression="lz4")
        pl.scan_ipc(parts, glob=False).sink_parquet(file, compression="lz4")


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(
        pl.col(pl.List(pl.String)).list.join(", "),
        pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String),
    )
    names = _as_text(pl.Series(table.columns))
    columns = (_as_text(cells) if cells.dtype == pl.String else cells for cells in table)
    return pl.DataFrame([cells.alias(name) for cells, name in zip(columns, names, strict=True)])


def _as_text(cells: pl.Series) -> pl.Series:
    if not cells.drop_nulls().str.contains(f"{_FORMULA_START}|{_LATER_FORMULA_START}").any():
        return cells
    return cells.str.replace_all(_LATER_FORMULA_START, "${1}'${2}").str.replace(_FORMULA_START, "'${1}")
