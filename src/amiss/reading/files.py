"""One file, known by its first bytes, as one table or several in a row. It is opened once, so it may be a pipe."""

import binascii
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.forks import require_working_polars
from amiss.reading import text
from amiss.reading.arrow import parquet_columns, parquet_size
from amiss.reading.databases import SQLITE, read_sqlite
from amiss.reading.delimited import read_delimited
from amiss.reading.frames import typed_table
from amiss.reading.json_lines import is_json, read_json
from amiss.reading.memory import from_memory
from amiss.reading.paths import STANDARD_INPUT
from amiss.reading.table import ReadOptions, Table
from amiss.reading.typist import Typist
from amiss.reading.workbooks import OLD_OFFICE, ZIP, read_workbook

GZIP, PARQUET, NUMPY = b"\x1f\x8b", b"PAR1", b"\x93NUMPY"
UNREADABLE = (OSError, EOFError, zlib.error, binascii.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read_file(file: str | IO[bytes], options: ReadOptions, *, in_blocks: bool = False) -> Iterator[Table]:
    """Text comes in blocks in any case; `in_blocks` makes Parquet do so too."""
    require_working_polars()
    path = Path(file) if isinstance(file, str) and file != STANDARD_INPUT else None
    name = path.name if path else "standard input" if isinstance(file, str) else "the file"
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer if isinstance(file, str) else file) as opened:
            start, stream = _peeked(opened)
            if start.startswith(GZIP):
                path, (start, stream) = None, _peeked(gzip.GzipFile(fileobj=stream))
            yield from _by_kind(start, stream, path if path and path.is_file() else None, name, options, in_blocks)
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise AmissError(f"Cannot read {name}: {cause.rstrip('.')}. Check the file.") from error


def _by_kind(
    start: bytes, stream: IO[bytes], path: Path | None, name: str, options: ReadOptions, in_blocks: bool
) -> Iterator[Table]:
    if start.startswith((ZIP, OLD_OFFICE)):
        return read_workbook(stream.read(), name, options)
    if start.startswith(PARQUET) and not start[4:].decode(errors="replace").replace("\n", "").isprintable():
        return _read_parquet(path or stream.read(), name, options, in_blocks)
    if start.startswith(NUMPY):
        return iter([from_memory(_loaded_array(path or io.BytesIO(stream.read()), name), options, name)])
    if start.startswith(SQLITE) and path:
        return iter([read_sqlite(path, options)])
    return _read_text(stream, name, options)


def _read_text(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[Table]:
    source = text.Text(stream, name, options.encoding and text.known_encoding(options.encoding))
    blocks = source.blocks()
    first = next(blocks)
    reader = read_json if is_json(first[0]) or ".jsonl" in name or ".ndjson" in name else read_delimited
    tables, noted = reader(chain(iter([first]), blocks), name, options), "utf-8"
    del first
    for table in tables:
        table.encoding = source.encoding or "utf-8"
        table.notes[:0] = [f"the encoding is {table.encoding.replace('utf', 'UTF')}"] * (table.encoding != noted)
        noted = table.encoding
        yield table


def _read_parquet(source: Path | bytes, name: str, options: ReadOptions, in_blocks: bool) -> Iterator[Table]:
    (rows, columns), typist = parquet_size(source), Typist(options)
    step = max(1, 4 * text.BLOCK_BYTES // (8 * max(1, columns)) if in_blocks else rows)
    for first in range(0, max(1, rows), step):
        yield typed_table(parquet_columns(source, first, step), Table(pl.DataFrame(), name), typist)


def _loaded_array(source: Path | IO[bytes], name: str) -> np.ndarray:
    try:
        return np.load(source, allow_pickle=False)
    except Exception as error:  # a damaged header can fail in any way
        raise AmissError(f"{name} is damaged, or holds Python objects. Save a plain array of numbers.") from error


def _peeked(stream: Any) -> tuple[bytes, IO[bytes]]:
    start = stream.read(len(SQLITE))
    if isinstance(start, str):
        return _peeked(io.BytesIO((start + stream.read()).encode(errors="replace")))
    if isinstance(stream, io.BufferedReader | io.BytesIO) and stream.seekable():
        stream.seek(-len(start), io.SEEK_CUR)
        return start, stream
    return start, io.BufferedReader(_Rejoined(start, stream))


class _Rejoined(io.RawIOBase):
    """A stream that cannot seek, with the bytes that were read from it put back."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self.start, self.rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.start.read(len(buffer)) or self.rest.read(min(len(buffer), 1 << 20))
        buffer[: len(data)] = data
        return len(data)
