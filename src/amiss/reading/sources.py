"""Whatever a user gives as data, read whole."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from amiss.errors import AmissError, quoted
from amiss.reading.formats.databases import is_uri, read_database
from amiss.reading.formats.files import read_file
from amiss.reading.formats.memory import from_memory
from amiss.reading.joining import join_recordings, problems_naming_the_file, stacked
from amiss.reading.paths import Partitions, files_at
from amiss.reading.table import ColumnFormat, Learned, ReadOptions, Table, type_of
from amiss.runtime.forks import require_working_polars

_CELLS_WORTH_NARROWING = 500_000


def read(
    data: Any,
    *,
    sheet: str | int | None = None,
    query: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> pl.DataFrame:
    """The table in a file, with each column in its own type. `amiss.inspect` says how it was read.

    Args:
        data: A path, a folder, a pattern, a database's address, a table in memory, or a list of them.
        sheet: A workbook's sheet, by name or by number from 1. By default the fullest.
        query: What to read from a database.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or cp1252.
        date_order: "dmy", "mdy" or "ymd", where dates are ambiguous.
        decimal: The decimal mark, "." or ",", where numbers are ambiguous.

    >>> import amiss, io
    >>> amiss.read(io.StringIO("item;price\\nlamp;1.234,50\\ndesk;80,00"))["price"].to_list()
    [1234.5, 80.0]
    """
    return read_table(data, ReadOptions(sheet, query, encoding, date_order, decimal, narrow=False)).frame()


def read_table(data: Any, options: ReadOptions) -> Table:
    if isinstance(data, Table):
        return data
    sources, partitions, notes = listed(data, options)
    options = partitions.inside_files(options)
    tables = {number: read_source(source, options) for number, source in enumerate(sources)}
    empty = [tables.pop(number) for number, table in list(tables.items()) if not all(table.content.shape)]
    notes += note_on_empty([table.name for table in empty], len(sources))
    if not options.learned.forms and (learned := _in_common(list(tables.values()))):
        again = replace(options, learned=learned)
        tables |= {number: read_source(sources[number], again) for number in tables if not _is_pipe(sources[number])}
    joined = join_recordings([partitions.added_to(table, number) for number, table in tables.items()])
    problems = [problem for table in empty for problem in problems_naming_the_file(table)]
    return replace(joined, notes=joined.notes + notes, problems=joined.problems + problems)


def sources_of(data: Any) -> list[Any]:
    """One for each recording. A file is a string."""
    return [source for item in _items(data) for source in (files_at(item)[0] if _is_path(item) else [item])]


def listed(data: Any, options: ReadOptions) -> tuple[list[Any], Partitions, list[str]]:
    """The sources, the columns in their paths, and a note on the other files in a folder."""
    sources, others, typed_out = [], [], set[str]()
    for item in _items(data):
        found, left_out = files_at(item) if _is_path(item) else ([item], [])
        sources += found
        others += left_out
        typed_out.update(Path(item).parts if _is_path(item) else ())
    return sources, Partitions(sources, typed_out, options), _left_out(others, "of an unknown kind")


def note_on_empty(names: list[str], sources: int) -> list[str]:
    if len(names) == sources:
        raise AmissError(
            f"There are no rows in {names[0] if sources == 1 else quoted(names, 3)}. Give a table with data in it."
        )
    return _left_out(names, "without rows")


def _left_out(names: list[str], why: str) -> list[str]:
    return [f"{len(names):,} file{'s' * (len(names) > 1)} {why} left out: {quoted(names, 3)}"] if names else []


def _items(data: Any) -> list[Any]:
    if isinstance(data, str | os.PathLike | pl.LazyFrame):
        require_working_polars()
    is_several = isinstance(data, list | tuple) and data and all(_is_recording(item) for item in data)
    return list(data) if is_several else [data]


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and not is_uri(item)


def _is_recording(item: Any) -> bool:
    return isinstance(item, str | os.PathLike | pl.LazyFrame) or len(getattr(item, "shape", ())) == 2


def _is_pipe(source: Any) -> bool:
    return isinstance(source, str) and not Path(source).is_file()


def read_source(source: Any, options: ReadOptions) -> Table:
    if is_uri(source):
        return read_database(source, options)
    if isinstance(source, str) or hasattr(source, "readline"):
        batches = read_file(source, options)
        return stacked([batch.narrowed() if options.narrow and _is_large_text(batch) else batch for batch in batches])
    return from_memory(source, options)


def _is_large_text(table: Table) -> bool:
    return table.lines is not None and len(table) * len(table.names) > _CELLS_WORTH_NARROWING


def _in_common(tables: list[Table]) -> Learned | None:
    """How all the recordings should be read, if one of them by itself was read differently from the rest."""
    if len(tables) == 1 or not all(isinstance(table.content, pl.DataFrame) for table in tables):
        return None
    seen: dict[str, list[ColumnFormat]] = {}
    for table in sorted(tables, key=_has_doubts):
        for name, dtype in table.frame().schema.items():
            if dtype != pl.Null:
                seen.setdefault(name, []).append(
                    ColumnFormat(type_of(dtype), table.forms.get(name, ColumnFormat("")).style)
                )
    forms = {name: _commonest(found) for name, found in seen.items()}
    differ = any(len({form.type for form in found}) > 1 for found in seen.values())
    is_settled = any(map(_has_doubts, tables)) and not all(map(_has_doubts, tables))
    return Learned(forms) if differ or is_settled else None


def _has_doubts(table: Table) -> bool:
    return any(problem.line is None for problem in table.problems)


def _commonest(forms: list[ColumnFormat]) -> ColumnFormat:
    """Digits can be codes, so text wins a tie."""
    types = [form.type for form in forms]
    return max(forms, key=lambda form: (types.count(form.type), form.type == "text"))
