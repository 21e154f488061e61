"""Delimited text: a layout from the first chunk, then every chunk by that layout."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from amiss.reading.names import as_learned, distinct
from amiss.reading.table import (
    LONGEST_CELL,
    ColumnFormat,
    Learned,
    Problem,
    ReadOptions,
    Table,
    capped_problems,
    check_cell,
)
from amiss.reading.text.body import Row, filled
from amiss.reading.text.chunks import UNDECODABLE, made_ahead, mapped_ahead
from amiss.reading.text.fast_path import Plain, find_plain, parse_regular, spread_rows, table_mark
from amiss.reading.text.layout import Layout, find_layout, line_span
from amiss.reading.text.other_rows import Sums, leave_out_other_rows, without_footer, without_last_row
from amiss.reading.text.rows import leaves_open, lines_of, split_lines
from amiss.reading.values.inference import TypeInference
from amiss.reading.values.kinds import NUMBER


class _Parsed(NamedTuple):
    chunk: bytes
    is_last: bool
    rows: bytes
    """The chunk without its footer."""
    frame: pl.DataFrame | None
    """What `parse_regular` made of the rows."""
    footer: list[int]


def read_delimited(
    chunks: Iterator[tuple[bytes, bool]], name: str, options: ReadOptions, separator: str = ""
) -> Iterator[Table]:
    """`chunks` are those of `Text.chunks`."""
    first, is_last = next(chunks)
    layout, skipped, notes = find_layout(first, name, options.learned.needed, separator)
    first = first.split(b"\n", skipped)[-1]
    rows = spread_rows(first, layout)
    inference = TypeInference(options, layout.separator, table_mark(rows))
    used = [j for j, title in enumerate(layout.titles) if title or any(row[j].strip() for row in rows)]
    names = _column_names(layout, used, options.learned)
    plain = find_plain(rows, [names.get(j, "") for j in range(layout.width)], inference)
    chunks = chain(iter([(first, is_last)]), chunks if is_last else made_ahead(chunks))
    parse = partial(_parsed_chunk, layout, plain)
    parsed = map(parse, chunks) if is_last else mapped_ahead(parse, chunks)
    del first
    sums = Sums()
    for number, (table, is_last) in enumerate(_split(parsed, parse, skipped + 1, layout, name)):
        frame = table.frame()
        if not number:
            used = [j for j, title in enumerate(layout.titles) if title or _first_filled(frame[:, j]) is not None]
            names = _column_names(layout, used, options.learned)
            fractional = [names[j] for j, dtype in plain.dtypes.items() if dtype == pl.Float64 and j in names]
            inference.forms |= {column: ColumnFormat(NUMBER, plain.mark) for column in fractional}
            inference.forms |= {
                names[j]: ColumnFormat(NUMBER) for j in plain.dtypes if j in names and names[j] not in fractional
            }
            table.notes[:0] = notes + ["decimal commas"] * (plain.mark == "," and bool(fractional))
        table.problems = capped_problems(table.problems) + _beside_the_table(table, names)
        table.content = pl.DataFrame([frame[:, j].alias(column) for j, column in names.items()])
        table = inference.typed(table)
        table.content = table.frame().cast(dict.fromkeys(fractional, pl.Float64))
        if not is_last:
            sums.add(table.frame())
        elif sums.are_last_row_of(table.frame()):
            table, line = without_last_row(table)
            table.notes.append(f"line {line}, the sum of the others, left out")
        yield table


def _parsed_chunk(layout: Layout, plain: Plain, given: tuple[bytes, bool]) -> _Parsed:
    chunk, is_last = given
    rows, footer = without_footer(chunk, layout) if is_last else (chunk, [])
    return _Parsed(chunk, is_last, rows, parse_regular(rows, layout, plain), footer)


def _split(
    chunks: Iterator[_Parsed], parse: Callable[[tuple[bytes, bool]], _Parsed], line: int, layout: Layout, name: str
) -> Iterator[tuple[Table, bool]]:
    """A row that a chunk leaves unfinished is carried over to the next, which is then parsed again."""
    carried = b""
    for parsed in chunks:
        chunk, is_last, rows, frame, footer = parse((carried + parsed.chunk, parsed.is_last)) if carried else parsed
        table, count = split_chunk(rows, frame, line, layout, name, is_last)
        carried = chunk.split(b"\n", count)[-1] if frame is None else b""
        line += count
        if footer:
            table.notes.append(f"{line_span(line + footer[0], line + footer[-1])} below the table left out")
        if count or is_last:
            yield table, is_last


def _column_names(layout: Layout, used: list[int], learned: Learned) -> dict[int, str]:
    """By position. A column with neither a name nor a value is no column, unless a model counts on it."""
    if not layout.header and len(used) != len(learned.forms) and 0 <= layout.width - len(learned.forms) <= 1:
        used = list(range(max(len(learned.forms), max(used, default=0) + 1)))
    return dict(zip(used, as_learned(distinct(layout.titles[j] for j in used), learned), strict=True))


def _first_filled(cells: pl.Series) -> int | None:
    present = cells.str.strip_chars() != "" if cells.dtype == pl.String else cells.is_not_null()
    return next(iter(present.arg_true().head(1)), None)


def _beside_the_table(table: Table, names: dict[int, str]) -> list[Problem]:
    assert table.lines is not None
    rows = {j: _first_filled(cells) for j, cells in enumerate(table.frame()) if j not in names}
    return [
        Problem(f"Column {j + 1} has no name and was empty until here, so it is left out.", int(table.lines[row]))
        for j, row in rows.items()
        if row is not None
    ]


def split_chunk(
    chunk: bytes, frame: pl.DataFrame | None, first_line: int, layout: Layout, name: str, is_last: bool = True
) -> tuple[Table, int]:
    """`frame` is what `parse_regular` made of the chunk. Also gives the number of lines used.

    That is all of them, unless the chunk ends in a quoted cell that the next may complete.
    """
    if frame is None:
        table, count = _line_by_line(chunk, first_line, layout, name, is_last)
    else:
        table, count = Table(frame, name, np.arange(first_line, first_line + len(frame))), len(frame)
    text = [cells for cells in table.frame() if cells.dtype == pl.String]
    if len(chunk) > LONGEST_CELL:
        check_cell(max((cast(int, cells.str.len_bytes().max() or 0) for cells in text), default=0), name)
    leave_out_other_rows(table, chunk, first_line, layout)
    if text and UNDECODABLE[:1] in chunk and UNDECODABLE in chunk:  # the search for one byte is much the faster
        damaged = [at for at, line in enumerate(chunk.split(b"\n")[:count]) if UNDECODABLE in line]
        table.problems += [Problem("Some bytes are not text. Check --encoding.", first_line + at) for at in damaged]
    return table, count


def _line_by_line(chunk: bytes, first_line: int, layout: Layout, name: str, is_last: bool) -> tuple[Table, int]:
    lines, width, count = lines_of(chunk), layout.width, 0
    rows, numbers, problems, notes = [], [], [], dict[str, None]()
    # A line may lack the empty cells after the last real column.
    last = max((j for j, title in enumerate(layout.titles) if title or any(layout.body.kinds[j : j + 1])), default=0)
    for at, row in split_lines(lines, layout.separator, width, is_last=is_last):
        written = "".join(row)
        count = at + 1 + written.count("\n")
        if layout.body.is_comment(row) or row == layout.header:
            notes["a repeated header left out" if row == layout.header else "comments left out"] = None
            continue
        if '"' in written and count == at + 1 and leaves_open(lines[at], layout.separator):
            problems.append(
                Problem("A quote opens a cell and is not closed in its row, so it is kept.", first_line + at)
            )
        if len(row) != width:
            if filled(row[width:]) or (len(row) < width and filled(row) and not filled(row[last : last + 1])):
                problems.append(Problem(_ragged(row, width), first_line + at))
            row = (row + [""] * width)[:width]
        rows.append(row)
        numbers.append(first_line + at)
    columns = zip(*rows, strict=True) if rows else [()] * width
    frame = pl.DataFrame([pl.Series(str(j), column, pl.String) for j, column in enumerate(columns)])
    return Table(frame, name, np.array(numbers, np.int64), notes=list(notes), problems=problems), count


def _ragged(row: Row, width: int) -> str:
    return f"{len(row)} cell{'s' * (len(row) > 1)} instead of {width}; the values may be in the wrong columns."
