"""Writes result tables, and keeps every output off the inputs."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from amiss.errors import AmissError
from amiss.reading.formats.databases import is_uri, sqlite_path
from amiss.reading.paths import STANDARD_INPUT
from amiss.reading.sources import sources_of
from amiss.storage.atomic import check_writable, draft_of, replacing

SUFFIXES = (".csv", ".parquet", ".jsonl")

# A spreadsheet runs a cell that starts so as a formula; an apostrophe in front keeps it text.
_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
# Where it splits on semicolons or tabs, a cell also starts after each of those.
_LATER_FORMULA_START = r"([;\t\r\n])(\s*\"*[=+\-@＝＋－＠])"


def input_files(*inputs: Any) -> tuple[Path, ...]:
    """The files behind paths, folders, patterns, SQLite addresses, open files and standard input."""
    names: list[str] = []
    for data in inputs:
        with suppress(AmissError, OSError):  # reading it will say what is wrong
            names += [name for source in sources_of(data) for name in _names_of(source)]
    return tuple(Path(name).absolute() for name in names)


def _names_of(source: Any) -> list[str]:
    if is_uri(source):
        return [str(sqlite_path(source))] if source.lower().startswith("sqlite") else []
    name = getattr(source, "name", None) if hasattr(source, "readline") else source
    return ["/dev/stdin" if name == STANDARD_INPUT else name] if isinstance(name, str) else []


def check_outputs(outputs: Iterable[str | os.PathLike[str] | None], inputs: Iterable[Path]) -> None:
    """Every output can be written, and none would replace an input or another output."""
    named = list(filter(None, outputs))
    taken = set(map(_identity, inputs)) if named else set()
    for output in named:
        check_writable(output)
        if _identity(Path(output)) in taken:
            raise AmissError(f"{str(output)!r} would overwrite another file of this job. Choose another name.")
        taken.add(_identity(Path(output)))


def _identity(path: Path) -> object:
    """The same for one file under any name, link or letter case."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return os.path.realpath(str(path).replace("\0", ""))
    return found.st_dev, found.st_ino


def check_table_path(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise AmissError(f"Cannot tell the format of {str(path)!r}. End its name in {', '.join(SUFFIXES)}.")
    check_writable(path)


def write_tables(batches: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """One file from the batches of one table, holding one batch at a time."""
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    with replacing(path) as file:
        if suffix == ".parquet":
            return _write_parquet(batches, file, Path(path))
        for number, batch in enumerate(batches):
            if suffix == ".csv":
                _inert(batch).write_csv(file, include_header=number == 0)
            else:
                batch.write_ndjson(file)
    return None


def _write_parquet(batches: Iterable[pl.DataFrame], file: BinaryIO, target: Path) -> None:
    """polars cannot append to a Parquet file, so the batches wait on disk."""
    with draft_of(target) as waiting:
        waiting.mkdir(mode=0o700)
        parts = []
        for number, batch in enumerate(batches):
            parts.append(waiting / f"{number}.arrow")
            batch.write_ipc(parts[-1], compression="lz4")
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
