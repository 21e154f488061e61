"""A block of whole lines to a table with one column for each position."""

from typing import cast

import numpy as np
import polars as pl

from amiss.reading.body import Row, filled
from amiss.reading.layout import Layout
from amiss.reading.limits import LONGEST_CELL, check_cell
from amiss.reading.other_rows import leave_out_other_rows
from amiss.reading.rows import leaves_open, lines_of, split_lines
from amiss.reading.table import Problem, Table
from amiss.reading.text import UNDECODABLE


def split_block(
    block: bytes, frame: pl.DataFrame | None, first_line: int, layout: Layout, name: str, is_last: bool = True
) -> tuple[Table, int]:
    """`frame` is what `parse_regular` made of the block. Also gives the number of lines used.

    That is all of them, unless the block ends in a quoted cell that the next may complete.
    """
    if frame is None:
        table, count = _line_by_line(block, first_line, layout, name, is_last)
    else:
        table, count = Table(frame, name, np.arange(first_line, first_line + len(frame))), len(frame)
    text = [cells for cells in table.frame() if cells.dtype == pl.String]
    if len(block) > LONGEST_CELL:
        check_cell(max((cast(int, cells.str.len_bytes().max() or 0) for cells in text), default=0), name)
    leave_out_other_rows(table, block, first_line, layout)
    if text and UNDECODABLE[:1] in block and UNDECODABLE in block:  # the search for one byte is much the faster
        damaged = [at for at, line in enumerate(block.split(b"\n")[:count]) if UNDECODABLE in line]
        table.problems += [Problem("Some bytes are not text. Check --encoding.", first_line + at) for at in damaged]
    return table, count


def _line_by_line(block: bytes, first_line: int, layout: Layout, name: str, is_last: bool) -> tuple[Table, int]:
    lines, width, count = lines_of(block), layout.width, 0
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
