"""JSON Lines: one object a line. A file that is one array of objects is read too."""

import json
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.formats.objects import frame_of_records, typed_table
from amiss.reading.table import Problem, ReadOptions, Table, capped_problems
from amiss.reading.text.chunks import UNDECODABLE, count_of
from amiss.reading.values.inference import TypeInference

_STARTS_AS_JSON = re.compile(rb'\s*(\[\s*)?\{\s*["}]').match
_IS_DEEP = re.compile(rb'(?:[\[{]\s*(?:"[^"\n]{0,200}"\s*:\s*)?){64}').search


def is_json(start: bytes) -> bool:
    return _STARTS_AS_JSON(start) is not None


def read_json(chunks: Iterator[tuple[bytes, bool]], name: str, options: ReadOptions) -> Iterator[Table]:
    inference, line = TypeInference(options), 1
    first = next(chunks)
    if first[0].lstrip().startswith(b"["):
        frame = _from_array(b"".join(chunk for chunk, _ in chain([first], chunks)), name)
        yield typed_table(frame, Table(frame, name), inference)
        return
    for chunk, _ in chain([first], chunks):
        table, count = split_json(chunk, line, name)
        table.problems = capped_problems(table.problems)
        line += count
        yield typed_table(table.frame(), table, inference)


def split_json(chunk: bytes, first_line: int, name: str) -> tuple[Table, int]:
    """Also gives the number of lines in the chunk. A line that is not an object is left out, and is a problem."""
    count = count_of(b"\n", chunk)
    if (frame := _by_polars(chunk, count)) is not None:
        return Table(frame, name, np.arange(first_line, first_line + count)), count
    records, lines, problems = [], [], []
    for line, text in enumerate(chunk.split(b"\n"), first_line):
        if not text.strip():
            continue
        try:
            record = None if UNDECODABLE in text or _IS_DEEP(text) else json.loads(text.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict) and record:
            records.append(record)
            lines.append(line)
        else:
            problems.append(Problem("This is not a JSON object with values, so it is left out.", line))
    return Table(frame_of_records(records), name, np.array(lines, np.int64), problems=problems), count


def _by_polars(chunk: bytes, count: int) -> pl.DataFrame | None:
    """Only for flat objects, one on every line."""
    if b"[" in chunk or count_of(b"{", chunk) != count or b"{}" in chunk or UNDECODABLE in chunk:
        return None
    try:
        frame = pl.read_ndjson(chunk, infer_schema_length=None)
    except (pl.exceptions.PolarsError, OSError, RuntimeError):
        return None
    return frame if len(frame) == count else None


def _from_array(data: bytes, name: str) -> pl.DataFrame:
    try:
        records = json.loads(data)
        if all(isinstance(record, dict) for record in records):
            return frame_of_records(records)
    except (ValueError, RecursionError):
        pass
    raise AmissError(f"{name} is not a JSON array of objects. Give one object a line.")
