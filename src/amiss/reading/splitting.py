"""A block of whole lines to a frame with one column for each position, by polars wherever the lines are regular."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from amiss.reading.body import Row, filled
from amiss.reading.layout import Layout
from amiss.reading.limits import LONGEST_CELL, check_cell
from amiss.reading.other_rows import leave_out_other_rows
from amiss.reading.rows import lines_of, split_lines
from amiss.reading.table import Problem, Table
from amiss.reading.text import UNDECODABLE, count_of

_UNDECODABLE = UNDECODABLE.encode()


@dataclass
class Plain:
    """The columns that polars can parse as numbers itself, and what it must know to do so."""

    dtypes: dict[int, pl.DataType] = field(default_factory=dict)
    mark: str = "."
    markers: list[str] = field(default_factory=list)
    """What stands for a missing value in them."""


def split_block(block: bytes, first_line: int, layout: Layout, plain: Plain, name: str) -> tuple[Table, int]:
    """Also gives the number of lines in the block."""
    regular = _squeezed(block) if layout.separator == " " else block
    frame = None
    if regular is not None and not (layout.body.has_comments and _has_comments(regular)):
        frame = _by_polars(regular, layout, plain)
        frame = _by_polars(regular, layout, Plain()) if frame is None and plain.dtypes else frame
    if frame is None:
        table, count = _line_by_line(block, first_line, layout, name)
    else:
        table, count = Table(frame, name, np.arange(first_line, first_line + len(frame))), len(frame)
    if len(block) > LONGEST_CELL:
        longest = table.frame().select(pl.col(pl.String).str.len_bytes().max())
        check_cell(max((column[0] or 0 for column in longest), default=0), name)
    leave_out_other_rows(table, block, first_line, layout)
    if not block.isascii() and _UNDECODABLE in block:
        damaged = [at for at, line in enumerate(block.split(b"\n")) if _UNDECODABLE in line]
        table.problems += [Problem("Some bytes are not text. Check --encoding.", first_line + at) for at in damaged]
    return table, count


def _has_comments(block: bytes) -> bool:
    return b"#" in block and (block.startswith(b"#") or b"\n#" in block)


def _squeezed(block: bytes) -> bytes | None:
    """Cells that are separated by any run of blanks, with one space between them."""
    if b'"' in block:
        return None
    block = block.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")


def _by_polars(block: bytes, layout: Layout, plain: Plain) -> pl.DataFrame | None:
    """None unless every line is one row of the full width."""
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=layout.separator,
            schema={str(j): plain.dtypes.get(j, pl.String()) for j in range(layout.width)},
            decimal_comma=plain.mark == ",",
            null_values=plain.markers or None,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    is_quoted = b'"' in block
    if is_quoted and len(frame) != count_of(b"\n", block):
        return None
    if frame[:, -1].has_nulls() and not _is_full_width(block, frame[:, -1], layout, is_quoted):
        return None
    if is_quoted and layout.separator != "\t" and f'{layout.separator} "'.encode() in block:
        return None
    return frame.fill_nan(None) if b"n" in block or b"N" in block else frame


def _is_full_width(block: bytes, last: pl.Series, layout: Layout, is_quoted: bool) -> bool:
    """polars fills a short line up with nulls, so only a count of the separators shows one."""
    separator, between = layout.separator, layout.width - 1
    if not is_quoted and count_of(separator.encode(), block) == len(last) * between:
        return True
    lines = pl.Series([block.decode()]).str.split("\n").explode().head(len(last)).filter(last.is_null())
    bare = lines.str.strip_chars_end("\r").str.replace_all('"[^"]*"', "x")
    return ((bare.str.count_matches(separator, literal=True) == between) | (bare == "")).all()


def _line_by_line(block: bytes, first_line: int, layout: Layout, name: str) -> tuple[Table, int]:
    lines, width = lines_of(block), layout.width
    rows, numbers, problems = [], [], []
    named = max(
        (j for j, title in enumerate(layout.titles) if title or layout.body.kinds[j : j + 1] != [""]), default=0
    )
    for at, row in split_lines(lines, layout.separator, width):
        if layout.body.is_comment(row) or row == layout.header:
            continue
        if len(row) != width:
            if filled(row) and (filled(row[width:]) if len(row) > width else not filled(row[named:][:1])):
                problems.append(Problem(_ragged(row, width), first_line + at))
            row = (row + [""] * width)[:width]
        rows.append(row)
        numbers.append(first_line + at)
    columns = zip(*rows, strict=True) if rows else [()] * width
    frame = pl.DataFrame([pl.Series(str(j), column, pl.String) for j, column in enumerate(columns)])
    return Table(frame, name, np.array(numbers, np.int64), problems=problems), len(lines)


def _ragged(row: Row, width: int) -> str:
    return f"{len(row)} cell{'s' * (len(row) > 1)} instead of {width}; the values may be in the wrong columns."
