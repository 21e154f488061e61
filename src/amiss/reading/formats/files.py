"""One file, known by its first bytes, as one table or several in a row. It is opened once, so it may be a pipe."""

import binascii
import gzip
import io
import math
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.formats.arrow import parquet_columns, parquet_size
from amiss.reading.formats.databases import SQLITE, read_sqlite
from amiss.reading.formats.json_lines import is_json, read_json
from amiss.reading.formats.memory import from_memory
from amiss.reading.formats.objects import typed_table
from amiss.reading.formats.workbooks import OLD_OFFICE, ZIP, read_workbook
from amiss.reading.paths import STANDARD_INPUT
from amiss.reading.table import ReadOptions, Table
from amiss.reading.text import chunks
from amiss.reading.text.delimited import read_delimited
from amiss.reading.values.inference import TypeInference
from amiss.runtime.forks import require_working_polars

GZIP = b"\x1f\x8b"
_PACKED_SAMPLE = 1 << 18
UNREADABLE = (OSError, EOFError, zlib.error, binascii.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Source(NamedTuple):
    """An open file, unpacked if it was gzipped."""

    stream: IO[bytes]
    path: Path | None
    """Set where the bytes of `stream` can be read from there too."""
    name: str
    options: ReadOptions
    in_batches: bool


class FileFormat(NamedTuple):
    starts: re.Pattern[bytes]
    """What its first bytes match."""
    read: Callable[[Source], Iterable[Table]]
    size: Callable[[Path], int] | None = None
    """About how many bytes it takes in memory; None unless it can be read in batches."""


def read_file(file: str | IO[bytes], options: ReadOptions, *, in_batches: bool = False) -> Iterator[Table]:
    """Text comes in batches in any case; `in_batches` makes Parquet do so too."""
    require_working_polars()
    path = Path(file) if isinstance(file, str) and file != STANDARD_INPUT else None
    name = path.name if path else "standard input" if isinstance(file, str) else "the file"
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer if isinstance(file, str) else file) as opened:
            start, stream = _peeked(opened)
            if start.startswith(GZIP):
                path, (start, stream) = None, _peeked(gzip.GzipFile(fileobj=stream))
            source = Source(stream, path if path and path.is_file() else None, name, options, in_batches)
            yield from _format_of(start).read(source)
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise AmissError(f"Cannot read {name}: {cause.rstrip('.')}. Check the file.") from error


def unpacked_size(path: Path) -> int | None:
    """None unless the file can be read in batches, and more than once."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(_PACKED_SAMPLE)
        if not start.startswith(GZIP):
            return (size := _format_of(start).size) and size(path)
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
        unpacked = unpacker.decompress(start, chunks.CHUNK_BYTES)
        growth = len(unpacked) / (len(start) - len(unpacker.unconsumed_tail + unpacker.unused_data))
        return round(path.stat().st_size * growth) if _format_of(unpacked) is FORMATS["text"] else None
    except UNREADABLE:
        return None  # reading it will say what is wrong


def row_count(path: Path) -> int:
    """For a file that has an `unpacked_size`. Lines of text count as rows."""
    try:
        with path.open("rb") as file:
            start, stream = _peeked(file)
            if _format_of(start) is FORMATS["parquet"]:
                return parquet_size(path)[0]
            read = gzip.GzipFile(fileobj=stream).read if start.startswith(GZIP) else stream.read
            return sum(part.count(b"\n") or part.count(b"\r") for part in iter(lambda: read(1 << 20), b""))
    except UNREADABLE:
        return 0  # reading it will say what is wrong


def _format_of(start: bytes) -> FileFormat:
    return next(known for known in FORMATS.values() if known.starts.match(start[: len(SQLITE)]))


def _read_text(file: Source) -> Iterator[Table]:
    stream, _, name, options, _ = file
    source = chunks.Text(stream, name, options.encoding and chunks.known_encoding(options.encoding))
    parts = source.chunks()
    first = next(parts)
    reader = read_json if is_json(first[0]) or ".jsonl" in name or ".ndjson" in name else read_delimited
    tables, noted = reader(chain(iter([first]), parts), name, options), "utf-8"
    del first
    for table in tables:
        table.encoding = source.encoding or "utf-8"
        table.notes[:0] = [f"the encoding is {table.encoding.replace('utf', 'UTF')}"] * (table.encoding != noted)
        noted = table.encoding
        yield table


def _read_parquet(file: Source) -> Iterator[Table]:
    source, (_, _, name, options, in_batches) = file.path or file.stream.read(), file
    (rows, columns), inference = parquet_size(source), TypeInference(options)
    step = max(1, 4 * chunks.CHUNK_BYTES // (8 * max(1, columns)) if in_batches else rows)
    for first in range(0, max(1, rows), step):
        yield typed_table(parquet_columns(source, first, step), Table(pl.DataFrame(), name), inference)


def _read_array(file: Source) -> list[Table]:
    try:
        array = np.load(file.path or io.BytesIO(file.stream.read()), allow_pickle=False)
    except Exception as error:  # a damaged header can fail in any way
        raise AmissError(f"{file.name} is damaged, or holds Python objects. Save a plain array of numbers.") from error
    return [from_memory(array, file.options, file.name)]


def _read_sqlite_file(file: Source) -> list[Table]:
    if file.path is None:
        raise AmissError(f"{file.name} is a SQLite database, which cannot be piped or packed. Give its own file.")
    return [read_sqlite(file.path, file.options)]


FORMATS = {
    "workbook": FileFormat(
        re.compile(ZIP + b"|" + OLD_OFFICE), lambda f: read_workbook(f.stream.read(), f.name, f.options)
    ),
    # A CSV's first column may be called PAR1 too, but no control character would follow.
    "parquet": FileFormat(
        re.compile(rb"(?s)PAR1.*[\0-\x08\x0e-\x1f]"), _read_parquet, lambda p: 8 * math.prod(parquet_size(p))
    ),
    "numpy": FileFormat(re.compile(b"\x93NUMPY"), _read_array),
    "sqlite": FileFormat(re.compile(SQLITE), _read_sqlite_file),
    "text": FileFormat(re.compile(b""), _read_text, lambda path: path.stat().st_size),
}
"""The first that matches reads a file."""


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
